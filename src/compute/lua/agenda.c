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

/* A device that the agenda has named. */
struct device {
    struct slice name;
    const struct memo *memo;                                /* or NULL */
    const struct input_row *latest[COMPUTATION_INPUTS_MAX]; /* where one supersedes the memo's */
};

struct agenda {
    const struct memos *memos;
    struct signature signature;
    uint64_t hash_seed;
    struct buffer bytes, names;

    const struct input_rows *rows;
    size_t first_names[COMPUTATION_INPUTS_MAX + 1]; /* by input */
    size_t *columns;                                /* by name */
    size_t name_count, name_capacity;
    struct device any_device;
    struct device *devices;
    size_t device_count, device_capacity;
    /* One more than a device's index, by its hash. A map would allocate for each. */
    uint16_t buckets[BUCKETS];
};

struct agenda *agenda_new(const struct memos *memos, struct slice code)
{
    struct agenda *agenda = memory_new(1, sizeof *agenda);
    agenda->memos = memos;
    agenda->signature = signature_read(code);
    random_fill(&agenda->hash_seed, sizeof agenda->hash_seed);
    return agenda;
}

void agenda_free(struct agenda *agenda)
{
    buffer_free(&agenda->bytes);
    buffer_free(&agenda->names);
    signature_free(&agenda->signature);
    free(agenda->columns);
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

static size_t next_column(size_t column)
{
    return column == READING_DEVICE ? READING_FIRST_FIELD : column + 1;
}

static void close_reading(struct agenda *agenda, const struct input_row *row, size_t table,
                          uint32_t pairs)
{
    const struct computation *computation = agenda->memos->computation;
    if (computation->input_count > 1) {
        plain_append_text(&agenda->bytes, SLICE("stream"));
        plain_append_text(&agenda->bytes, slice_of(computation->inputs[row->input]));
        pairs++;
    }
    plain_close_table(&agenda->bytes, table, (struct plain_shape){.pairs = pairs});
}

static void append_whole_reading(struct agenda *agenda, const struct input_row *row)
{
    const struct schema *schema = agenda->rows->schemas[row->input];
    size_t table = plain_open_table(&agenda->bytes);
    uint32_t pairs = 0;
    for (size_t i = 0; i < schema->count; i = next_column(i)) {
        if (!batch_has(row->batch, i, row->row))
            continue;
        plain_append_text(&agenda->bytes, slice_of(schema->columns[i].name));
        append_cell(&agenda->bytes, schema->columns[i].type, row, i);
        pairs++;
    }
    close_reading(agenda, row, table, pairs);
}

static void append_named_columns(struct agenda *agenda, const struct input_row *row)
{
    const struct schema *schema = agenda->rows->schemas[row->input];
    size_t table = plain_open_table(&agenda->bytes);
    uint32_t pairs = 0;
    size_t end = agenda->first_names[row->input + 1];
    for (size_t name = agenda->first_names[row->input]; name < end; name++) {
        size_t column = agenda->columns[name];
        if (!batch_has(row->batch, column, row->row))
            continue;
        buffer_append_byte(&agenda->bytes, PLAIN_NAME);
        buffer_append_varint(&agenda->bytes, name);
        append_cell(&agenda->bytes, schema->columns[column].type, row, column);
        pairs++;
    }
    close_reading(agenda, row, table, pairs);
}

struct slice agenda_write_reading(struct agenda *agenda, const struct input_rows *rows,
                                  const struct input_row *row)
{
    agenda->rows = rows;
    agenda->bytes.length = 0;
    append_whole_reading(agenda, row);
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
            append_whole_reading(agenda, device->latest[i]);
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
    const struct computation *computation = agenda->memos->computation;
    struct buffer *out = &agenda->bytes;
    uint32_t length = 0;
    size_t start = out->length;
    buffer_append(out, &length, sizeof length);

    struct device *device = append_device(agenda, batch_text(row->batch, READING_DEVICE, row->row));
    uint64_t seed = random_next(&(uint64_t){row->after.position}) + row->after.rank;
    buffer_append(out, &seed, sizeof seed);
    append_named_columns(agenda, row);
    if (computation->input_count > 1 && agenda->signature.parameters >= PARAMETER_LATEST)
        append_latest(agenda, device, row);
    if (computation->mixes_devices)
        append_latest(agenda, &agenda->any_device, row);

    length = (uint32_t)(out->length - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
}

static void name_columns(struct agenda *agenda, const struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i = next_column(i)) {
        struct slice name = slice_of(schema->columns[i].name);
        if (!signature_may_read(&agenda->signature, name))
            continue;
        buffer_append_sized(&agenda->names, name);
        ARRAY_PUSH(agenda->columns, agenda->name_count, agenda->name_capacity, i);
    }
}

/* Of the columns that the function may read, input by input. */
static void append_names(struct agenda *agenda)
{
    agenda->names.length = agenda->name_count = 0;
    for (size_t input = 0; input < agenda->memos->computation->input_count; input++) {
        if (agenda->rows->schemas[input])
            name_columns(agenda, agenda->rows->schemas[input]);
        agenda->first_names[input + 1] = agenda->name_count;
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
