/* The pieces of a written time, which reading by a format and recognising share. Each function
 * that takes a piece moves *text past it, and leaves *text alone if the piece is not there. */
#pragma once

#include "base/timestamp.h"

enum meridiem {
    MERIDIEM_NONE,
    MERIDIEM_AM,
    MERIDIEM_PM,
};

struct time_parts {
    struct date date;
    int hour, minute, second;
    int64_t fraction;
    enum meridiem meridiem;
    bool has_zone;
    int64_t offset;
};

/* False if there is no such time. */
bool time_parts_join(const struct time_parts *parts, int64_t *time, bool *has_zone);
int time_widen_year(int two_digits);

/* These two take no account of letter case. A word must not go on in a letter. */
bool time_take_text(struct slice *text, const char *expected);
bool time_take_word(struct slice *text, const char *word);
bool time_take_spaces(struct slice *text);
/* Takes up to `most` digits, at most 9, and returns how many. */
int time_take_number(struct slice *text, int most, int *value);
/* The digits after a decimal mark, as microseconds. */
bool time_take_fraction(struct slice *text, int64_t *fraction);
/* The same with the mark. */
bool time_take_marked_fraction(struct slice *text, int64_t *fraction);
bool time_take_month(struct slice *text, int *month);
bool time_take_weekday(struct slice *text);
bool time_take_meridiem(struct slice *text, struct time_parts *parts);
/* An offset, a zone's abbreviation that has only one common meaning, or GMT and an offset. */
bool time_take_zone(struct slice *text, struct time_parts *parts);
