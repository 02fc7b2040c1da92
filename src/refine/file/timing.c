#include "refine/file/timing.h"

#include "base/time_parts.h"
#include "refine/file/cell.h"

#include <math.h>

#define EPOCH_MIN (INT64_C(315532800) * SECOND)  /* 1980 */
#define EPOCH_MAX (INT64_C(4102444800) * SECOND) /* 2100 */
/* Spreadsheets count days from 30 December 1899. */
#define SERIAL_OF_1970 25569

size_t timing_column(const struct timing *timing, enum time_role role)
{
    for (size_t i = 0; i < timing->count; i++)
        if (timing->roles[i] == role)
            return timing->columns[i];
    return SHEET_NO_COLUMN;
}

bool timing_uses(const struct timing *timing, size_t column)
{
    for (size_t i = 0; i < timing->count; i++)
        if (timing->columns[i] == column)
            return true;
    return false;
}

static struct slice cell_in(const struct timing *timing, const struct sheet_row *row,
                            enum time_role role)
{
    return sheet_cell(row, timing_column(timing, role)).text;
}

static bool has(const struct timing *timing, enum time_role role)
{
    return timing_column(timing, role) != SHEET_NO_COLUMN;
}

struct slice timing_text(const struct timing *timing, const struct sheet_row *row,
                         char text[TIMING_TEXT_SIZE])
{
    struct slice rest = {text, 0};
    for (size_t i = 0; i < timing->count; i++) {
        struct slice cell = text_shorten(sheet_cell(row, timing->columns[i]).text,
                                         TIMING_TEXT_SIZE - rest.length - 1);
        memcpy(text + rest.length, cell.data, cell.length);
        rest.length += cell.length;
        if (rest.length + 1 < TIMING_TEXT_SIZE)
            text[rest.length++] = ' ';
    }
    return slice_trim(rest);
}

bool timing_depends_on_order(const struct timing *timing, const struct sheet_row *row)
{
    struct slice date = cell_in(timing, row, ROLE_MOMENT);
    int year = 0;
    return !timing->format && !timing->unit && date.length > 0 &&
           time_take_number(&date, 4, &year) < 4;
}

static bool read_plain_number(struct slice text, struct cell_number *number, long double *value)
{
    if (!cell_read_any_number(text, number) || number->unit.length > 0)
        return false;
    *value = strtold(number->json, NULL);
    return true;
}

/* A spreadsheet rounds its fraction of a day, so the nearest whole minute or second within that
 * rounding is what was meant. */
static int64_t round_days(long double days, int decimals)
{
    long double exact = days * DAY;
    long double slack = MAX(powl(10, -decimals) * DAY / 2, MILLISECOND);
    static const int64_t steps[] = {MINUTE, SECOND};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t rounded = llroundl(exact / steps[i]) * steps[i];
        if (fabsl(exact - rounded) <= slack)
            return rounded;
    }
    return llroundl(exact / MILLISECOND) * MILLISECOND;
}

bool timing_read_number(struct slice text, int64_t unit, int decimals, int64_t *time)
{
    struct cell_number number;
    long double value = 0;
    if (!read_plain_number(text, &number, &value))
        return false;
    bool is_guess = unit == 0;
    if (is_guess)
        unit = value < 1e11   ? SECOND
               : value < 1e14 ? MILLISECOND
               : value < 1e17 ? 1
                              : IMPORT_NANOSECOND;
    long double exact = unit == IMPORT_NANOSECOND ? floorl(value / 1000)
                        : unit == DAY             ? (value - SERIAL_OF_1970) * DAY
                                                  : value * unit;
    if (exact < (is_guess ? EPOCH_MIN : TIMESTAMP_MIN) ||
        exact > (is_guess ? EPOCH_MAX : TIMESTAMP_MAX))
        return false;
    *time = unit == DAY ? round_days(value - SERIAL_OF_1970, MAX(number.decimals, decimals))
                        : llroundl(exact);
    return true;
}

static bool read_moment(const struct timing *timing, struct slice text, enum date_order order,
                        struct moment *moment)
{
    if (timing->format)
        return time_format_parse(timing->format, text, &moment->time, &moment->has_zone);
    if (!timing->unit && cell_read_time(text, order, &moment->time, &moment->has_zone))
        return true;
    moment->has_zone = timing->unit != DAY;
    return (timing->unit || timing->is_epoch) &&
           timing_read_number(text, timing->unit, timing->decimals, &moment->time);
}

/* pandas writes 2013.0 in a column that has a gap. */
static bool read_whole(struct slice text, int largest, int *whole)
{
    struct cell_number number;
    long double value = 0;
    if (!read_plain_number(text, &number, &value) || value < 0 || value > largest)
        return false;
    *whole = (int)value;
    return *whole == value;
}

static bool read_date_parts(const struct timing *timing, const struct sheet_row *row,
                            struct moment *moment)
{
    struct time_parts parts = {.date = {.month = 1, .day = 1}};
    struct date *date = &parts.date;
    struct slice month = cell_in(timing, row, ROLE_MONTH);
    int day_of_year = 1;
    if (!read_whole(cell_in(timing, row, ROLE_YEAR), 9999, &date->year))
        return false;
    date->year = date->year < 100 ? time_widen_year(date->year) : date->year;
    if (has(timing, ROLE_MONTH) && !read_whole(month, 12, &date->month) &&
        !time_take_month(&month, &date->month))
        return false;
    if (has(timing, ROLE_DAY) && !read_whole(cell_in(timing, row, ROLE_DAY), 31, &date->day))
        return false;
    if (has(timing, ROLE_DAY_OF_YEAR) &&
        !read_whole(cell_in(timing, row, ROLE_DAY_OF_YEAR), 366, &day_of_year))
        return false;
    if (date->year < 1000 || !time_parts_join(&parts, &moment->time, &moment->has_zone))
        return false;
    moment->time += (day_of_year - 1) * DAY;
    return date_of_time(moment->time).year == date->year;
}

/* Of "09:30 - 10:00", the start. With seconds, what follows a dash is an offset. */
static struct slice start_of_period(struct slice text)
{
    const char *dash = memchr(text.data, '-', text.length);
    struct slice start = slice_trim(slice_between(text.data, dash ? dash : text.data));
    bool is_period = start.length > 0 && start.length <= strlen("09:30") &&
                     slice_contains(start, ':') &&
                     slice_contains(slice_after(text, start.length), ':');
    return is_period ? start : text;
}

/* A time of day is read as a time on the first day of 1970. */
static bool read_clock(const struct timing *timing, const struct sheet_row *row,
                       struct moment *clock)
{
    bool is_hour = has(timing, ROLE_HOUR);
    struct slice text = start_of_period(
        cell_without_first_day(cell_in(timing, row, is_hour ? ROLE_HOUR : ROLE_CLOCK)));
    struct slice meridiem = cell_in(timing, row, ROLE_MERIDIEM);
    struct cell_number number;
    long double value = 0;
    bool is_number = read_plain_number(text, &number, &value) && value >= 0 && value <= 240000;
    if (is_number && !is_hour && timing->unit == DAY && value <= 1) {
        clock->time = round_days(value, number.decimals);
        return true;
    }
    char written[TIMING_TEXT_SIZE];
    int whole = (int)value;
    if (is_number && timing->clock_digits && whole == value)
        snprintf(written, sizeof written, "1970-01-01 %0*d", timing->clock_digits, whole);
    else if (is_number && (number.is_whole || is_hour) && 4 * value == floorl(4 * value))
        snprintf(written, sizeof written, "1970-01-01 %d:%02d %.*s", whole,
                 (int)((value - whole) * 60), CELL_SHOWN(meridiem));
    else if (text.length > 0 && !(is_number && is_hour))
        snprintf(written, sizeof written, "1970-01-01 %.*s %.*s", CELL_SHOWN(text),
                 SLICE_ARGS(text_shorten(meridiem, 16)));
    else
        return false;
    return time_recognise_in_order(slice_of(written), DATE_YEAR_FIRST, &clock->time,
                                   &clock->has_zone);
}

static bool add_time_of_day(const struct timing *timing, const struct sheet_row *row,
                            struct moment *moment)
{
    struct moment clock = {0};
    struct cell_number number;
    int minute = 0;
    long double second = 0;
    if ((has(timing, ROLE_HOUR) || has(timing, ROLE_CLOCK)) && !read_clock(timing, row, &clock))
        return false;
    if (has(timing, ROLE_MINUTE) && !read_whole(cell_in(timing, row, ROLE_MINUTE), 59, &minute))
        return false;
    if (has(timing, ROLE_SECOND) &&
        !(read_plain_number(cell_in(timing, row, ROLE_SECOND), &number, &second) && second >= 0 &&
          second < 61))
        return false;
    moment->time += clock.time + minute * MINUTE + llroundl(second * SECOND);
    moment->has_zone |= clock.has_zone;
    return true;
}

static bool add_zone(struct slice text, struct moment *moment)
{
    struct time_parts parts = {0};
    if (text.length == 0 || moment->has_zone)
        return true;
    moment->has_zone = time_take_zone(&text, &parts) && text.length == 0;
    moment->time -= parts.offset;
    return moment->has_zone;
}

bool timing_read(const struct timing *timing, const struct sheet_row *row, enum date_order order,
                 struct moment *moment)
{
    char text[TIMING_TEXT_SIZE];
    *moment = (struct moment){0};
    if (timing->format_spans)
        return read_moment(timing, timing_text(timing, row, text), order, moment);
    bool has_date = has(timing, ROLE_MOMENT)
                        ? read_moment(timing, cell_in(timing, row, ROLE_MOMENT), order, moment)
                        : read_date_parts(timing, row, moment);
    return has_date && (timing->count == 1 || (add_time_of_day(timing, row, moment) &&
                                               add_zone(cell_in(timing, row, ROLE_ZONE), moment)));
}
