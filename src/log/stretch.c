#include "log/stretch.h"

#include <inttypes.h>
#include <xxhash.h>

void stretch_reader_free(struct stretch_reader *reader)
{
    buffer_free(&reader->bytes);
    *reader = (struct stretch_reader){0};
}

static int read_bytes(struct log *log, const char *path, const struct stretch *stretch,
                      struct buffer *bytes, struct error *err)
{
    struct file file;
    bytes->length = 0;
    if (file_open(&file, log->options.fs, path, FS_READ, err) < 0) {
        err->code = err->code == ERROR_NOT_FOUND ? ERROR_CONFLICT : ERROR_IO;
        return -1;
    }
    int64_t count = file_read(&file, buffer_reserve(bytes, stretch->length), stretch->length,
                              stretch->offset, err);
    file_close(&file);
    if (count < 0) {
        err->code = log_gives_up_on(log, stretch->first) ? ERROR_CONFLICT : ERROR_IO;
        return -1;
    }
    bytes->length = (size_t)count;
    log_count_searched(log, bytes->length);
    return 0;
}

static int load(struct stretch_reader *reader, struct log *log, log_position segment,
                const struct stretch *stretch, struct error *err)
{
    char path[PATH_MAX];
    reader->stretch = (struct stretch){0};
    if (read_bytes(log, log_segment_path(log, segment, path), stretch, &reader->bytes, err) < 0)
        return -1;
    if (XXH3_64bits(reader->bytes.data, reader->bytes.length) != stretch->checksum)
        return error_set(err, ERROR_CONFLICT, "%s has changed after byte %" PRIu64, path,
                         stretch->offset);
    reader->stretch = *stretch;
    return 0;
}

int64_t stretch_open(struct stretch_reader *reader, struct log *log, log_position segment,
                     const struct stretch *stretch, log_position from, struct error *err)
{
    bool is_held = memcmp(&reader->stretch, stretch, sizeof *stretch) == 0;
    if (!is_held && load(reader, log, segment, stretch, err) < 0)
        return -1;
    if (!is_held || reader->next > from) {
        reader->rest = (struct reader){.rest = buffer_slice(&reader->bytes)};
        reader->next = stretch->first;
        reader->left_in_block = stretch->left_in_block;
    }
    struct log_record passed;
    while (reader->next < from && stretch_next(reader, &passed))
        continue;
    return is_held ? 0 : stretch->length;
}

bool stretch_next(struct stretch_reader *reader, struct log_record *record)
{
    if (reader->next >= stretch_end(&reader->stretch))
        return false;
    if (reader->left_in_block == 0) {
        struct block_header header;
        while (reader->rest.rest.length > 0 && reader->rest.rest.data[0] == 0)
            reader_byte(&reader->rest); /* what a redaction has left */
        reader_copy(&reader->rest, &header, sizeof header);
        reader->left_in_block = header.count;
    }
    /* It cannot fail: these bytes have been decoded before. */
    log_record_decode(&reader->rest, record);
    record->position = reader->next++;
    reader->left_in_block--;
    return true;
}
