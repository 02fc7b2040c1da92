#include "refine/file/json_table.h"

#include "refine/file/cell.h"
#include "refine/file/words.h"
#include "refine/scan.h"

#include <inttypes.h>

#define SHARED_BYTES_MAX (4 * KIB)
/* Names are read anew for each row, so a long one would cost out of all proportion. */
#define NAME_BYTES_MAX KIB
/* A key of fewer digits is a row's number or a column's name, and no time. */
#define TIME_DIGITS_MIN 8

enum form {
    FORM_NONE,
    FORM_LISTS,   /* {"time":[...],"temp":[...]} */
    FORM_COLUMNS, /* {"temp":{"0":1.5,...},...} */
    FORM_SPLIT,   /* {"columns":[...],"index":[...],"data":[[...],...]} */
    FORM_KEYED,   /* {"2026-01-31":{"temp":1.5},...} */
};

/* An array or object that is read in step with others. */
struct lane {
    struct slice key; /* in quotes */
    struct slice text;
    struct scan scan;
};

struct json_table {
    struct buffer text;
    enum form form;
    struct slice object; /* that has the form */
    struct slice names;  /* FORM_SPLIT's */
    struct buffer path, rival;
    bool has_rival;
    struct lane *lanes;
    size_t lane_count, lane_capacity;
    struct buffer shared; /* members for every row, each with a comma after it */

    struct buffer record;
    const char *counted; /* up to where `line` is */
    uint64_t line, rows;
};

static struct scan enter(struct slice container)
{
    struct scan scan = scan_begin(container);
    scan_value(&scan, &(struct token){0});
    return scan;
}

/* Of an array, the key is empty. */
static bool step(struct scan *scan, struct token *key, struct token *value)
{
    *key = (struct token){.kind = TOKEN_STRING, .raw = SLICE("\"\"")};
    return *scan->start == '{' ? scan_whole_member(scan, key, value) : scan_whole_item(scan, value);
}

static bool first_of(struct slice container, struct token *key, struct token *value)
{
    struct scan scan = enter(container);
    return step(&scan, key, value);
}

/* The first value of that kind under one of `keys`, or nothing. */
static struct slice member(struct slice object, const char *keys, enum token_kind kind)
{
    struct scan scan = enter(object);
    for (struct token key, value; step(&scan, &key, &value);)
        if (value.kind == kind && cell_is_one_of(token_unquoted(&key), keys))
            return value.raw;
    return SLICE("");
}

static struct slice rows_of(struct slice object)
{
    struct slice rows = member(object, "data rows values", TOKEN_ARRAY);
    struct token key;
    struct token row;
    return rows.length > 0 && first_of(rows, &key, &row) && row.kind == TOKEN_ARRAY ? rows
                                                                                    : SLICE("");
}

static bool has_time_key(struct slice object)
{
    struct scan scan = enter(object);
    for (struct token key, value; step(&scan, &key, &value);)
        if (words_like_time(token_unquoted(&key)) >= LIKENESS_FAIR)
            return true;
    return false;
}

static enum form find_form(struct slice object)
{
    size_t members = 0;
    size_t lists = 0;
    size_t columns = 0;
    size_t records = 0;
    enum likeness list_time = LIKENESS_NONE;
    enum likeness own_time = LIKENESS_NONE;
    struct scan scan = enter(object);
    if (member(object, "columns", TOKEN_ARRAY).length > 0 && rows_of(object).length > 0)
        return FORM_SPLIT;
    for (struct token key, value; step(&scan, &key, &value); members++) {
        struct slice name = token_unquoted(&key);
        struct token label;
        struct token first;
        if (value.kind < TOKEN_ARRAY) {
            own_time = MAX(own_time, words_like_time(name));
        } else if (value.kind == TOKEN_ARRAY) {
            bool is_list = first_of(value.raw, &label, &first) && first.kind < TOKEN_ARRAY;
            lists += is_list;
            list_time = is_list ? MAX(list_time, words_like_time(name)) : list_time;
        } else if (first_of(value.raw, &label, &first)) {
            bool is_time = cell_starts_with_digit(name) && name.length >= TIME_DIGITS_MIN;
            bool is_column = !is_time && cell_starts_with_digit(token_unquoted(&label));
            columns += is_column;
            records += (cell_starts_with_digit(name) && !is_column) ||
                       (first.kind < TOKEN_ARRAY && has_time_key(value.raw));
        }
    }
    if (lists > 1 && list_time > own_time)
        return FORM_LISTS;
    if (members > 0 && columns == members)
        return FORM_COLUMNS;
    return members > 0 && records == members ? FORM_KEYED : FORM_NONE;
}

/* The scanner has bounded the depth. */
static void search(struct json_table *table, struct slice container, struct buffer *path,
                   const char *wanted)
{
    size_t length = path->length;
    enum form form = container.data[0] == '{' ? find_form(container) : FORM_NONE;
    /* Deeper down, the last two forms are as likely a part of one reading. */
    if (form != FORM_NONE && (wanted ? slice_is(buffer_slice(path), wanted)
                                     : length == 0 || form == FORM_LISTS || form == FORM_SPLIT)) {
        table->has_rival = table->form != FORM_NONE;
        buffer_append_slice(table->has_rival ? &table->rival : &table->path, buffer_slice(path));
        table->form = form;
        table->object = container;
        return;
    }
    struct scan scan = enter(container);
    struct token key;
    struct token value;
    for (size_t place = 0; !table->has_rival && step(&scan, &key, &value); place++) {
        if (value.kind < TOKEN_ARRAY)
            continue;
        path->length = length;
        buffer_append_text(path, length > 0 ? "." : "");
        if (container.data[0] == '[')
            buffer_printf(path, "%zu", place);
        buffer_append_slice(path, token_unquoted(&key));
        search(table, value.raw, path, wanted);
    }
}

static void add_lane(struct json_table *table, struct slice key, struct slice text)
{
    struct lane lane = {key, text, enter(text)};
    ARRAY_PUSH(table->lanes, table->lane_count, table->lane_capacity, lane);
}

static void find_lanes(struct json_table *table)
{
    struct slice object = table->object;
    if (table->form == FORM_KEYED) {
        add_lane(table, SLICE("\"\""), object);
    } else if (table->form == FORM_SPLIT) {
        struct slice index = member(object, "index", TOKEN_ARRAY);
        table->names = member(object, "columns", TOKEN_ARRAY);
        if (index.length > 0)
            add_lane(table, SLICE("\"\""), index);
        add_lane(table, SLICE("\"data\""), rows_of(object));
    } else {
        /* One more than a sheet takes is enough to have it refused. */
        struct scan scan = enter(object);
        for (struct token key, value;
             table->lane_count <= SHEET_COLUMNS_MAX && step(&scan, &key, &value);)
            if (value.kind == (table->form == FORM_LISTS ? TOKEN_ARRAY : TOKEN_OBJECT))
                add_lane(table, key.raw, value.raw);
    }
}

static bool has_long_name(const struct json_table *table)
{
    for (size_t i = 0; i < table->lane_count; i++)
        if (table->lanes[i].key.length > NAME_BYTES_MAX)
            return true;
    if (table->form != FORM_SPLIT)
        return false;
    struct scan names = enter(table->names);
    const char *last = names.at;
    for (struct token name; scan_whole_item(&names, &name); last = names.at)
        if ((size_t)(names.at - last) > NAME_BYTES_MAX)
            return true;
    return (size_t)(names.end - last) > NAME_BYTES_MAX;
}

/* What names a device, and InfluxDB's tags. */
static void share(struct json_table *table, struct slice object)
{
    struct scan scan = enter(object);
    for (struct token key, value; step(&scan, &key, &value);) {
        struct slice name = token_unquoted(&key);
        bool is_wanted = value.kind == TOKEN_OBJECT
                             ? table->form == FORM_SPLIT && slice_is(name, "tags")
                             : value.kind < TOKEN_ARRAY && words_like_device(name) >= LIKENESS_FAIR;
        if (is_wanted && table->shared.length + name.length + value.raw.length < SHARED_BYTES_MAX)
            buffer_printf(&table->shared, "%.*s:%.*s,", SLICE_ARGS(key.raw), SLICE_ARGS(value.raw));
    }
}

/* Returns 1 with the file's object, or 0 if it is too large or not quite JSON. */
static int load(struct json_table *table, struct inlet *source, struct slice *root,
                struct error *err)
{
    if (inlet_rewind(source, err) < 0)
        return -1;
    for (struct slice text = SLICE(" "); text.length > 0; inlet_advance(source, text.length)) {
        if (inlet_peek(source, &text, err) < 0)
            return -1;
        if (table->text.length + text.length > JSON_TABLE_BYTES_MAX)
            return 0;
        buffer_append_slice(&table->text, text);
    }
    struct scan scan = scan_begin(buffer_slice(&table->text));
    struct token token;
    if (!scan_whole(&scan, &token) || token.kind != TOKEN_OBJECT)
        return 0;
    *root = token.raw;
    return 1;
}

static int study(struct json_table *table, struct sheet *sheet, const char *wanted,
                 struct error *err)
{
    struct slice root;
    int result = load(table, sheet->source, &root, err);
    if (result <= 0)
        return result;
    struct buffer path = {0};
    search(table, root, &path, wanted);
    buffer_free(&path);
    if (table->has_rival)
        return error_set(
            err, ERROR_INVALID, "\"%.*s\" and \"%.*s\" both hold tables: choose one with --records",
            CELL_SHOWN(buffer_slice(&table->path)), CELL_SHOWN(buffer_slice(&table->rival)));
    if (table->form == FORM_NONE)
        return 0;
    find_lanes(table);
    if (has_long_name(table))
        return error_set(err, ERROR_TOO_LARGE, "a column's name has more than %zu bytes",
                         NAME_BYTES_MAX);
    share(table, table->object);
    if (table->path.length > 0) {
        share(table, root);
        buffer_printf(&sheet->format, ", only the table under \"%.*s\"",
                      CELL_SHOWN(buffer_slice(&table->path)));
    }
    sheet_set_offset(sheet, member(root, SHEET_OFFSET_NAME, TOKEN_NUMBER));
    json_table_rewind(table);
    return 1;
}

int json_table_open(struct sheet *sheet, const char *path, struct json_table **table,
                    struct error *err)
{
    struct json_table *opened = memory_new(1, sizeof *opened);
    int result = study(opened, sheet, path, err);
    if (result > 0)
        *table = opened;
    else
        json_table_close(opened);
    return result;
}

void json_table_close(struct json_table *table)
{
    if (!table)
        return;
    buffer_free(&table->text);
    buffer_free(&table->path);
    buffer_free(&table->rival);
    buffer_free(&table->shared);
    buffer_free(&table->record);
    free(table->lanes);
    free(table);
}

void json_table_rewind(struct json_table *table)
{
    for (size_t i = 0; i < table->lane_count; i++)
        table->lanes[i].scan = enter(table->lanes[i].text);
    table->counted = table->text.data;
    table->line = 1;
    table->rows = 0;
}

static void put(struct json_table *table, struct slice key, struct slice value)
{
    buffer_append_slice(&table->record, key);
    buffer_append_byte(&table->record, ':');
    buffer_append_slice(&table->record, value);
    buffer_append_byte(&table->record, ',');
}

/* A name is a text, a number, or an object that has one. False if the cells are not as many. */
static bool put_cells(struct json_table *table, const struct token *row)
{
    if (row->kind != TOKEN_ARRAY)
        return false;
    struct scan names = enter(table->names);
    struct scan cells = enter(row->raw);
    struct token cell;
    for (struct token name; scan_whole_item(&names, &name);) {
        if (!scan_whole_item(&cells, &cell))
            return false;
        struct slice key =
            name.kind == TOKEN_OBJECT ? member(name.raw, "name", TOKEN_STRING) : name.raw;
        if (name.kind == TOKEN_NUMBER)
            buffer_printf(&table->record, "\"%.*s\":%.*s,", SLICE_ARGS(key), SLICE_ARGS(cell.raw));
        else
            put(table, slice_starts_with(key, SLICE("\"")) ? key : SLICE("\"\""), cell.raw);
    }
    return !scan_whole_item(&cells, &cell);
}

/* False if the value does not belong in the row. */
static bool put_lane(struct json_table *table, const struct lane *lane, const struct token *value)
{
    if (table->form == FORM_SPLIT && lane == &table->lanes[table->lane_count - 1])
        return put_cells(table, value);
    if (table->form != FORM_KEYED) {
        put(table, lane->key, value->raw);
        return true;
    }
    struct scan members = enter(value->raw);
    for (struct token key, own; step(&members, &key, &own);)
        put(table, key.raw, own.raw);
    return true;
}

int json_table_next(struct json_table *table, struct slice *record, struct error *err)
{
    struct token label;
    struct token value;
    bool has_row = step(&table->lanes[0].scan, &label, &value);
    table->rows++;
    table->record.length = 0;
    buffer_append_byte(&table->record, '{');
    if (has_row) {
        table->line += source_count_lines(slice_between(table->counted, value.raw.data));
        table->counted = value.raw.data;
    }
    if (has_row && table->lanes[0].text.data[0] == '{')
        put(table, SLICE("\"\""), label.raw);
    for (struct lane *lane = table->lanes; lane < table->lanes + table->lane_count; lane++) {
        struct token key = label;
        bool is_in_step = lane == table->lanes || step(&lane->scan, &key, &value) == has_row;
        if (!is_in_step ||
            (has_row && !(slice_equal(key.raw, label.raw) && put_lane(table, lane, &value))))
            return error_set(err, ERROR_INVALID,
                             "record %" PRIu64 ": %.*s does not line up with the rest of the table",
                             table->rows, CELL_SHOWN(lane->key));
    }
    if (!has_row)
        return 0;
    buffer_append_slice(&table->record, buffer_slice(&table->shared));
    table->record.length -= table->record.length > 1; /* the last comma */
    buffer_append_byte(&table->record, '}');
    *record = buffer_slice(&table->record);
    return 1;
}

uint64_t json_table_line(const struct json_table *table)
{
    return table->line;
}

double json_table_progress(const struct json_table *table)
{
    const struct lane *lane = &table->lanes[0];
    return (double)(lane->scan.at - lane->text.data) / (double)lane->text.length;
}
