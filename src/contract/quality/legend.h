/* Gives the rows of cards the names that a contract's views give them. It stands by itself, so it
 * can be used with no lock held. One thread. */
#pragma once

#include "contract/quality/gauge.h"

struct legend_page {
    struct gauge_names *names;
    bool *is_seen; /* by slot; or NULL: see roll_list_seen */
};

/* A zeroed one may be freed. */
struct legend {
    struct charter charter;    /* with a reference to its document */
    struct legend_page *pages; /* for each of its streams */
};

void legend_free(struct legend *legend);

enum legend_entry {
    LEGEND_DEVICE,
    LEGEND_OTHERS, /* no device of its own (see gauge.h), or one that the view has never shown */
    LEGEND_HIDDEN, /* since an amendment */
};

/* For LEGEND_DEVICE, appends its name, which in a contract with `streams` is <stream>/<device>.
 * For LEGEND_OTHERS, appends the stream's name. */
enum legend_entry legend_name(const struct legend *legend, uint64_t stream, size_t slot,
                              struct buffer *name);
