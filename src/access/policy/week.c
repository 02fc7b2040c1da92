#include "access/policy/week.h"

#include "base/time_parts.h"

#define DAY_MINUTES (24 * 60)
#define FIRST_MONDAY (4 * DAY) /* 1970-01-05 */

static bool take_day(struct slice *text, int *day)
{
    static const char *const names[][2] = {
        {"mon", "monday"}, {"tue", "tuesday"},  {"wed", "wednesday"}, {"thu", "thursday"},
        {"fri", "friday"}, {"sat", "saturday"}, {"sun", "sunday"},
    };
    for (*day = 0; *day < 7; ++*day)
        if (time_take_word(text, names[*day][0]) || time_take_word(text, names[*day][1]))
            return true;
    return false;
}

static bool take_dash(struct slice *text)
{
    time_take_spaces(text);
    bool is_there = time_take_text(text, "-");
    time_take_spaces(text);
    return is_there;
}

int week_parse_days(const char *text, unsigned *days, struct error *err)
{
    struct slice rest = slice_of(text);
    int first = 0;
    bool is_valid = take_day(&rest, &first);
    int last = first;
    if (!is_valid || (take_dash(&rest) && !take_day(&rest, &last)) || rest.length > 0)
        return error_set(err, ERROR_INVALID, "write a day such as sat, or a run such as mon-fri");
    for (int day = first; day != last; day = (day + 1) % 7)
        *days |= 1U << day;
    *days |= 1U << last;
    return 0;
}

static bool take_clock(struct slice *text, int *minutes)
{
    int hour = 0;
    int minute = 0;
    if (time_take_number(text, 2, &hour) == 0 || !time_take_text(text, ":") ||
        time_take_number(text, 2, &minute) != 2)
        return false;
    *minutes = hour * 60 + minute;
    return minute < 60 && *minutes <= DAY_MINUTES;
}

int week_add_hours(struct week *week, unsigned days, const char *text, struct error *err)
{
    struct slice rest = slice_of(text);
    int from = 0;
    int until = 0;
    if (!take_clock(&rest, &from) || !take_dash(&rest) || !take_clock(&rest, &until) ||
        rest.length > 0 || from == DAY_MINUTES)
        return error_set(err, ERROR_INVALID, "write hours such as 08:00-18:00 or 22:00-06:00");
    if (from == until)
        return error_set(err, ERROR_INVALID, "it ends as it begins; a whole day is 00:00-24:00");
    until += until < from ? DAY_MINUTES : 0;
    for (int day = 0; day < 7; day++) {
        for (int minute = from; days >> day & 1 && minute < until; minute++) {
            int place = (day * DAY_MINUTES + minute) % WEEK_MINUTES;
            week->minutes[place / 8] |= 1U << place % 8;
        }
    }
    return 0;
}

bool week_has(const struct week *week, int64_t local)
{
    int64_t since = local - FIRST_MONDAY;
    int64_t place = (since - clock_floor(since, 7 * DAY)) / MINUTE;
    return week->minutes[place / 8] >> place % 8 & 1;
}
