/* When a recipient is tried again. Times are those of clock_steady(). */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <stdbool.h>

/* The wait after a failure doubles from the one to the other. */
#define RETRY_WAIT_FIRST (250 * MILLISECOND)
#define RETRY_WAIT_LAST MINUTE
/* A webhook that finds fault with one body so many times in a row is given the next. */
#define RETRY_REFUSALS_MAX 4

/* Zero it to begin. */
struct retry {
    int64_t failures; /* since the last success */
    int refusals;     /* in a row */
    int64_t at;
    struct error problem; /* the last */
};

struct retry_attempt {
    const char *label; /* of all that the recipient gets, in the plural, for the hub's output */
    const char *noun;  /* of one of them */
    int64_t id;
    bool may_refuse; /* ERROR_INVALID is its verdict on what it was sent */
};

/* Notes the outcome, and reports a change for better or worse. `err` is NULL if the attempt
 * succeeded. Returns whether to go on to what is next. */
bool retry_settle(struct retry *retry, const struct retry_attempt *attempt, const struct error *err,
                  int64_t now);
