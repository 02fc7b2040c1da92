/* What each device's latest reading comes to. The total is added up afresh whenever it may have
 * changed, so it cannot drift. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "log/record.h"
#include "network/tally/subtotal.h"

struct standing {
    int64_t time; /* INT64_MIN until it has a reading */
    log_position position;
    double value;
    bool counts;
    bool is_doubtful; /* a later reading was passed over, so the best may not have been seen */
};

struct standings {
    struct map indices; /* by a device's real name, a size_t */
    struct standing *each;
    size_t count, capacity;
    size_t bytes;

    struct subtotal total;
    int64_t since, oldest; /* it holds while the start of the window lies between these */
    bool is_added_up;
};

void standings_free(struct standings *standings);

/* Both are valid until a device is next added. */
struct standing *standings_find(const struct standings *standings, struct slice device);
struct standing *standings_add(struct standings *standings, struct slice device);

/* Makes this reading the device's latest, unless it has a later one. The caller then sets `value`
 * and `counts`. */
bool standings_advance(struct standings *standings, struct standing *standing, int64_t time,
                       log_position position);

/* Of those that count, and are from `since` or later. */
const struct subtotal *standings_total(struct standings *standings, int64_t since);
