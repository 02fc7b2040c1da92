#include "refine/file/census.h"

#include "base/timestamp.h"
#include "refine/file/cell.h"

#include <inttypes.h>
#include <xxhash.h>

#define VALUES_MAX 50000
/* Dates in the other order are slips if they are fewer than one in this many. */
#define SLIP_SHARE 20

void census_free(struct census *census)
{
    for (size_t i = 0; i < census->column_count; i++)
        partition_free(&census->columns[i].partition);
    free(census->columns);
}

static void keep_example(struct census_example *example, const struct timing *timing,
                         const struct sheet_row *row)
{
    char text[TIMING_TEXT_SIZE];
    if (example->line)
        return;
    example->line = row->line;
    struct slice shown =
        row->kind == SHEET_ROW_BROKEN ? slice_of(row->problem) : timing_text(timing, row, text);
    snprintf(example->text, sizeof example->text, "%.*s", SLICE_ARGS(shown));
}

/* Sets *moment by the favourite order, or else by the first that can. */
static bool read_in_each_order(struct census *census, const struct timing *timing,
                               const struct sheet_row *row, struct moment *moment)
{
    struct moment moments[DATE_ORDERS];
    bool reads[DATE_ORDERS];
    bool may_differ = timing->order == DATE_ORDERS && timing_depends_on_order(timing, row);
    enum date_order best = DATE_ORDERS;
    for (enum date_order order = 0; order < DATE_ORDERS; order++) {
        if (order == 0 || may_differ) {
            reads[order] = timing_read(
                timing, row, timing->order == DATE_ORDERS ? order : timing->order, &moments[order]);
        } else {
            reads[order] = reads[0];
            moments[order] = moments[0];
        }
        if (!reads[order])
            continue;
        course_add(&census->orders[order].course, moments[order].time, 0);
        if (best == DATE_ORDERS || order == census->favourite)
            best = order;
    }
    for (enum date_order order = 0; may_differ && order < DATE_ORDERS; order++) {
        enum date_order a = (order + 1) % DATE_ORDERS;
        enum date_order b = (order + 2) % DATE_ORDERS;
        if (reads[a] && reads[b] && moments[a].time != moments[b].time)
            keep_example(&census->ambiguous[order], timing, row);
        if (order != DATE_YEAR_FIRST && reads[order] && !reads[!order] &&
            !census->orders[order].alone++)
            keep_example(&census->orders[order].first_alone, timing, row);
    }
    if (best != DATE_ORDERS)
        *moment = moments[best];
    return best != DATE_ORDERS;
}

static void widen(struct census *census, const struct sheet *sheet)
{
    while (census->column_count < sheet->column_count) {
        struct census_column column = {
            .may_be_code = words_like_code(sheet_heading(sheet, census->column_count))};
        ARRAY_PUSH(census->columns, census->column_count, census->capacity, column);
    }
}

static void add_row(struct census *census, const struct timing *timing, const struct sheet_row *row,
                    const char *missing)
{
    struct moment moment = {.has_zone = true};
    if (timing->count > 0 && !read_in_each_order(census, timing, row, &moment)) {
        keep_example(&census->untimed, timing, row);
        return;
    }
    uint64_t hash = XXH3_64bits(row->raw.data, row->raw.length);
    census->rows++;
    census->zoneless += !moment.has_zone;
    census->last_line = row->line;
    course_add(&census->course, moment.time, hash);
    for (size_t i = 0; i < row->count; i++) {
        struct census_column *column = &census->columns[i];
        if (row->cells[i].text.length == 0 || timing_uses(timing, i))
            continue;
        tally_add(&column->tally, row->cells[i], row->line, missing);
        if (column->may_be_code || column->tally.numbers * 2 < column->tally.present)
            partition_add(&column->partition, row->cells[i].text, moment.time, hash,
                          &census->value_budget);
    }
}

/* An example of --time-format for a date such as the one in hand. */
static void suggest_format(const char *text, enum date_order order, char format[64])
{
    static const char *const clocks[] = {"",          " %H:%M",       " %H:%M:%S",
                                         " %I:%M %p", " %I:%M:%S %p", "T%H:%M:%S"};
    char mark = text[strspn(text, "0123456789")];
    for (size_t i = 2 * COUNT_OF(clocks); i-- > 0;) {
        struct moment moment;
        snprintf(format, 64, "%%%c%c%%%c%c%%%c%s", "dm"[order], mark, "md"[order], mark,
                 "Yy"[i % 2], clocks[i / 2]);
        if (mark && strchr("./-", mark) &&
            time_format_parse(format, slice_of(text), &moment.time, &moment.has_zone))
            return;
    }
    snprintf(format, 64, "%%%c/%%%c/%%Y %%H:%%M", "dm"[order], "md"[order]);
}

static int refuse_order(const struct census_example *example, bool is_about_year, struct error *err)
{
    char format[64];
    suggest_format(example->text, DATE_DAY_FIRST, format);
    return error_set(err, ERROR_INVALID,
                     "line %" PRIu64 ": the date in \"%s\" is ambiguous, and no row shows whether "
                     "%s comes first: give --date-order %s, or a --time-format such as \"%s\"",
                     example->line, example->text,
                     is_about_year ? "the year" : "the day or the month",
                     is_about_year ? "dmy, mdy or ymd" : "dmy or mdy", format);
}

static int count_years(const struct course *course)
{
    return date_of_time(course->latest).year - date_of_time(course->earliest).year;
}

/* Two digits of a year seldom come first, and never before a dot. A reading that way is dropped if
 * it lies in the future, or spreads over more years. */
static bool may_be_year_first(const struct census *census, enum date_order rival)
{
    const struct course *year = &census->orders[DATE_YEAR_FIRST].course;
    const struct course *other = &census->orders[rival].course;
    const char *example = census->ambiguous[!rival].text;
    return year->rows == other->rows && census->ambiguous[!rival].line &&
           example[strspn(example, "0123456789")] != '.' && year->latest <= clock_now() + DAY &&
           count_years(year) <= count_years(other);
}

/* In the heading of the dates, or under it in the row of units. */
static enum date_order find_stated_order(const struct sheet *sheet, const struct timing *timing)
{
    size_t column = timing_column(timing, ROLE_MOMENT);
    if (column == SHEET_NO_COLUMN)
        return DATE_ORDERS;
    const char *unit = sheet->columns[column].unit;
    return MIN(words_date_order(sheet_heading(sheet, column)),
               words_date_order(slice_of(unit ? unit : "")));
}

static int settle_order(const struct census *census, enum date_order stated, struct timing *timing,
                        struct error *err)
{
    const struct census_order *orders = census->orders;
    uint64_t day = orders[DATE_DAY_FIRST].course.rows;
    uint64_t month = orders[DATE_MONTH_FIRST].course.rows;
    if (stated != DATE_ORDERS && orders[stated].course.rows == census->rows) {
        timing->order = stated;
        return 0;
    }
    timing->order = day >= month ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    const struct census_order *best = &orders[timing->order];
    const struct census_order *other = &orders[!timing->order];
    if (orders[DATE_YEAR_FIRST].course.rows > best->course.rows && !(other->alone && best->alone)) {
        timing->order = DATE_YEAR_FIRST;
        return 0;
    }
    if (other->alone > 0 && other->alone * SLIP_SHARE >= best->alone)
        return error_set(err, ERROR_INVALID,
                         "the dates are in two orders: \"%s\" on line %" PRIu64 ", but \"%s\" on "
                         "line %" PRIu64 ": mend them, or say which to take with --date-order or "
                         "--time-format",
                         best->first_alone.text, best->first_alone.line, other->first_alone.text,
                         other->first_alone.line);
    if (day == month && census->ambiguous[DATE_YEAR_FIRST].line)
        return refuse_order(&census->ambiguous[DATE_YEAR_FIRST], false, err);
    return may_be_year_first(census, timing->order)
               ? refuse_order(&census->ambiguous[!timing->order], true, err)
               : 0;
}

static int explain_no_rows(const struct census *census, const struct sheet *sheet,
                           const struct timing *timing, struct error *err)
{
    const struct census_example *example = &census->untimed;
    if (census->broken.line && (!example->line || census->broken.line < example->line))
        return error_set(err, ERROR_INVALID, "no row can be read as %.*s: line %" PRIu64 ": %s%s",
                         SLICE_ARGS(buffer_slice(&sheet->format)), census->broken.line,
                         census->broken.text,
                         sheet->separator ? " (see --separator, --header and --columns)" : "");
    if (!example->line)
        return error_set(err, ERROR_NOT_FOUND, "it has no rows of data");
    return error_set(err, ERROR_INVALID,
                     "line %" PRIu64 ": \"%s\" in the column \"%.*s\" %s, nor does any other row "
                     "have a time: say how it is written with --time-format, or where it is with "
                     "--time-column",
                     example->line, example->text,
                     CELL_SHOWN(sheet_heading(sheet, timing->columns[0])),
                     timing->format ? "does not match the format" : "is not a time with a date");
}

static enum date_order find_leader(const struct census *census)
{
    enum date_order leader = census->favourite;
    for (enum date_order order = 0; order < DATE_ORDERS; order++)
        if (census->orders[order].course.rows > census->orders[leader].course.rows)
            leader = order;
    return leader;
}

/* Returns 0 at the end, or -1; or, if it `may_stop`, 1 as soon as the favourite is overtaken. */
static int count_rows(struct census *census, struct sheet *sheet, const struct timing *timing,
                      const struct import_options *options, bool may_stop, struct error *err)
{
    struct sheet_row row;
    census->value_budget = VALUES_MAX;
    int result = sheet->operations->rewind(sheet, err) < 0 ? -1 : 1;
    while (result > 0 && (result = sheet_next(sheet, options, &row, err)) > 0) {
        widen(census, sheet);
        if (row.kind == SHEET_ROW_CELLS)
            add_row(census, timing, &row, options->given[IMPORT_MISSING]);
        else if (row.kind == SHEET_ROW_BROKEN)
            keep_example(&census->broken, timing, &row);
        if (may_stop && find_leader(census) != census->favourite)
            break;
    }
    return result;
}

int census_take(struct census *census, struct sheet *sheet, struct timing *timing,
                const struct import_options *options, struct error *err)
{
    enum date_order stated = find_stated_order(sheet, timing);
    census->favourite = stated == DATE_ORDERS ? DATE_DAY_FIRST : stated;
    int result = count_rows(census, sheet, timing, options, true, err);
    /* Rows that were timed in the wrong order would hide how the devices' series run. */
    if (result > 0) {
        enum date_order leader = find_leader(census);
        census_free(census);
        *census = (struct census){.favourite = leader};
        result = count_rows(census, sheet, timing, options, false, err);
    }
    if (result < 0)
        return -1;
    if (census->rows == 0)
        return explain_no_rows(census, sheet, timing, err);
    return timing->order == DATE_ORDERS ? settle_order(census, stated, timing, err) : 0;
}

/* Zero if it is no candidate. The better its name, the less its values have to show. */
static int rank_device(const struct census *census, size_t index, struct slice heading)
{
    const struct census_column *column = &census->columns[index];
    const struct tally *tally = &column->tally;
    enum likeness likeness = words_like_device(heading);
    size_t count = map_count(&column->partition.courses);
    bool explains = partition_explains(&column->partition, &census->course);
    if (tally->present * (likeness == LIKENESS_PLAIN ? 4 : 2) <= census->rows ||
        tally->lists + tally->bools > 0)
        return 0;
    /* "meter" and "sensor" may well be what was measured. */
    bool is_quantity = tally->numbers * 2 > tally->present && !words_name_identifier(heading);
    bool is_fixed = count == 1 && census->rows > 1;
    bool holds = explains;
    if (likeness == LIKENESS_PLAIN)
        holds = true;
    else if (likeness == LIKENESS_FAIR)
        holds |= !is_quantity || (is_fixed && tally->fractions == 0 &&
                                  !words_include(heading, "meter sensor probe zähler"));
    else if (likeness == LIKENESS_SLIGHT)
        holds |= is_fixed && cell_is_one_of(heading, "id mac serial host");
    return holds ? 1 + 2 * (int)likeness + 8 * (explains && likeness != LIKENESS_NONE) +
                       words_name_identifier(heading) * !words_include(heading, "name")
                 : 0;
}

size_t census_guess_device(const struct census *census, const struct sheet *sheet,
                           const struct timing *timing)
{
    size_t best = SHEET_NO_COLUMN;
    int best_rank = 0;
    for (size_t i = 0; i < census->column_count; i++) {
        int rank = timing_uses(timing, i) ? 0 : rank_device(census, i, sheet_heading(sheet, i));
        best = rank > best_rank ? i : best;
        best_rank = MAX(rank, best_rank);
    }
    return best;
}

int census_find_decimal(const struct census *census, const struct sheet *sheet, size_t column,
                        char *decimal, struct error *err)
{
    const struct tally *tally = &census->columns[column].tally;
    uint64_t points = tally->by_point;
    uint64_t commas = tally->by_comma;
    for (size_t i = 0; tally->by_point + tally->by_comma == 0 && i < census->column_count; i++) {
        const struct tally *other = &census->columns[i].tally;
        bool has_numbers = tally_type(other, sheet_heading(sheet, i)) == COLUMN_FLOAT;
        points += has_numbers ? other->by_point : 0;
        commas += has_numbers ? other->by_comma : 0;
    }
    *decimal = commas > points ? ',' : '.';
    /* With no sign of the other habit, 1.234 is what it seems. Semicolons are such a sign. */
    bool is_plain = commas == 0 && !tally->has_ambiguous_comma && sheet->separator != ';';
    if (!*tally->ambiguous || is_plain || MIN(points, commas) * SLIP_SHARE < MAX(points, commas))
        return 0;
    /* Beside 987, what is meant by 1,234 is a little more, and not a thousandth. */
    if (tally->has_hundreds && tally->has_ambiguous_units &&
        tally->by_point + tally->by_comma == 0) {
        *decimal = tally->has_ambiguous_comma ? '.' : ',';
        return 0;
    }
    return error_set(err, ERROR_INVALID,
                     "line %" PRIu64 ": \"%s\" in the column \"%.*s\" is ambiguous, for its mark "
                     "may be a decimal one or part thousands: give --decimal point or --decimal "
                     "comma",
                     tally->ambiguous_line, tally->ambiguous,
                     CELL_SHOWN(sheet_heading(sheet, column)));
}
