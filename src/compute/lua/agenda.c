#include "compute/lua/agenda.h"

#include "base/clock.h"
#include "base/random.h"
#include "compute/lua/plain.h"
#include "compute/lua/protocol.h"
#include "compute/lua/signature.h"

#include <xxhash.h>

/* No call is added to an agenda of this size, which a socket takes at once. */
#define FULL_BYTES (128 * KIB)
#define BUCKETS (2 * AGENDA_CALLS_MAX)
/* In place of the index of an input's first name. */
#define SPELT_OUT SIZE_MAX

/* A device that the agenda has named. */
struct device {
    struct slice name;
    const struct memo *memo;                                /* or NULL */
    const struct input_row *latest[COMPUTATION_INPUTS_MAX]; /* where one supersedes the memo's */
};

struct agenda {
    const struct memos *memos;
    bool gives_latest;
    uint64_t hash_seed;
    struct buffer bytes, names;

    const struct input_rows *rows;
    size_t first_names[COMPUTATION_INPUTS_MAX];
    struct device any_device;
    struct device *devices;
    size_t device_count, device_capacity;
    /* One more than a device's index, by its hash. A map would allocate for each. */
    uint16_t buckets[BUCKETS];
};

struct agenda *agenda_new(const struct memos *memos, int parameters)
{
    struct agenda *agenda = memory_new(1, sizeof *agenda);
    agenda->memos = memos;
    agenda->gives_latest = memos->computation->input_count > 1 && parameters >= PARAMETER_LATEST;
    random_fill(&agenda->hash_seed, sizeof agenda->hash_seed);
    return agenda;
}

void agenda_free(struct agenda *agenda)
{
    buffer_free(&agenda->bytes);
    buffer_free(&agenda->names);
    free(agenda->devices);
    free(agenda);
}

static void append_cell(struct buffer *out, enum column_type type, const struct input_row *row,
                        size_t column)
{
    union cell cell = batch_cell(row->batch, column, row->row);
    if (type == COLUMN_FLOAT)
        plain_append_float(out, cell.real);
    else if (type == COLUMN_INT)
        plain_append_integer(out, cell.integer);
    else if (type == COLUMN_BOOL)
        plain_append_boolean(out, cell.integer);
    else if (type == COLUMN_TIME)
        plain_append_float(out, (double)cell.integer / SECOND);
    else
        plain_append_text(out, batch_text(row->batch, column, row->row));
}

static void append_reading(struct agenda *agenda, const struct input_row *row, size_t first_name)
{
    const struct computation *computation = agenda->memos->computation;
    const struct schema *schema = agenda->rows->schemas[row->input];
    struct buffer *out = &agenda->bytes;
    struct plain_shape shape = {0};
    size_t table = plain_open_table(out);
    for (size_t i = 0; i < schema->count; i = i == READING_DEVICE ? READING_FIRST_FIELD : i + 1) {
        if (!batch_has(row->batch, i, row->row))
            continue;
        if (first_name == SPELT_OUT) {
            plain_append_text(out, slice_of(schema->columns[i].name));
        } else {
            buffer_append_byte(out, PLAIN_NAME);
            buffer_append_varint(out, first_name + i);
        }
        append_cell(out, schema->columns[i].type, row, i);
        shape.pairs++;
    }
    if (computation->input_count > 1) {
        plain_append_text(out, SLICE("stream"));
        plain_append_text(out, slice_of(computation->inputs[row->input]));
        shape.pairs++;
    }
    plain_close_table(out, table, shape);
}

struct slice agenda_write_reading(struct agenda *agenda, const struct input_rows *rows,
                                  const struct input_row *row)
{
    agenda->rows = rows;
    agenda->bytes.length = 0;
    append_reading(agenda, row, SPELT_OUT);
    return buffer_slice(&agenda->bytes);
}

/* As memo_offer_latest will, once the row is taken. */
static void offer_latest(struct device *device, const struct input_row *row)
{
    const struct input_row *rival = device->latest[row->input];
    const struct kept_reading *kept = memo_latest(device->memo, row->input);
    int64_t ts = cause_of(row).ts;
    if (rival ? cause_of(rival).ts <= ts : !kept || kept->ts <= ts)
        device->latest[row->input] = row;
}

static void append_latest(struct agenda *agenda, struct device *device, const struct input_row *row)
{
    const struct computation *computation = agenda->memos->computation;
    struct plain_shape shape = {0};
    size_t table = plain_open_table(&agenda->bytes);
    offer_latest(device, row);
    for (size_t i = 0; i < computation->input_count; i++) {
        const struct kept_reading *kept = memo_latest(device->memo, i);
        if (!device->latest[i] && !kept)
            continue;
        plain_append_text(&agenda->bytes, slice_of(computation->inputs[i]));
        if (device->latest[i])
            append_reading(agenda, device->latest[i], agenda->first_names[i]);
        else
            buffer_append_slice(&agenda->bytes, buffer_slice(&kept->plain));
        shape.pairs++;
    }
    plain_close_table(&agenda->bytes, table, shape);
}

static struct device recall(const struct agenda *agenda, struct slice name)
{
    return (struct device){.name = name, .memo = states_find(agenda->memos->states, name)};
}

/* Its number, and the first time its state. */
static struct device *append_device(struct agenda *agenda, struct slice name)
{
    size_t bucket = XXH3_64bits_withSeed(name.data, name.length, agenda->hash_seed) % BUCKETS;
    for (; agenda->buckets[bucket]; bucket = (bucket + 1) % BUCKETS) {
        size_t index = agenda->buckets[bucket] - 1U;
        if (slice_equal(agenda->devices[index].name, name)) {
            buffer_append_varint(&agenda->bytes, index);
            return &agenda->devices[index];
        }
    }
    struct device device = recall(agenda, name);
    buffer_append_varint(&agenda->bytes, agenda->device_count);
    buffer_append_sized(&agenda->bytes,
                        device.memo ? buffer_slice(&device.memo->state) : SLICE(""));
    ARRAY_PUSH(agenda->devices, agenda->device_count, agenda->device_capacity, device);
    agenda->buckets[bucket] = (uint16_t)agenda->device_count;
    return &agenda->devices[agenda->device_count - 1];
}

static void append_call(struct agenda *agenda, const struct input_row *row)
{
    struct buffer *out = &agenda->bytes;
    uint32_t length = 0;
    size_t start = out->length;
    buffer_append(out, &length, sizeof length);

    struct device *device = append_device(agenda, batch_text(row->batch, READING_DEVICE, row->row));
    uint64_t seed = random_next(&(uint64_t){row->after.position}) + row->after.rank;
    buffer_append(out, &seed, sizeof seed);
    append_reading(agenda, row, agenda->first_names[row->input]);
    if (agenda->gives_latest)
        append_latest(agenda, device, row);
    if (agenda->memos->computation->mixes_devices)
        append_latest(agenda, &agenda->any_device, row);

    length = (uint32_t)(out->length - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
}

/* Those of every column of every input. */
static void append_names(struct agenda *agenda)
{
    size_t count = 0;
    agenda->names.length = 0;
    for (size_t input = 0; input < agenda->memos->computation->input_count; input++) {
        const struct schema *schema = agenda->rows->schemas[input];
        agenda->first_names[input] = count;
        for (size_t i = 0; schema && i < schema->count; i++, count++)
            buffer_append_sized(&agenda->names, slice_of(schema->columns[i].name));
    }
    buffer_append_sized(&agenda->bytes, buffer_slice(&agenda->names));
}

struct slice agenda_write(struct agenda *agenda, const struct input_rows *rows, size_t *count)
{
    agenda->rows = rows;
    agenda->bytes.length = agenda->device_count = 0;
    agenda->any_device = recall(agenda, MEMO_ANY_DEVICE);
    memset(agenda->buckets, 0, sizeof agenda->buckets);
    append_names(agenda);
    *count = 0;
    do
        append_call(agenda, &rows->each[(*count)++]);
    while (*count < MIN(rows->count, AGENDA_CALLS_MAX) && agenda->bytes.length < FULL_BYTES);
    return buffer_slice(&agenda->bytes);
}
