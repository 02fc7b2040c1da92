#include "compute/yield.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "refine/row.h"
#include "refine/scan.h"

/* With one more cause at its largest, it still fits into one block of the log. */
#define FULL_BYTES (512 * KIB)
#define FULL_COUNT 8192
#define REASON_BYTES_MAX 1000
#define QUOTED_INPUT_MAX (256 * KIB)
/* A record holds its device too. */
#define ITEM_BYTES(item) ((item)->device_length + (item)->json_length + (item)->reason_length)

/* Places in the yield's text. The reason follows the JSON. */
struct yield_item {
    struct place after;
    size_t device_start, device_length;
    size_t json_start, json_length, reason_length;
    size_t total_bytes; /* of it and all before it */
};

void yield_free(struct yield *yield)
{
    free(yield->items);
    buffer_free(&yield->text);
    *yield = (struct yield){0};
}

void yield_clear(struct yield *yield)
{
    yield->count = yield->cause_count = yield->text.length = 0;
}

struct output_reading yield_get(const struct yield *yield, size_t index)
{
    const struct yield_item *item = &yield->items[index];
    const char *json = yield->text.data + item->json_start;
    return (struct output_reading){item->after,
                                   {yield->text.data + item->device_start, item->device_length},
                                   {json, item->json_length},
                                   {json + item->json_length, item->reason_length}};
}

static size_t bytes_before(const struct yield *yield, size_t index)
{
    return index > 0 ? yield->items[index - 1].total_bytes : 0;
}

bool yield_is_full(const struct yield *yield)
{
    return yield->count >= FULL_COUNT || bytes_before(yield, yield->count) >= FULL_BYTES;
}

void yield_begin_cause(struct yield *yield, const struct cause *cause)
{
    if (yield->cause_count++ > 0 && yield->count == yield->cause.first_item)
        yield->text.length = yield->cause.device_start;
    yield->cause = (struct yield_cause){yield->count, yield->text.length, cause->device.length,
                                        .ts = cause->ts};
    yield->after = cause->after;
    buffer_append_slice(&yield->text, cause->device);
}

struct buffer *yield_open(struct yield *yield)
{
    const struct yield_cause *cause = &yield->cause;
    yield->items =
        memory_grow(yield->items, &yield->capacity, yield->count + 1, sizeof *yield->items);
    yield->items[yield->count] = (struct yield_item){
        yield->after, cause->device_start, cause->device_length, .json_start = yield->text.length};
    buffer_append_text(&yield->text, "{\"" ROW_TIME_KEY "\":");
    timestamp_append_json(&yield->text, cause->ts);
    return &yield->text;
}

static void keep_item(struct yield *yield, struct slice reason)
{
    struct yield_item *item = &yield->items[yield->count];
    buffer_append_byte(&yield->text, '}');
    item->json_length = yield->text.length - item->json_start;
    item->reason_length = reason.length;
    buffer_append_slice(&yield->text, reason);
    item->total_bytes = bytes_before(yield, yield->count) + ITEM_BYTES(item);
    yield->count++;
}

void yield_close(struct yield *yield)
{
    size_t first = yield->cause.first_item;
    if (yield->cause.is_refused) {
        yield->text.length = yield->items[yield->count].json_start;
        return;
    }
    keep_item(yield, SLICE(""));
    if (yield->count - first > YIELD_READINGS_MAX ||
        bytes_before(yield, yield->count) - bytes_before(yield, first) > YIELD_CAUSE_BYTES_MAX)
        yield_reject(yield, SLICE(""),
                     SLICE("one reading may give at most 1000 readings, of 1 MB in all"));
}

bool yield_is_reserved(struct slice name)
{
    return slice_is(name, "ts") || slice_is(name, "device") || slice_is(name, ROW_TIME_KEY) ||
           slice_is(name, ROW_DEVICE_KEY);
}

static void append_fields(struct buffer *out, struct slice object)
{
    struct scan scan = scan_begin(object);
    struct buffer scratch = {0};
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value)) {
        if (yield_is_reserved(scan_text(&key, &scratch)))
            continue;
        buffer_append_byte(out, ',');
        buffer_append_slice(out, key.raw);
        buffer_append_byte(out, ':');
        buffer_append_slice(out, value.raw);
    }
    buffer_free(&scratch);
}

static void yield_value(struct yield *yield, const struct token *value)
{
    if (value->kind == TOKEN_NULL)
        return;
    struct buffer *out = yield_open(yield);
    if (value->kind == TOKEN_OBJECT)
        append_fields(out, value->raw);
    else
        buffer_printf(out, ",\"" ROW_BARE_FIELD "\":%.*s", SLICE_ARGS(value->raw));
    yield_close(yield);
}

int yield_json(struct yield *yield, struct slice json, struct error *err)
{
    struct scan scan = scan_begin(json);
    struct token value;
    if (!scan_whole(&scan, &value))
        return error_set(err, ERROR_INVALID, "the result is not JSON: %s", scan.problem);
    if (value.kind != TOKEN_ARRAY) {
        yield_value(yield, &value);
        return 0;
    }
    scan = scan_begin(json);
    scan_value(&scan, &value);
    while (!yield->cause.is_refused && scan_whole_item(&scan, &value))
        yield_value(yield, &value);
    return 0;
}

void yield_reject(struct yield *yield, struct slice input, struct slice reason)
{
    yield->count = yield->cause.first_item;
    yield->text.length = yield->cause.device_start + yield->cause.device_length;
    yield->cause.is_refused = true;
    struct buffer *out = yield_open(yield);
    if (input.length > 0 && input.length <= QUOTED_INPUT_MAX)
        append_fields(out, input);
    keep_item(yield, reason.length ? text_shorten(reason, REASON_BYTES_MAX) : SLICE("it failed"));
}
