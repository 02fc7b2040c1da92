/* What one stream adds to one tally. It begins with what the lake has, a file at a time, while it
 * takes new readings. Whenever the table's columns or old rows change, it begins again. For the
 * tallies' thread. */
#pragma once

#include "lake/readback.h"
#include "network/tally/arrivals.h"
#include "network/tally/formula.h"
#include "network/tally/intake.h"
#include "network/tally/ration.h"
#include "network/tally/standings.h"
#include "refine/relays.h"

/* What all portions share. */
struct portion_grounds {
    struct lake *lake;
    struct relays *relays;
    struct intake intake;
    struct lake_reader reader;
    struct buffer scratch;
    int64_t now;
};

enum portion_stage {
    PORTION_WAITING, /* to begin, at `due` */
    PORTION_LATEST,  /* reading each device's latest */
    PORTION_HISTORY, /* reading the raw files that can still change it */
    PORTION_LIVE,
};

struct portion {
    struct portion_grounds *grounds;
    struct ration *ration;
    const struct question *question;
    struct catchment catchment; /* whose documents it holds */
    int64_t window;             /* of own times, or zero for all */
    enum portion_stage stage;
    int64_t due; /* by the steady clock */
    bool has_failed;

    struct schema *schema; /* the table's when it began, or NULL if there was none */
    struct formula formula;
    struct chute *chute;        /* NULL if it adds nothing */
    log_position live_from;     /* earlier readings come from the lake */
    struct lake_snapshot table; /* while it is read: the files that are left */

    struct standings standings;
    struct arrivals arrivals; /* in place of those, for a rate */
    size_t bytes;             /* as counted in the ration */
};

/* The ration and the question must outlive it, and it must not move. */
void portion_open(struct portion *portion, struct portion_grounds *grounds, struct ration *ration,
                  const struct question *question, const struct catchment *catchment);
void portion_close(struct portion *portion);
/* Whether it would be just the same for this one. */
bool portion_serves(const struct portion *portion, const struct catchment *catchment);

/* Follows each intake_take. */
void portion_follow(struct portion *portion);
/* Whether portion_load has something to do now. */
bool portion_is_loading(const struct portion *portion);
/* Reads at most one file. Blocks. */
void portion_load(struct portion *portion);
/* For one that is live. */
void portion_add_to(struct portion *portion, struct subtotal *total);
