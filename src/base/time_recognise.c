/* Reading a time without a format. */
#include "base/time_format.h"

#include "base/memory.h"
#include "base/time_parts.h"

#include <ctype.h>

/* Digits that run together are a date only in these years: most other numbers would be one. */
#define COMPACT_YEAR_MIN 1800
#define COMPACT_YEAR_MAX 2199

/* A third of a date. */
struct item {
    int value;
    int digits; /* 0 for a month's name */
};

static bool take_any(struct slice *text, const char *bytes)
{
    if (text->length == 0 || !text->data[0] || !strchr(bytes, text->data[0]))
        return false;
    *text = slice_after(*text, 1);
    return true;
}

static size_t count_digits(struct slice text)
{
    size_t count = 0;
    while (count < text.length && isdigit((uint8_t)text.data[count]))
        count++;
    return count;
}

/* 0930 or 093000. */
static bool take_compact_clock(struct slice *text, struct time_parts *parts)
{
    size_t digits = count_digits(*text);
    if (digits != 4 && digits != 6)
        return false;
    time_take_number(text, 2, &parts->hour);
    time_take_number(text, 2, &parts->minute);
    if (time_take_number(text, 2, &parts->second))
        time_take_marked_fraction(text, &parts->fraction);
    return true;
}

/* 9:30, 9:30:00.5, 9 PM, and with any other of `marks` for the colon. */
static bool take_clock(struct slice *text, const char *marks, struct time_parts *parts)
{
    struct slice rest = *text;
    struct time_parts read = *parts;
    if (!time_take_number(&rest, 2, &read.hour))
        return false;
    char mark[2] = {(char)(rest.length > 0 ? rest.data[0] : 0)};
    bool has_minutes = take_any(&rest, marks);
    if (has_minutes && !time_take_number(&rest, 2, &read.minute))
        return false;
    bool has_seconds = has_minutes && take_any(&rest, mark);
    if (has_seconds && !time_take_number(&rest, 2, &read.second))
        return false;
    /* 9.5 might be half past, and 09-05 an hour and an offset. */
    if (has_minutes && *mark != ':' && rest.data - text->data < (*mark == '-' ? 8 : 4))
        return false;
    if (has_seconds)
        time_take_marked_fraction(&rest, &read.fraction);
    struct slice after = rest;
    time_take_spaces(&after);
    if (time_take_meridiem(&after, &read) || time_take_word(&after, "Uhr"))
        rest = after;
    else if (!has_minutes)
        return false;
    *text = rest;
    *parts = read;
    return true;
}

/* An offset may be followed by its name: "+0100 (CET)", "+01:00[Europe/Oslo]". */
static void take_zone(struct slice *text, struct time_parts *parts)
{
    time_take_spaces(text);
    while (time_take_zone(text, parts))
        time_take_spaces(text);
    if (parts->has_zone && text->length > 1 && strchr(")]", text->data[text->length - 1]) &&
        take_any(text, "(["))
        text->length = 0;
}

static bool take_item(struct slice *text, struct item *item)
{
    static const char *const endings[] = {"st", "nd", "rd", "th", "er", "年", "月", "日"};
    item->digits = time_take_number(text, 4, &item->value);
    if (item->digits == 0)
        return time_take_month(text, &item->value);
    if (item->digits == 3 || count_digits(*text) > 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(endings) && !time_take_word(text, endings[i]); i++)
        continue;
    return true;
}

/* Returns the mark in it, or a space. */
static char take_gap(struct slice *text)
{
    const char *start = text->data;
    bool has_mark = take_any(text, "-/.,_");
    time_take_spaces(text);
    if (time_take_word(text, "of") || time_take_word(text, "de"))
        time_take_spaces(text);
    return (char)(has_mark ? *start : ' ');
}

static bool arrange(const struct item items[3], enum date_order order, struct date *date)
{
    static const int places[DATE_ORDERS][3] = {[DATE_DAY_FIRST] = {2, 1, 0},
                                               [DATE_MONTH_FIRST] = {2, 0, 1},
                                               [DATE_YEAR_FIRST] = {0, 1, 2}};
    if (items[0].digits == 4)
        order = DATE_YEAR_FIRST;
    else if (items[0].digits == 0)
        order = DATE_MONTH_FIRST;
    else if (items[1].digits == 0)
        order = DATE_DAY_FIRST;
    struct item year = items[places[order][0]];
    struct item day = items[places[order][2]];
    *date = (struct date){year.digits == 2 ? time_widen_year(year.value) : year.value,
                          items[places[order][1]].value, day.value};
    return year.digits >= 2 && day.digits > 0 && day.digits <= 2;
}

static bool take_compact_date(struct slice *text, struct date *date)
{
    time_take_number(text, 4, &date->year);
    time_take_number(text, 2, &date->month);
    time_take_number(text, 2, &date->day);
    return date->year >= COMPACT_YEAR_MIN && date->year <= COMPACT_YEAR_MAX;
}

/* *has_clock is set if the time of day stands before the year, as asctime puts it. */
static bool take_date(struct slice *text, enum date_order order, struct time_parts *parts,
                      bool *has_clock)
{
    if (count_digits(*text) >= 8)
        return take_compact_date(text, &parts->date);
    struct item items[3];
    if (!take_item(text, &items[0]))
        return false;
    char first_mark = take_gap(text);
    if (!take_item(text, &items[1]))
        return false;
    char second_mark = take_gap(text);
    bool has_name = items[0].digits == 0 || items[1].digits == 0;
    if (has_name && !*has_clock && take_clock(text, ":", parts)) {
        *has_clock = true;
        take_zone(text, parts);
    }
    if (!has_name && (first_mark != second_mark || first_mark == ','))
        return false;
    if (!take_item(text, &items[2]) || !arrange(items, order, &parts->date))
        return false;
    if (first_mark == '.') /* as Hungarian and Croatian close a date */
        take_any(text, ".");
    return true;
}

static bool take_clock_after_date(struct slice *text, struct time_parts *parts)
{
    time_take_spaces(text);
    if (!take_any(text, "Tt,_:-"))
        time_take_word(text, "at");
    time_take_spaces(text);
    if (take_clock(text, ":.h-", parts) || take_compact_clock(text, parts))
        return true;
    return count_digits(*text) <= 2 && time_take_number(text, 2, &parts->hour) > 0 &&
           !take_any(text, "-");
}

bool time_recognise_in_order(struct slice text, enum date_order order, int64_t *time,
                             bool *has_zone)
{
    text = slice_trim(text);
    if (timestamp_parse(text, time, has_zone))
        return true;
    struct time_parts parts = {0};
    bool has_clock = take_clock(&text, ":", &parts);
    if (has_clock)
        take_gap(&text);
    if (time_take_weekday(&text))
        take_gap(&text);
    if (!take_date(&text, order, &parts, &has_clock))
        return false;
    if (!has_clock && text.length > 0 && !take_clock_after_date(&text, &parts))
        return false;
    take_zone(&text, &parts);
    return text.length == 0 && time_parts_join(&parts, time, has_zone);
}

bool time_recognise(struct slice text, int64_t *time, bool *has_zone)
{
    bool found = false;
    for (enum date_order order = 0; order < DATE_ORDERS; order++) {
        int64_t reading = 0;
        bool names_zone = false;
        if (!time_recognise_in_order(text, order, &reading, &names_zone))
            continue;
        if (found && reading != *time)
            return false;
        found = true;
        *time = reading;
        *has_zone = names_zone;
    }
    return found;
}

bool time_is_clock(struct slice text)
{
    struct time_parts parts = {.date = {1970, 1, 1}};
    int64_t time = 0;
    bool has_zone = false;
    text = slice_trim(text);
    if (!take_clock(&text, ":", &parts))
        return false;
    take_zone(&text, &parts);
    return text.length == 0 && time_parts_join(&parts, &time, &has_zone);
}
