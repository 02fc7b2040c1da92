#include "refine/payload/senml.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "refine/scan.h"
#include "refine/stream.h"

#include <math.h>

#define VERSION 10
#define FIRST_ABSOLUTE_TIME 0x1p28 /* section 4.5.3 */

/* The bases come first: each holds until a later record gives it again. */
enum label {
    BASE_NAME,
    BASE_TIME,
    BASE_UNIT,
    BASE_VALUE,
    BASE_SUM,
    BASE_VERSION,
    NAME,
    UNIT,
    TIME,
    UPDATE_TIME,
    SUM,
    VALUE,
    STRING_VALUE,
    BOOLEAN_VALUE,
    DATA_VALUE,
    LABELS,
};

static const struct {
    const char *key;
    enum token_kind kind;
} labels[LABELS] = {
    {"\"bn\"", TOKEN_STRING}, {"\"bt\"", TOKEN_NUMBER}, {"\"bu\"", TOKEN_STRING},
    {"\"bv\"", TOKEN_NUMBER}, {"\"bs\"", TOKEN_NUMBER}, {"\"bver\"", TOKEN_NUMBER},
    {"\"n\"", TOKEN_STRING},  {"\"u\"", TOKEN_STRING},  {"\"t\"", TOKEN_NUMBER},
    {"\"ut\"", TOKEN_NUMBER}, {"\"s\"", TOKEN_NUMBER},  {"\"v\"", TOKEN_NUMBER},
    {"\"vs\"", TOKEN_STRING}, {"\"vb\"", TOKEN_BOOL},   {"\"vd\"", TOKEN_STRING},
};

/* With its bases resolved. Strings are as written, without their quotes. */
struct record {
    struct slice json;
    struct slice base_name, name, base_unit;
    double time, base_value, base_sum;
};

struct pack {
    struct token values[LABELS]; /* of the record in hand; zeroed where there is none */
    size_t count;
    bool has_base, has_name, has_unknown_label;
    const char *flaw;    /* why it is no SenML */
    const char *refusal; /* why, as SenML, it must not be used */
};

static enum label label_of(const struct token *key)
{
    enum label label = 0;
    while (label < LABELS && !slice_is(key->raw, labels[label].key))
        label++;
    return label;
}

static struct slice inside(const struct token *string)
{
    return string->kind == TOKEN_STRING ? token_unquoted(string) : SLICE("");
}

/* Returns whether the record holds a value. */
static bool read_labels(struct pack *pack, struct scan *scan)
{
    bool has_value = false;
    memset(&pack->values[NAME], 0, (LABELS - NAME) * sizeof *pack->values);
    for (struct token key, value; scan_whole_member(scan, &key, &value);) {
        enum label label = label_of(&key);
        if (label == LABELS && key.raw.data[key.raw.length - 2] == '_')
            pack->refusal = "a key that ends in _ must be understood, and is not";
        else if (label == LABELS)
            pack->has_unknown_label = true;
        else if (value.kind != labels[label].kind && value.kind != TOKEN_NULL)
            pack->flaw = "a label has a value of the wrong type";
        else if (label >= VALUE && pack->values[VALUE].raw.data)
            pack->flaw = "a record has two values";
        else
            pack->values[MIN(label, VALUE)] = value;
        has_value |= label >= SUM && label < LABELS;
        pack->has_base |= label < NAME;
        pack->has_name |= label == NAME || label == BASE_NAME;
    }
    if (pack->values[BASE_VERSION].real > VERSION)
        pack->refusal = "its version is newer than 10";
    return has_value;
}

/* A resolved pack has no base name, but urn:dev:mac:0024befffe804ff1:temp still shows one. */
static void split_device_urn(struct record *record)
{
    struct slice prefix = SLICE("urn:dev:");
    if (record->base_name.length > 0 || !slice_starts_with(record->name, prefix))
        return;
    struct slice rest = slice_after(record->name, prefix.length);
    struct slice part;
    slice_split(&rest, ':', &part);
    slice_split(&rest, ':', &part);
    record->base_name = rest.data ? slice_between(record->name.data, rest.data) : record->name;
    record->name = rest.data ? rest : SLICE("");
}

static void read_record(struct pack *pack, struct scan *scan, struct buffer *records)
{
    struct token object;
    if (!scan_value(scan, &object) || object.kind != TOKEN_OBJECT) {
        pack->flaw = "a record is not an object";
        return;
    }
    const struct token *values = pack->values;
    if (!read_labels(pack, scan)) {
        if (values[NAME].raw.data || values[TIME].raw.data || pack->has_unknown_label)
            pack->flaw = "a record has no value";
        return;
    }
    struct record record = {
        .json = slice_between(object.raw.data, scan->at),
        .base_name = inside(&values[BASE_NAME]),
        .name = inside(&values[NAME]),
        .base_unit = values[BASE_UNIT].raw,
        .time = values[BASE_TIME].real + values[TIME].real,
        .base_value = values[BASE_VALUE].real,
        .base_sum = values[BASE_SUM].real,
    };
    split_device_urn(&record);
    if (!isfinite(record.time))
        pack->refusal = "a time is out of range";
    if (record.base_name.length > STREAM_DEVICE_MAX)
        pack->refusal = "a base name is longer than 1024 bytes";
    if (++pack->count > SENML_RECORDS_MAX)
        pack->refusal = "it has more than 100000 records";
    else
        buffer_append(records, &record, sizeof record);
}

static int compare_readings(const struct record *a, const struct record *b)
{
    int order = COMPARE(a->time, b->time);
    bool is_same_name =
        a->base_name.data == b->base_name.data && a->base_name.length == b->base_name.length;
    return order || is_same_name ? order : slice_compare(a->base_name, b->base_name);
}

static int compare_records(const void *first, const void *second)
{
    const struct record *a = first;
    const struct record *b = second;
    int order = compare_readings(a, b);
    return order ? order : COMPARE(a->json.data, b->json.data);
}

static void append_key(struct buffer *json, const struct record *record, const char *ending)
{
    buffer_append_text(json, json->data[json->length - 1] == '{' ? "\"" : ",\"");
    buffer_append_slice(json, record->name.length ? record->name : SLICE("value"));
    buffer_append_text(json, ending);
    buffer_append_text(json, "\":");
}

static void append_value(struct translation *translation, const struct token *value, double base)
{
    if (value->kind == TOKEN_STRING)
        translation_append_text(&translation->json, scan_text(value, &translation->scratch));
    else if (value->kind == TOKEN_NUMBER && base != 0 && isfinite(base + value->real))
        text_append_number(&translation->json, base + value->real);
    else
        buffer_append_slice(&translation->json, value->raw);
}

/* Units and unknown labels go to _extra, as {"senml":{"temp":{"u":"Cel"}}}. */
static void append_record(struct translation *translation, const struct record *record)
{
    struct buffer *extra = &translation->extra;
    size_t before = extra->length;
    append_key(extra, record, "");
    size_t opened = extra->length;
    struct slice unit = {0};
    struct slice base_unit = {0};
    struct scan scan = scan_begin(record->json);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value)) {
        enum label label = label_of(&key);
        if (label == UNIT) {
            unit = value.kind == TOKEN_STRING ? value.raw : unit;
        } else if (label == UPDATE_TIME || label == LABELS) {
            buffer_printf(extra, ",%.*s:", SLICE_ARGS(key.raw));
            scan_append_strictly(extra, value.raw);
        } else if (label >= SUM) {
            append_key(&translation->json, record, label == SUM ? ".sum" : "");
            append_value(translation, &value, label == SUM ? record->base_sum : record->base_value);
            base_unit = value.kind == TOKEN_NUMBER ? record->base_unit : base_unit;
        }
    }
    unit = unit.length ? unit : base_unit;
    if (slice_starts_with(unit, SLICE("\"")))
        buffer_printf(extra, ",\"u\":%.*s", SLICE_ARGS(unit));
    if (extra->length == opened) {
        extra->length = before;
        return;
    }
    extra->data[opened] = '{';
    buffer_append_byte(extra, '}');
}

static void append_time(struct buffer *json, const struct senml_reader *reader, double seconds)
{
    if (seconds == 0)
        return;
    translation_append_key(json, reader->time_key);
    /* Against the RFC, many senders count in milliseconds, which their size then shows. */
    if (fabs(seconds) >= 1e11) {
        text_append_number(json, seconds);
        return;
    }
    int64_t time = llround(seconds * (double)SECOND);
    timestamp_append_json(json, seconds < FIRST_ABSOLUTE_TIME ? reader->received + time : time);
}

/* Returns the first record of the next reading. */
static const struct record *append_reading(struct translation *translation,
                                           const struct record *first, const struct record *end,
                                           const struct senml_reader *reader)
{
    struct buffer *json = &translation->json;
    struct buffer *extra = &translation->extra;
    buffer_append_byte(json, '{');
    append_time(json, reader, first->time);
    struct slice device = first->base_name;
    if (device.length > 1 && strchr(":/", device.data[device.length - 1]) &&
        device.data[device.length - 2] != '\\')
        device.length--;
    if (device.length > 0) {
        translation_append_key(json, SLICE("bn"));
        buffer_printf(json, "\"%.*s\"", SLICE_ARGS(device));
    }
    size_t before = extra->length;
    buffer_append_text(extra, "\"senml\":{");
    size_t opened = extra->length;
    const struct record *record = first;
    while (record < end && compare_readings(first, record) == 0 &&
           translation_may_go_on(translation))
        append_record(translation, record++);
    if (extra->length == opened)
        extra->length = before;
    else
        buffer_append_byte(extra, '}');
    buffer_append_byte(json, '}');
    translation_end_reading(translation, SLICE(""));
    return record;
}

bool senml_translate(struct translation *translation, struct senml_reader *reader,
                     struct slice text, bool must)
{
    struct buffer *records = &reader->records;
    struct pack pack = {0};
    struct scan scan = scan_begin(text);
    struct token array;
    records->length = 0;
    if (!scan_value(&scan, &array) || array.kind != TOKEN_ARRAY)
        pack.flaw = "it is not an array";
    while (!pack.flaw && scan_item(&scan))
        read_record(&pack, &scan, records);
    if (!pack.flaw && !scan_finish(&scan))
        pack.flaw = scan.problem;
    if (!pack.flaw && pack.count == 0)
        pack.flaw = "it holds no value";
    if (!must && (pack.flaw || !pack.has_name || (pack.has_unknown_label && !pack.has_base)))
        return false;
    if (pack.flaw || pack.refusal) {
        buffer_printf(&translation->problem, "the payload cannot be read as SenML: %s",
                      pack.flaw ? pack.flaw : pack.refusal);
        return true;
    }
    qsort(records->data, pack.count, sizeof(struct record), compare_records);
    const struct record *record = (const struct record *)records->data;
    const struct record *end = record + pack.count;
    while (record < end && translation_may_go_on(translation))
        record = append_reading(translation, record, end, reader);
    return true;
}
