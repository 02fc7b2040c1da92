/* Times as text, and the calendar. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#define TIMESTAMP_SIZE 40
#define TIMESTAMP_MIN (INT64_C(-62135596800) * SECOND)     /* the start of the year 1 */
#define TIMESTAMP_MAX (INT64_C(253402300800) * SECOND - 1) /* the end of 9999 */

/* Reads RFC 3339, and its common relatives: a space for the T, no seconds, a date alone, an
 * offset without a colon, "UTC", or no zone at all. With no zone, *has_zone is false and the
 * clock reading is taken as UTC. */
bool timestamp_parse(struct slice text, int64_t *time, bool *has_zone);

/* Writes RFC 3339 in UTC, with 0, 3 or 6 decimals, and a NUL. Returns the length. */
size_t timestamp_format(int64_t time, char text[TIMESTAMP_SIZE]);
/* Appends that as a JSON string. */
void timestamp_append_json(struct buffer *out, int64_t time);

struct date {
    int year, month, day;
};

/* Days count from 1970-01-01. */
int64_t date_to_days(struct date date);
struct date date_of_time(int64_t time);
int date_month_length(int year, int month);
