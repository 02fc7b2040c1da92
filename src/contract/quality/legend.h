/* Gives the rows of cards the names that a contract's views give them, and says which of them
 * consent lets it show. It stands by itself, so it can be used with no lock held. One thread. */
#pragma once

#include "contract/quality/gauge.h"

struct legend_page {
    struct gauge_names *names;
    bool *is_seen; /* by slot; or NULL: see roll_list_seen */
    bool is_sealed;
    /* Under a purpose. */
    struct grants *grants;      /* NULL for none */
    struct gauge_stint *stints; /* by slot */
    uint64_t options;           /* the optional fields that the view has */
};

/* A zeroed one may be freed. */
struct legend {
    struct charter charter;    /* held */
    struct legend_page *pages; /* for each of its streams */
    bool is_personal;          /* one of those is */
};

/* It takes `is_seen`. */
void legend_add_page(struct legend *legend, size_t index, struct gauge *gauge, bool *is_seen);
void legend_free(struct legend *legend);

/* For a row of the window with those times. */
enum clearance legend_clear(const struct legend *legend, uint64_t gauge, size_t slot, int64_t from,
                            int64_t until);

enum legend_entry {
    LEGEND_DEVICE,
    LEGEND_OTHERS, /* no device of its own (see gauge.h), or one that the view has never shown */
    LEGEND_HIDDEN, /* since an amendment */
};

/* For LEGEND_DEVICE, appends its name, which in a contract with `streams` is <stream>/<device>.
 * For LEGEND_OTHERS, appends the stream's name. */
enum legend_entry legend_name(const struct legend *legend, uint64_t gauge, size_t slot,
                              struct buffer *name);
/* Appends a name as that does. `stream` may be NULL. */
void legend_spell(struct buffer *name, const char *stream, struct slice device);
