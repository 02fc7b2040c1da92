#include "base/timestamp.h"

#include <stdio.h>

/* The arithmetic uses years that begin in March, which puts the leap day last. */
enum {
    DAYS_IN_400_YEARS = 146097,
    DAYS_BEFORE_1970 = 719468,
};

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static int64_t march_first(int64_t year)
{
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

static int days_before_month(int months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

int64_t date_to_days(struct date date)
{
    return march_first(date.year - (date.month < 3)) + days_before_month((date.month + 9) % 12) +
           date.day - 1 - DAYS_BEFORE_1970;
}

struct date date_of_time(int64_t time)
{
    int64_t days = floor_divide(time, DAY) + DAYS_BEFORE_1970;
    int64_t year = floor_divide(days * 400, DAYS_IN_400_YEARS) + 1;
    while (march_first(year) > days)
        year--;
    int day_of_year = (int)(days - march_first(year));
    int months = (5 * day_of_year + 2) / 153;
    return (struct date){(int)year + (months >= 10), (months + 2) % 12 + 1,
                         day_of_year - days_before_month(months) + 1};
}

int date_month_length(int year, int month)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return lengths[month - 1] + (month == 2 && leap);
}

static bool starts_with_digit(struct slice text)
{
    return text.length > 0 && text.data[0] >= '0' && text.data[0] <= '9';
}

static bool take(struct slice *text, char expected)
{
    if (text->length == 0 || text->data[0] != expected)
        return false;
    *text = slice_after(*text, 1);
    return true;
}

static bool take_digits(struct slice *text, int count, int largest, int *value)
{
    for (*value = 0; count > 0; count--) {
        if (!starts_with_digit(*text))
            return false;
        *value = *value * 10 + text->data[0] - '0';
        *text = slice_after(*text, 1);
    }
    return *value <= largest;
}

static bool take_date(struct slice *text, struct date *date)
{
    return take_digits(text, 4, 9999, &date->year) && take(text, '-') &&
           take_digits(text, 2, 12, &date->month) && take(text, '-') &&
           take_digits(text, 2, 31, &date->day) && date->month >= 1 && date->day >= 1 &&
           date->day <= date_month_length(date->year, date->month);
}

static bool take_clock(struct slice *text, int64_t *clock)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_digits(text, 2, 23, &hour) || !take(text, ':') || !take_digits(text, 2, 59, &minute))
        return false;
    *clock = hour * HOUR + minute * MINUTE;
    if (!take(text, ':'))
        return true;
    if (!take_digits(text, 2, 60, &second))
        return false;
    *clock += second * SECOND;
    if (!take(text, '.') && !take(text, ','))
        return true;
    if (!starts_with_digit(*text))
        return false;
    for (int64_t weight = SECOND / 10; starts_with_digit(*text); weight /= 10) {
        *clock += (text->data[0] - '0') * weight;
        *text = slice_after(*text, 1);
    }
    return true;
}

static bool parse_zone(struct slice text, int64_t *offset)
{
    take(&text, ' ');
    if (slice_is(text, "Z") || slice_is(text, "z") || slice_is(text, "UTC"))
        return true;
    bool west = take(&text, '-');
    int hours = 0;
    int minutes = 0;
    if (!(west || take(&text, '+')) || !take_digits(&text, 2, 23, &hours))
        return false;
    if ((take(&text, ':') || text.length > 0) && !take_digits(&text, 2, 59, &minutes))
        return false;
    *offset = (west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return text.length == 0;
}

bool timestamp_parse(struct slice text, int64_t *time, bool *has_zone)
{
    struct date date;
    int64_t clock = 0;
    int64_t offset = 0;
    if (!take_date(&text, &date))
        return false;
    if (text.length > 0 &&
        !((take(&text, 'T') || take(&text, ' ') || take(&text, 't')) && take_clock(&text, &clock)))
        return false;
    *has_zone = text.length > 0;
    if (*has_zone && !parse_zone(text, &offset))
        return false;
    *time = date_to_days(date) * DAY + clock - offset;
    return *time >= TIMESTAMP_MIN && *time <= TIMESTAMP_MAX;
}

static char *put_digits(char *at, char before, int64_t value, int count)
{
    if (before)
        *at++ = before;
    for (int i = count - 1; i >= 0; i--, value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + count;
}

size_t timestamp_format(int64_t time, char text[TIMESTAMP_SIZE])
{
    struct date date = date_of_time(time);
    int64_t clock = (time % DAY + DAY) % DAY;
    int64_t fraction = clock % SECOND;
    char *at = date.year >= 0 && date.year <= 9999
                   ? put_digits(text, 0, date.year, 4)
                   : text + snprintf(text, TIMESTAMP_SIZE, "%+07d", date.year);
    at = put_digits(at, '-', date.month, 2);
    at = put_digits(at, '-', date.day, 2);
    at = put_digits(at, 'T', clock / HOUR, 2);
    at = put_digits(at, ':', clock / MINUTE % 60, 2);
    at = put_digits(at, ':', clock / SECOND % 60, 2);
    if (fraction % MILLISECOND != 0)
        at = put_digits(at, '.', fraction, 6);
    else if (fraction != 0)
        at = put_digits(at, '.', fraction / MILLISECOND, 3);
    *at++ = 'Z';
    *at = '\0';
    return (size_t)(at - text);
}

void timestamp_append_json(struct buffer *out, int64_t time)
{
    buffer_append_byte(out, '"');
    char *text = buffer_reserve(out, TIMESTAMP_SIZE);
    out->length += timestamp_format(time, text);
    buffer_append_byte(out, '"');
}
