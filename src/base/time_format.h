/* Times as people write them. Nothing here allocates or depends on the locale.
 *
 * As for timestamp_parse, a time that names no zone leaves *has_zone false, and its clock reading
 * is taken as UTC. 24:00 is the end of its day. A year of two digits lies in 1969 to 2068. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/slice.h"

/* A format is as for strptime, with %Y %y %m %d %e %j %b %B %a %A %H %I %M %S %p %z %Z %s, the
 * short forms %F %T %D %R, %% and, as in Python, %f. A space stands for any number of them. Seconds
 * may have a fraction even without %f. */
int time_format_check(const char *format, struct error *err);
/* The format must have passed its check, and must match all of the text. */
bool time_format_parse(const char *format, struct slice text, int64_t *time, bool *has_zone);

/* How to read a date that is all numbers and does not start with a year of four digits. */
enum date_order {
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
    DATE_YEAR_FIRST,
    DATE_ORDERS,
};

/* Reads a date, alone or with a time of day, without a format: 2026/01/31, 31.01.2026 09:30,
 * 31-Jan-26, "Jan 31, 2026 9:30 PM", RFC 2822, asctime, 20260131T093000Z, 202601310930 and their
 * like. It reads no epochs. */
bool time_recognise_in_order(struct slice text, enum date_order order, int64_t *time,
                             bool *has_zone);
/* The same for a text that can mean only one time: 31/01/2026, but not 01/02/2026. */
bool time_recognise(struct slice text, int64_t *time, bool *has_zone);
/* Whether the text is a time of day alone, such as 9:30 or 09:30:00.5 PM. */
bool time_is_clock(struct slice text);
