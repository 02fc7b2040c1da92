#include "base/encoding.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>

#define SAMPLE_BYTES 4096
#define CHARACTER_BYTES_MAX 4

struct decoder {
    iconv_t converter;
    char *name;
};

const char *encoding_name(enum encoding encoding)
{
    static const char *const names[] = {"UTF-8",    "UTF-16LE", "UTF-16BE",
                                        "UTF-32LE", "UTF-32BE", "Windows-1252"};
    return names[encoding];
}

static bool take_mark(struct slice *start, struct slice mark)
{
    if (!slice_starts_with(*start, mark))
        return false;
    *start = slice_after(*start, mark.length);
    return true;
}

/* Digits and punctuation, which data in any language is full of, have a zero on one side. */
static bool has_zeros_at(struct slice text, size_t side)
{
    size_t zeros[2] = {0};
    size_t length = MIN(text.length, SAMPLE_BYTES);
    for (size_t i = 0; i < length; i++)
        zeros[i % 2] += text.data[i] == '\0';
    return zeros[side] > length / 4 && zeros[!side] <= zeros[side] / 16;
}

/* The last character may be cut short, if it has the first byte of a long one. */
static bool starts_as_utf8(struct slice text)
{
    for (size_t length; (length = text.length ? text_character_length(text) : 0) > 0;)
        text = slice_after(text, length);
    for (size_t i = 1; i < text.length; i++)
        if (i == CHARACTER_BYTES_MAX - 1 || ((uint8_t)text.data[i] & 0xc0) != 0x80)
            return false;
    return text.length == 0 || (uint8_t)text.data[0] >= 0xc2;
}

enum encoding encoding_detect(struct slice *start)
{
    if (take_mark(start, SLICE(TEXT_BYTE_ORDER_MARK)))
        return ENCODING_UTF8;
    if (take_mark(start, SLICE("\xff\xfe\0\0")))
        return ENCODING_UTF32_LITTLE;
    if (take_mark(start, SLICE("\0\0\xfe\xff")))
        return ENCODING_UTF32_BIG;
    if (take_mark(start, SLICE("\xff\xfe")) || has_zeros_at(*start, 1))
        return ENCODING_UTF16_LITTLE;
    if (take_mark(start, SLICE("\xfe\xff")) || has_zeros_at(*start, 0))
        return ENCODING_UTF16_BIG;
    return starts_as_utf8(*start) ? ENCODING_UTF8 : ENCODING_WINDOWS_1252;
}

struct decoder *decoder_new(const char *name, struct error *err)
{
    /* After a slash, iconv takes orders to drop what it cannot read. */
    iconv_t converter = *name && !strchr(name, '/') ? iconv_open("UTF-8", name) : NULL;
    if (!converter || (intptr_t)converter == -1) {
        error_format(err, ERROR_INVALID, "unknown encoding \"%s\" (\"iconv -l\" lists them)", name);
        return NULL;
    }
    struct decoder *decoder = memory_new(1, sizeof *decoder);
    *decoder = (struct decoder){converter, memory_copy_text(name)};
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    iconv_close(decoder->converter);
    free(decoder->name);
    free(decoder);
}

int decoder_run(struct decoder *decoder, struct slice *input, bool is_last, struct buffer *out,
                struct error *err)
{
    while (input->length > 0) {
        size_t room = input->length + 4 * CHARACTER_BYTES_MAX;
        char *from = (char *)input->data;
        char *to = buffer_reserve(out, room);
        size_t result = iconv(decoder->converter, &from, &input->length, &to, &room);
        input->data = from;
        out->length = (size_t)(to - out->data);
        if (result != (size_t)-1 || errno == E2BIG)
            continue;
        if (errno == EINVAL && !is_last)
            break;
        return error_set(err, ERROR_INVALID, "the text is not valid %s", decoder->name);
    }
    return 0;
}

int encoding_to_utf8(struct slice text, struct buffer *out, struct error *err)
{
    enum encoding encoding = encoding_detect(&text);
    if (encoding == ENCODING_UTF8 && text_is_utf8(text)) {
        buffer_append_slice(out, text);
        return 0;
    }
    struct decoder *decoder = decoder_new(
        encoding_name(encoding == ENCODING_UTF8 ? ENCODING_WINDOWS_1252 : encoding), err);
    int result = decoder ? decoder_run(decoder, &text, true, out, err) : -1;
    decoder_free(decoder);
    return result;
}
