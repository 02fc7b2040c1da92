/* A gauge as bytes. */
#include "base/memory.h"
#include "contract/quality/gauge.h"

#define NO_MORE_DIALS 0

void gauge_pack_names(struct buffer *out, const struct gauge *gauge)
{
    for (size_t slot = gauge->saved_slots; slot < gauge->device_count; slot++)
        buffer_append_sized(out, gauge_slot_name(gauge, slot));
}

void gauge_unpack_names(struct reader *reader, struct gauge *gauge, size_t first_slot)
{
    for (size_t slot = first_slot; reader_has_more(reader); slot++) {
        struct slice name = reader_sized(reader);
        bool is_stint = gauge_has_purpose(gauge) && slot != GAUGE_SLOT_OF_OTHERS;
        reader->failed |= (is_stint ? gauge_add_stint : gauge_device)(gauge, name)->slot != slot;
    }
    gauge->saved_slots = gauge->device_count;
}

static void pack_device(struct buffer *out, const struct gauge_device *device)
{
    integer_pack(out, device->messages);
    sums_pack(out, &device->age, 1);
    sums_pack(out, &device->currency, 1);
    for (enum meter_kind kind = 0; kind < METER_KINDS; kind++) {
        for (size_t i = 0; i < device->dials[kind].count; i++) {
            const struct dial *dial = &device->dials[kind].each[i];
            if (dial_is_zero(dial))
                continue;
            buffer_append_varint(out, dial->meter->number);
            dial_pack(out, dial);
        }
    }
    buffer_append_varint(out, NO_MORE_DIALS);
}

void gauge_pack(struct buffer *out, struct gauge *gauge)
{
    buffer_append_varint(out, gauge->position);
    integer_pack(out, gauge->time);
    buffer_append_varint(out, map_count(&gauge->meters));
    size_t number = NO_MORE_DIALS;
    for (struct meter *meter = map_first(&gauge->meters); meter; meter = map_next(meter)) {
        meter->number = ++number;
        buffer_append_sized(out, map_key(meter));
        buffer_append_byte(out, (uint8_t)meter->kind);
    }
    for (size_t slot = 0; slot < gauge->device_count; slot++)
        pack_device(out, gauge->devices[slot]);
    if (!gauge_has_purpose(gauge))
        return;
    buffer_append_varint(out, gauge->stream);
    integer_pack(out, gauge->read_at);
    for (size_t slot = 0; slot < gauge->device_count; slot++)
        stint_pack(out, &gauge->stints[slot].stint);
}

/* The contract that wanted a meter may have been deleted since it was stored. */
struct stored_meter {
    struct meter *joined; /* or NULL */
    enum meter_kind kind;
};

static void unpack_dial(struct reader *reader, struct gauge_device *device,
                        const struct stored_meter *stored)
{
    struct dial *dial = stored->joined ? gauge_dial(device, stored->joined) : NULL;
    struct dial unwanted;
    memset(&unwanted, 0, sizeof unwanted);
    unwanted.meter = &(struct meter){.kind = stored->kind};
    dial_unpack(reader, dial ? dial : &unwanted);
    dial_free(&unwanted);
}

static void unpack_device(struct reader *reader, struct gauge_device *device,
                          const struct stored_meter *meters, size_t meter_count)
{
    device->messages = integer_unpack(reader);
    sums_unpack(reader, &device->age, 1);
    sums_unpack(reader, &device->currency, 1);
    for (uint64_t number; !reader->failed && (number = reader_varint(reader)) != NO_MORE_DIALS;) {
        reader->failed = number > meter_count;
        if (!reader->failed)
            unpack_dial(reader, device, &meters[number - 1]);
    }
}

void gauge_unpack(struct reader *reader, struct gauge *gauge)
{
    gauge->position = reader_varint(reader);
    gauge->time = integer_unpack(reader);
    uint64_t count = reader_varint(reader);
    count = MIN(count, reader->rest.length);
    struct stored_meter *meters = memory_new(count, sizeof *meters);
    for (size_t i = 0; i < count; i++) {
        meters[i].joined = map_find(&gauge->meters, reader_sized(reader));
        meters[i].kind = reader_byte(reader);
    }
    for (size_t slot = 0; slot < gauge->device_count; slot++) {
        unpack_device(reader, gauge->devices[slot], meters, count);
        gauge->heard += slot != GAUGE_SLOT_OF_OTHERS && gauge->devices[slot]->messages > 0;
    }
    free(meters);
    gauge->is_saved = true;
    if (!gauge_has_purpose(gauge))
        return;
    gauge->stream = reader_varint(reader);
    gauge->read_at = integer_unpack(reader);
    for (size_t slot = 0; slot < gauge->device_count; slot++)
        stint_unpack(reader, &gauge->stints[slot].stint);
}
