/* A set of the minutes in a week, by the clock on the wall. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define WEEK_MINUTES (7 * 24 * 60)
#define WEEK_ALL_DAYS 0x7fU

struct week {
    uint8_t minutes[WEEK_MINUTES / 8];
};

/* Adds "sat" or "mon-fri" to a set in which Monday is the lowest bit. */
int week_parse_days(const char *text, unsigned *days, struct error *err);
/* Adds a window such as "08:00-18:00" on each of those days. One that crosses midnight belongs to
 * the day on which it begins. */
int week_add_hours(struct week *week, unsigned days, const char *text, struct error *err);

/* `local` is a time with its zone's offset added. */
bool week_has(const struct week *week, int64_t local);
