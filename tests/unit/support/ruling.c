#include "ruling.h"

#include "base/timestamp.h"
#include "catalog/notation.h"

#include <math.h>
#include <stdio.h>

struct ruling ruling;

static void add_fields(struct schema *schema, enum column_type type, const char *const *names)
{
    for (; *names; names++)
        schema_add(schema, *names, type, *names);
}

int ruling_set_up(void **state)
{
    (void)state;
    struct schema *a = schema_for_readings();
    struct schema *b = schema_for_readings();
    add_fields(a, COLUMN_FLOAT, (const char *const[]){"temp", "lat", "lon", NULL});
    add_fields(a, COLUMN_INT, (const char *const[]){"n", "floor", NULL});
    add_fields(a, COLUMN_TEXT, (const char *const[]){"door", "site", NULL});
    add_fields(a, COLUMN_BOOL, (const char *const[]){"ok", NULL});
    add_fields(b, COLUMN_FLOAT, (const char *const[]){"level", "n", "site", NULL});
    add_fields(b, COLUMN_TEXT, (const char *const[]){"door", NULL});
    ruling = (struct ruling){.schemas = {a, b}, .now = RULING_EPOCH};
    return 0;
}

static void stop(void)
{
    if (!ruling.self)
        return;
    states_free(ruling.states, ruling.self);
    ruling.type->close(ruling.self);
    document_release(ruling.document);
    ruling.self = NULL;
}

static void forget_saved(void)
{
    for (struct buffer *bytes = map_first(&ruling.saved); bytes; bytes = map_next(bytes))
        buffer_free(bytes);
    map_clear(&ruling.saved);
}

int ruling_tear_down(void **state)
{
    (void)state;
    stop();
    forget_saved();
    schema_release(ruling.schemas[0]);
    schema_release(ruling.schemas[1]);
    batch_free(&ruling.batch);
    yield_free(&ruling.yield);
    buffer_free(&ruling.told);
    return 0;
}

struct document *ruling_parse(const char *keys, struct error *err)
{
    char *yaml = memory_printf("{%s}", keys);
    json_t *body = notation_read_value(slice_of(yaml), "test", err);
    CHECK(body, "%s: %s", yaml, err->message);
    if (!json_object_get(body, "input"))
        json_object_set_new(body, "input", json_string("a"));
    struct document *document = document_new(&rule_kind, "r", 1, body, err);
    json_decref(body);
    free(yaml);
    return document;
}

void ruling_save(void)
{
    struct buffer changed = {0};
    states_pack_changed(ruling.states, ruling.self, &changed);
    states_mark_saved(ruling.states);
    for (struct reader reader = {.rest = buffer_slice(&changed)}; reader_has_more(&reader);) {
        struct slice key = reader_sized(&reader);
        struct buffer *bytes = map_find(&ruling.saved, key);
        bytes = bytes ? bytes : map_add(&ruling.saved, key, sizeof *bytes);
        bytes->length = 0;
        buffer_append_slice(bytes, reader_sized(&reader));
    }
    buffer_free(&changed);
}

/* It takes the reference. */
static void start(struct document *document)
{
    if (ruling.self) {
        ruling_save();
        if (computation_of(document)->state_format != computation_of(ruling.document)->state_format)
            forget_saved();
    }
    stop();
    ruling.document = document;
    ruling.type = computation_of(document)->type;
    ruling.states = states_new(ruling.type->state);
    struct operator_setting setting = {.document = document, .states = ruling.states};
    ruling.self = ruling.type->open(&setting, &(struct error){0});
    ruling.dropped = 0;
    for (struct buffer *bytes = map_first(&ruling.saved); bytes; bytes = map_next(bytes))
        ruling.dropped +=
            !states_load(ruling.states, ruling.self, map_key(bytes), buffer_slice(bytes));
}

static char *print(const char *format, va_list arguments)
{
    char *text = NULL;
    CHECK(vasprintf(&text, format, arguments) >= 0, "cannot print %s", format);
    return text;
}

static void apply(char *keys)
{
    struct error err;
    struct document *document = ruling_parse(keys, &err);
    CHECK(document, "%s: %s", keys, err.message);
    free(keys);
    start(document);
}

void ruling_apply(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    apply(print(format, arguments));
    va_end(arguments);
}

void ruling_begin(const char *format, ...)
{
    stop();
    forget_saved();
    ruling.now = RULING_EPOCH;
    va_list arguments;
    va_start(arguments, format);
    apply(print(format, arguments));
    va_end(arguments);
}

void ruling_restart(void)
{
    start(document_retain(ruling.document));
}

static void tell_fields(struct buffer *told, json_t *alert)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(alert, name, value) {
        if (strcmp(name, "state") == 0)
            buffer_printf(told, " %s", json_string_value(value));
        else if (strcmp(name, "historical") == 0)
            buffer_append_text(told, json_is_true(value) ? " historical" : "");
        else if (json_is_number(value))
            buffer_printf(told, " %s=%.12g", name, json_number_value(value));
        else if (json_is_boolean(value))
            buffer_printf(told, " %s=%s", name, json_is_true(value) ? "true" : "false");
        else if (name[0] != '_')
            buffer_printf(told, " %s=%s", name, json_string_value(value));
    }
}

static void tell(struct output_reading output)
{
    struct buffer *told = &ruling.told;
    json_t *alert = json_loadb(output.json.data, output.json.length,
                               JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    CHECK(alert, "%.*s is not JSON", SLICE_ARGS(output.json));
    int64_t time = RULING_EPOCH;
    timestamp_parse(slice_of(json_string_value(json_object_get(alert, "_ts"))), &time,
                    &(bool){false});
    buffer_printf(told, "%s%.12g", told->length ? "; " : "",
                  (double)(time - RULING_EPOCH) / SECOND);
    if (!slice_is(output.device, "d"))
        buffer_printf(told, " %.*s", SLICE_ARGS(output.device));
    if (output.reason.length > 0)
        buffer_printf(told, " !%.*s", SLICE_ARGS(output.reason));
    else
        tell_fields(told, alert);
    json_decref(alert);
}

static void gather(void)
{
    for (size_t i = 0; i < ruling.yield.count; i++)
        tell(yield_get(&ruling.yield, i));
    yield_clear(&ruling.yield);
}

static void pass_time(int64_t until)
{
    for (int64_t due; (due = ruling.type->due(ruling.self)) <= until;) {
        ruling.yield.now = ruling.now = MAX(ruling.now, due);
        ruling.type->tick(ruling.self, ruling.now, (struct place){0}, &ruling.yield);
        gather();
    }
    ruling.yield.now = ruling.now = MAX(ruling.now, until);
}

static int64_t read_time(char *text, char **end)
{
    return RULING_EPOCH + llround(strtod(text, end) * SECOND);
}

static void set_field(const struct schema *schema, const char *name, const char *value)
{
    int found = schema_find(schema, name);
    CHECK(found >= 0, "there is no field %s", name);
    size_t column = (size_t)found;
    if (schema->columns[column].type == COLUMN_TEXT)
        batch_set_text(&ruling.batch, column, slice_of(value));
    else if (schema->columns[column].type == COLUMN_FLOAT)
        batch_set(&ruling.batch, column, (union cell){.real = strtod(value, NULL)});
    else
        batch_set_integer(&ruling.batch, column, strtoll(value, NULL, 10));
}

static void play_reading(char *step)
{
    uint32_t input = strstr(step, "stream=b") != NULL;
    int64_t time = read_time(step, &step);
    pass_time(*step == '@' ? read_time(step + 1, &step) : time);
    struct batch *batch = &ruling.batch;
    batch_free(batch); /* a column may be text in only one of the inputs */
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, time);
    batch_set_integer(batch, READING_RECEIVED, ruling.now);
    batch_set_text(batch, READING_DEVICE, SLICE("d"));
    for (char *value = NULL; (value = strsep(&step, " "));) {
        const char *name = strsep(&value, "=");
        if (value && strcmp(name, "stream") != 0)
            set_field(ruling.schemas[input], name, value);
    }
    batch_keep_row(batch);
    struct input_rows rows = {
        &(struct input_row){batch, .input = input}, 1, {ruling.schemas[0], ruling.schemas[1]}};
    assert_int_equal(ruling.type->take(ruling.self, &rows, &ruling.yield, &(struct error){0}), 1);
    gather();
}

const char *ruling_play(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *steps = print(format, arguments);
    va_end(arguments);
    ruling.told.length = 0;
    for (char *rest = steps, *step = NULL; (step = strsep(&rest, ";"));) {
        char *until = strstr(step, "until ");
        if (until)
            pass_time(read_time(until + strlen("until "), NULL));
        else
            play_reading(step);
    }
    free(steps);
    return buffer_text(&ruling.told);
}

size_t ruling_bytes(void)
{
    size_t room = 0;
    for (size_t bit = STATES_BYTES_MAX; bit > 0; bit /= 2)
        room += states_have_room(ruling.states, room + bit) ? bit : 0;
    return STATES_BYTES_MAX - room;
}
