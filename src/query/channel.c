#include "query/channel.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#define GRACE_MILLISECONDS 1000

struct frame_header {
    uint32_t type;
    uint32_t length;
};

enum column_shape {
    SHAPE_ABSENT,
    SHAPE_NUMBERS,
    SHAPE_TEXT,
};

/* Some clients close their sending side after a request, which looks the same as hanging up. So
 * that they can still run short queries, only a long wait is ended. */
static int wait_for(const struct channel *channel, short events, int64_t duration,
                    struct error *err)
{
    struct pollfd sockets[] = {{channel->socket, events, 0}, {channel->asker, POLLRDHUP, 0}};
    int milliseconds = (int)MIN(duration / MILLISECOND + 1, INT_MAX);
    if (poll(sockets, 1, MIN(milliseconds, GRACE_MILLISECONDS)) == 0 &&
        milliseconds > GRACE_MILLISECONDS)
        poll(sockets, COUNT_OF(sockets), milliseconds - GRACE_MILLISECONDS);
    return sockets[1].revents
               ? error_set(err, ERROR_INVALID, "the caller has closed its connection")
               : 0;
}

static int transfer(struct channel *channel, char *bytes, size_t length, bool sending,
                    struct error *err)
{
    for (size_t done = 0; done < length;) {
        int64_t left = channel->deadline - clock_steady();
        if (left <= 0)
            return error_set(err, ERROR_BUSY, "the time is up");
        ssize_t count = sending ? send(channel->socket, bytes + done, length - done,
                                       MSG_DONTWAIT | MSG_NOSIGNAL)
                                : recv(channel->socket, bytes + done, length - done, MSG_DONTWAIT);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || (errno != EAGAIN && errno != EINTR))
            return error_set(err, ERROR_IO, "the other process is gone");
        else if (wait_for(channel, sending ? POLLOUT : POLLIN, left, err) < 0)
            return -1;
    }
    return 0;
}

int channel_send(struct channel *channel, enum frame_type type, struct slice body,
                 struct error *err)
{
    struct frame_header header = {type, (uint32_t)body.length};
    if (transfer(channel, (char *)&header, sizeof header, true, err) < 0)
        return -1;
    return transfer(channel, (char *)body.data, body.length, true, err);
}

int channel_receive(struct channel *channel, struct reader *body, struct error *err)
{
    struct frame_header header = {0};
    if (transfer(channel, (char *)&header, sizeof header, false, err) < 0)
        return -1;
    if (header.type > FRAME_FAILED || header.length > channel->frame_max)
        return error_set(err, ERROR_IO, "the other process sent a malformed frame");
    channel->frame.length = 0;
    if (transfer(channel, buffer_reserve(&channel->frame, header.length), header.length, false,
                 err) < 0)
        return -1;
    channel->frame.length = header.length;
    *body = (struct reader){.rest = buffer_slice(&channel->frame)};
    return (int)header.type;
}

void channel_write_rows(struct buffer *out, const struct batch *batch, const size_t *columns,
                        size_t column_count)
{
    bool has_text = false;
    buffer_append_varint(out, batch->rows);
    for (size_t i = 0; i < column_count; i++) {
        if (!batch_has_column(batch, columns[i])) {
            buffer_append_byte(out, SHAPE_ABSENT);
            continue;
        }
        const struct batch_column *column = &batch->columns[columns[i]];
        has_text |= column->is_text;
        buffer_append_byte(out, column->is_text ? SHAPE_TEXT : SHAPE_NUMBERS);
        buffer_append(out, column->present, batch->rows);
        buffer_append(out, column->cells, batch->rows * sizeof *column->cells);
    }
    buffer_append_sized(out, has_text ? buffer_slice(&batch->text) : SLICE(""));
}

void channel_read_rows(struct reader *body, size_t column_count, struct batch *batch)
{
    batch->rows = batch->capacity = reader_varint(body);
    for (size_t i = 0; i < column_count; i++) {
        uint8_t shape = reader_byte(body);
        if (shape == SHAPE_ABSENT)
            continue;
        batch_add_column(batch, i);
        struct batch_column *column = &batch->columns[i];
        column->is_text = shape == SHAPE_TEXT;
        reader_copy(body, column->present, batch->rows);
        reader_copy(body, column->cells, batch->rows * sizeof *column->cells);
    }
    buffer_append_slice(&batch->text, reader_sized(body));
}

void channel_write_column(struct buffer *out, const struct column *column)
{
    buffer_append_sized(out, slice_of(column->name));
    buffer_append_byte(out, column->type);
}

void channel_write_schema(struct buffer *out, const struct schema *schema)
{
    buffer_append_varint(out, schema->count);
    for (size_t i = 0; i < schema->count; i++)
        channel_write_column(out, &schema->columns[i]);
}

struct schema *channel_read_schema(struct reader *body)
{
    struct schema *schema = schema_new(false);
    for (uint64_t count = reader_varint(body); count > 0 && !body->failed; count--) {
        char *name = slice_copy(reader_sized(body));
        schema_add(schema, name, reader_byte(body), NULL);
        free(name);
    }
    return schema;
}

void channel_write_file(struct buffer *out, const struct lake_file *file)
{
    buffer_append_sized(out, slice_of(file->name));
    buffer_append_varint(out, (uint64_t)file->rows);
    buffer_append_varint(out, (uint64_t)file->weight);
    buffer_append_varint(out, (uint64_t)file->oldest);
    buffer_append_varint(out, (uint64_t)file->newest);
}

struct lake_file *channel_read_file(struct reader *body)
{
    char *name = slice_copy(reader_sized(body));
    struct lake_file *file = lake_file_new(name);
    file->rows = (int64_t)reader_varint(body);
    file->weight = (int64_t)reader_varint(body);
    file->oldest = (int64_t)reader_varint(body);
    file->newest = (int64_t)reader_varint(body);
    free(name);
    return file;
}
