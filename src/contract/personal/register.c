#include "contract/personal/register.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/time_format.h"
#include "base/timestamp.h"
#include "catalog/document.h"
#include "catalog/keys.h"
#include "reading/name.h"
#include "refine/file/csv.h"
#include "refine/file/inlet.h"

#define ROWS_MAX 250000
#define CELLS_MAX 256
#define LINES_BEFORE_HEADING_MAX 20

enum sheet_column {
    SUBJECT,
    STREAM,
    DEVICE,
    FROM,
    UNTIL,
    PURPOSE,
    FIELDS,
    CONSENT,
    GIVEN,
    SHEET_COLUMNS,
};

static const char *const headings[SHEET_COLUMNS] = {"subject", "stream", "device",  "from", "until",
                                                    "purpose", "fields", "consent", "given"};

struct sheet_reader {
    const struct register_options *options;
    enum date_order order; /* DATE_ORDERS for only dates that need none */
    struct slice rest;
    uint64_t line, next_line;
    char separator;
    int places[SHEET_COLUMNS]; /* of each one's column, or -1 */
    size_t width;              /* of the heading */
    char *cells[CELLS_MAX];
    size_t cell_count; /* without the empty ones at the end */
};

static void clear_cells(struct sheet_reader *reader)
{
    while (reader->cell_count > 0)
        free(reader->cells[--reader->cell_count]);
}

/* Spreadsheets pad with no-break spaces too. */
static struct slice trim(struct slice text)
{
    const struct slice space = SLICE("\xc2\xa0");
    for (text = slice_trim(text); slice_starts_with(text, space);)
        text = slice_trim(slice_after(text, space.length));
    while (text.length >= space.length &&
           slice_equal(slice_after(text, text.length - space.length), space))
        text = slice_trim((struct slice){text.data, text.length - space.length});
    return text;
}

static int take_row(struct sheet_reader *reader, struct error *err)
{
    struct csv csv = csv_begin(reader->rest, reader->separator);
    struct buffer scratch = {0};
    bool is_too_wide = false;
    clear_cells(reader);
    for (struct csv_cell cell; csv_next_cell(&csv, &cell); scratch.length = 0) {
        struct slice text = trim(csv_cell_text(&cell, &scratch));
        is_too_wide |= reader->cell_count == CELLS_MAX && text.length > 0;
        if (reader->cell_count < CELLS_MAX)
            reader->cells[reader->cell_count++] = slice_copy(text);
    }
    buffer_free(&scratch);
    while (reader->cell_count > 0 && !*reader->cells[reader->cell_count - 1])
        free(reader->cells[--reader->cell_count]);
    reader->line = reader->next_line;
    reader->next_line += source_count_lines(slice_between(reader->rest.data, csv.rest.data));
    reader->rest = csv.rest;
    if (csv.has_open_quote)
        return error_set(err, ERROR_INVALID, "a quote is not closed");
    return is_too_wide ? error_set(err, ERROR_INVALID, "it has over %d cells", CELLS_MAX) : 0;
}

static int find_column(const char *heading)
{
    char *name = name_from_data(slice_of(heading));
    int column = SHEET_COLUMNS - 1;
    while (column >= 0 && strcmp(name, headings[column]) != 0)
        column--;
    free(name);
    return column;
}

static bool is_heading(const struct sheet_reader *reader)
{
    for (size_t i = 0; reader->cell_count > 1 && i < reader->cell_count; i++)
        if (find_column(reader->cells[i]) == SUBJECT)
            return true;
    return false;
}

/* The heading of a column whose absence shares more than it might, or NULL. */
static const char *find_missing_limit(const struct sheet_reader *reader)
{
    if (reader->places[DEVICE] >= 0 && (reader->places[FROM] < 0 || reader->places[UNTIL] < 0))
        return headings[reader->places[FROM] < 0 ? FROM : UNTIL];
    return reader->places[PURPOSE] >= 0 && reader->places[CONSENT] < 0 ? headings[CONSENT] : NULL;
}

/* An unknown column is passed over, unless it could be "moved out" or "opted in". */
static int read_heading(struct sheet_reader *reader, struct error *err)
{
    const char *unknown = NULL;
    for (enum sheet_column column = 0; column < SHEET_COLUMNS; column++)
        reader->places[column] = -1;
    reader->width = reader->cell_count;
    for (size_t i = 0; i < reader->cell_count; i++) {
        int column = find_column(reader->cells[i]);
        if (column >= 0 && reader->places[column] >= 0)
            return error_set(err, ERROR_INVALID, "there are two columns \"%s\"", headings[column]);
        if (column >= 0)
            reader->places[column] = (int)i;
        else if (!unknown && *reader->cells[i])
            unknown = reader->cells[i];
    }
    const char *missing = find_missing_limit(reader);
    if (unknown && missing)
        return error_set(
            err, ERROR_INVALID,
            "there is an unknown column \"%.100s\", and none called \"%s\": rename it if "
            "it is that, and otherwise add one",
            unknown, missing);
    if (reader->places[DEVICE] < 0 && reader->places[PURPOSE] < 0)
        return error_set(err, ERROR_INVALID, "it needs a column \"device\" or \"purpose\"");
    return 0;
}

/* It may stand below a title. */
static int find_heading(struct sheet_reader *reader, struct error *err)
{
    for (int skipped = 0; skipped < LINES_BEFORE_HEADING_MAX && reader->rest.length > 0;
         skipped++) {
        struct slice start = reader->rest;
        uint64_t line = reader->next_line;
        for (const char *separator = ",;\t|"; *separator; separator++) {
            reader->separator = *separator;
            reader->rest = start;
            reader->next_line = line;
            if (take_row(reader, err) == 0 && is_heading(reader))
                return read_heading(reader, err);
        }
    }
    reader->line = 1;
    return error_set(err, ERROR_INVALID,
                     "there is no row of headings, such as subject,stream,device,from,until");
}

/* NULL if it is empty. */
static const char *cell_of(const struct sheet_reader *reader, enum sheet_column column)
{
    int place = reader->places[column];
    bool is_there = place >= 0 && (size_t)place < reader->cell_count && *reader->cells[place];
    return is_there ? reader->cells[place] : NULL;
}

static bool parse_time(const struct sheet_reader *reader, struct slice text, int64_t *time,
                       bool *has_zone)
{
    const char *format = reader->options->time_format;
    if (format)
        return time_format_parse(format, text, time, has_zone) ||
               timestamp_parse(text, time, has_zone);
    return reader->order == DATE_ORDERS
               ? time_recognise(text, time, has_zone)
               : time_recognise_in_order(text, reader->order, time, has_zone);
}

/* Returns 1 with a time, 0 for an empty cell, or -1. */
static int read_time(const struct sheet_reader *reader, enum sheet_column column, int64_t *time,
                     struct error *err)
{
    const char *text = cell_of(reader, column);
    bool has_zone = false;
    if (!text)
        return 0;
    if (!parse_time(reader, slice_of(text), time, &has_zone))
        return error_set(err, ERROR_INVALID,
                         "%s: \"%.100s\" is no time, or could be two: write it like 2027-01-31, or "
                         "give a time-format such as %s",
                         headings[column], text, strchr(text, '.') ? "%d.%m.%Y" : "%d/%m/%Y");
    if (!has_zone && reader->options->zone)
        *time = zone_to_utc(reader->options->zone, *time);
    return 1;
}

static int read_tenancy(const struct sheet_reader *reader, json_t *row, struct error *err)
{
    const char *stream = cell_of(reader, STREAM);
    const char *device = cell_of(reader, DEVICE);
    if (!device && !cell_of(reader, FROM) && !cell_of(reader, UNTIL))
        return 0;
    if (!stream || !device)
        return error_set(err, ERROR_INVALID, "a tenancy needs a %s", stream ? "device" : "stream");
    json_t *tenancy = json_pack("{ssss}", "stream", stream, "device", device);
    json_object_set_new(row, "tenancy", tenancy);
    for (enum sheet_column column = FROM; column <= UNTIL; column++) {
        int64_t time = 0;
        int found = read_time(reader, column, &time, err);
        if (found < 0)
            return -1;
        if (found)
            json_object_set_new(tenancy, headings[column], keys_from_time(time));
    }
    return 0;
}

static json_t *split_fields(const char *text)
{
    static const char separators[] = " ,;|\t\r\n";
    json_t *fields = json_array();
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        json_array_append_new(fields, json_stringn(text, length));
        text += length;
    }
    return fields;
}

static int read_yes_or_no(const char *text, bool *is_yes, struct error *err)
{
    static const char *const words[] = {"no", "yes", "n", "y", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *is_yes = i % 2;
        if (slice_is_any_case(slice_of(text), words[i]))
            return 0;
    }
    return error_set(err, ERROR_INVALID, "consent: \"%.100s\" must be yes, no or empty", text);
}

static int read_answer(const struct sheet_reader *reader, json_t *row, struct error *err)
{
    const char *purpose = cell_of(reader, PURPOSE);
    const char *word = cell_of(reader, CONSENT);
    bool agrees = true;
    int64_t given = 0;
    if (!purpose && (word || cell_of(reader, FIELDS)))
        return error_set(err, ERROR_INVALID, "a consent needs a purpose");
    if (!purpose || (!word && reader->places[CONSENT] >= 0))
        return 0;
    int is_dated = read_time(reader, GIVEN, &given, err);
    if (is_dated < 0 || (word && read_yes_or_no(word, &agrees, err) < 0))
        return -1;
    json_object_set_new(row, "answer",
                        json_pack("{sssbsoso*}", "purpose", purpose, "agrees", agrees, "fields",
                                  split_fields(cell_of(reader, FIELDS)), "given",
                                  is_dated ? json_integer(given) : NULL));
    return 0;
}

static int read_row(const struct sheet_reader *reader, json_t *rows, struct error *err)
{
    const char *subject = cell_of(reader, SUBJECT);
    if (reader->cell_count > reader->width)
        return error_set(
            err, ERROR_INVALID,
            "it has more cells than there are headings: put a list of fields in quotes");
    if (!subject)
        return error_set(err, ERROR_INVALID, "it has no subject");
    if (document_check_name(subject, err) < 0)
        return error_prefix(err, "subject");
    if (json_array_size(rows) == ROWS_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a file has at most %d rows", ROWS_MAX);
    json_t *row = json_pack("{sIss}", "line", (json_int_t)reader->line, "subject", subject);
    json_array_append_new(rows, row);
    return read_tenancy(reader, row, err) < 0 ? -1 : read_answer(reader, row, err);
}

/* Files that were joined repeat their heading. */
static bool is_remark(const struct sheet_reader *reader)
{
    const char *subject = cell_of(reader, SUBJECT);
    return reader->cell_count == 0 || (reader->cell_count == 1 && *reader->cells[0] == '#') ||
           (subject && find_column(subject) == SUBJECT && reader->cell_count == reader->width &&
            find_column(reader->cells[reader->width - 1]) >= 0);
}

static int read_rows(struct sheet_reader *reader, json_t *rows, struct error *err)
{
    int result = find_heading(reader, err);
    while (result == 0 && reader->rest.length > 0)
        if ((result = take_row(reader, err)) == 0 && !is_remark(reader))
            result = read_row(reader, rows, err);
    clear_cells(reader);
    return result < 0 ? error_prefix(err, "line %llu", (unsigned long long)reader->line) : 0;
}

static json_t *read_in_order(struct slice text, const struct register_options *options,
                             enum date_order order, struct error *err)
{
    json_t *rows = json_array();
    if (read_rows(&(struct sheet_reader){options, order, text, .next_line = 1}, rows, err) == 0)
        return rows;
    json_decref(rows);
    return NULL;
}

/* One date such as 25/03/2024 settles how all the others are meant. */
static json_t *read_in_only_order(struct slice text, const struct register_options *options)
{
    json_t *found = NULL;
    for (enum date_order order = 0; order < DATE_ORDERS; order++) {
        json_t *rows = read_in_order(text, options, order, &(struct error){0});
        if (rows && found) {
            json_decref(rows);
            json_decref(found);
            return NULL;
        }
        found = rows ? rows : found;
    }
    return found;
}

json_t *register_read(struct slice text, const struct register_options *options, struct error *err)
{
    struct buffer decoded = {0};
    int result = encoding_to_utf8(text, &decoded, err);
    if (result == 0 && slice_contains(buffer_slice(&decoded), '\0'))
        result = error_set(err, ERROR_INVALID, "it is not text: save the sheet as CSV");
    json_t *rows =
        result < 0 ? NULL : read_in_order(buffer_slice(&decoded), options, DATE_ORDERS, err);
    if (result == 0 && !rows && !options->time_format)
        rows = read_in_only_order(buffer_slice(&decoded), options);
    buffer_free(&decoded);
    return rows;
}
