#include "base/gzip.h"

#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (16 + MAX_WBITS) /* 16 asks zlib for gzip's wrapper */
#define STEP_BYTES (256 * KIB)

struct gzip {
    z_stream stream;
    bool is_between_members;
};

bool gzip_is_compressed(struct slice bytes)
{
    return slice_starts_with(bytes, SLICE("\x1f\x8b"));
}

static void *allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return memory_new(count, size);
}

struct gzip *gzip_new(void)
{
    struct gzip *gzip = memory_new(1, sizeof *gzip);
    gzip->stream.zalloc = allocate;
    /* With memory assured, only a zlib of another major version fails here. */
    if (inflateInit2(&gzip->stream, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    return gzip;
}

void gzip_free(struct gzip *gzip)
{
    if (gzip)
        inflateEnd(&gzip->stream);
    free(gzip);
}

/* False if no other member starts in the input. Zeros may pad the last one. */
static bool start_member(struct gzip *gzip, struct slice *input)
{
    while (input->length > 0 && input->data[0] == '\0')
        *input = slice_after(*input, 1);
    if (input->length == 0)
        return false;
    inflateReset(&gzip->stream);
    gzip->is_between_members = false;
    return true;
}

int gzip_inflate(struct gzip *gzip, struct slice *input, size_t room, struct buffer *out,
                 struct error *err)
{
    z_stream *stream = &gzip->stream;
    while (room > 0 && (!gzip->is_between_members || start_member(gzip, input))) {
        size_t offered = MIN(input->length, STEP_BYTES);
        size_t step = MIN(room, STEP_BYTES);
        stream->next_in = (const Bytef *)input->data;
        stream->avail_in = (uInt)offered;
        stream->next_out = (Bytef *)buffer_reserve(out, step);
        stream->avail_out = (uInt)step;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR)
            break;
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(err, ERROR_INVALID, "the gzip data is damaged: %s",
                             stream->msg ? stream->msg : zError(status));
        *input = slice_after(*input, offered - stream->avail_in);
        out->length += step - stream->avail_out;
        room -= step - stream->avail_out;
        gzip->is_between_members = status == Z_STREAM_END;
    }
    return 0;
}

int gzip_finish(const struct gzip *gzip, struct error *err)
{
    return gzip->is_between_members ? 0
                                    : error_set(err, ERROR_INVALID, "the gzip data is cut short");
}

int gzip_inflate_all(struct slice compressed, size_t limit, struct buffer *out, struct error *err)
{
    struct gzip *gzip = gzip_new();
    size_t start = out->length;
    int result = gzip_inflate(gzip, &compressed, limit + 1, out, err);
    if (result == 0 && out->length - start > limit)
        result = error_set(err, ERROR_TOO_LARGE, "the gzip data holds more than %zu bytes", limit);
    if (result == 0)
        result = gzip_finish(gzip, err);
    gzip_free(gzip);
    return result;
}
