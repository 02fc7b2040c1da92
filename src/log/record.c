#include "log/record.h"

#include "base/memory.h"

enum {
    FLAG_QOS = 0x03,
    FLAG_RETAIN = 0x04,
    FLAG_ENDED = 0x08,
    SLICE_COUNT = 4,
    NUMBER_COUNT = 9,
    VARINT_MAX = 10,
};

/* The fields, in their order on disk. One bit each says which are there: slices, then numbers. */
static const size_t slice_offsets[SLICE_COUNT] = {
    offsetof(struct log_record, client),
    offsetof(struct log_record, topic),
    offsetof(struct log_record, properties),
    offsetof(struct log_record, payload),
};
static const size_t number_offsets[NUMBER_COUNT] = {
    offsetof(struct log_record, party),           offsetof(struct log_record, time),
    offsetof(struct log_record, stream),          offsetof(struct log_record, reference),
    offsetof(struct log_record, packet_id),       offsetof(struct log_record, origin_hub),
    offsetof(struct log_record, origin_sequence), offsetof(struct log_record, session),
    offsetof(struct log_record, origin_time),
};

static struct slice *slice_field(const struct log_record *record, int index)
{
    return (struct slice *)((char *)record + slice_offsets[index]);
}

static uint64_t *number_field(const struct log_record *record, int index)
{
    return (uint64_t *)((char *)record + number_offsets[index]);
}

size_t log_record_bound(const struct log_record *record)
{
    size_t bound = 2 + (1 + SLICE_COUNT + NUMBER_COUNT) * VARINT_MAX;
    for (int i = 0; i < SLICE_COUNT; i++)
        bound += slice_field(record, i)->length;
    return bound;
}

void log_record_encode(const struct log_record *record, struct buffer *out)
{
    unsigned present = 0;
    for (int i = 0; i < SLICE_COUNT; i++)
        present |= (unsigned)(slice_field(record, i)->length > 0) << i;
    for (int i = 0; i < NUMBER_COUNT; i++)
        present |= (unsigned)(*number_field(record, i) != 0) << (SLICE_COUNT + i);

    buffer_append_byte(out, record->type);
    buffer_append_byte(out, record->qos | (record->retain ? FLAG_RETAIN : 0) |
                                (record->ended ? FLAG_ENDED : 0));
    buffer_append_varint(out, present);
    for (int i = 0; i < SLICE_COUNT; i++)
        if (present >> i & 1)
            buffer_append_sized(out, *slice_field(record, i));
    for (int i = 0; present >> (SLICE_COUNT + i); i++)
        if (present >> (SLICE_COUNT + i) & 1)
            buffer_append_varint(out, *number_field(record, i));
}

bool log_record_decode(struct reader *reader, struct log_record *record)
{
    uint8_t type = reader_byte(reader);
    uint8_t flags = reader_byte(reader);
    uint64_t present = reader_varint(reader);
    record->type = type;
    record->qos = flags & FLAG_QOS;
    record->retain = flags & FLAG_RETAIN;
    record->ended = flags & FLAG_ENDED;
    record->position = 0;
    for (int i = 0; i < SLICE_COUNT; i++, present >>= 1)
        *slice_field(record, i) = present & 1 ? reader_sized(reader) : SLICE("");
    for (int i = 0; i < NUMBER_COUNT; i++, present >>= 1)
        *number_field(record, i) = present & 1 ? reader_varint(reader) : 0;
    return !reader->failed && present == 0;
}

void log_record_pack(const struct log_record *record, struct buffer *out)
{
    buffer_append_varint(out, record->position);
    log_record_encode(record, out);
}

bool log_record_unpack(struct reader *reader, struct log_record *record)
{
    if (!reader_has_more(reader))
        return false;
    log_position position = reader_varint(reader);
    bool is_sound = log_record_decode(reader, record);
    record->position = position;
    return is_sound;
}
