/* Whether a message is complete, and whether it conforms, by the fields that were agreed. */
#pragma once

#include "access/view.h"
#include "refine/observation.h"
#include "refine/stream.h"

/* A stream's table, and what its refining has made sure of. */
struct checked_table {
    const struct schema *schema;
    const struct stream_spec *spec; /* which converted the values */
    bool is_checked;                /* by that spec's limits */
};

/* An agreed field that allows less than the table may hold. */
struct domain {
    const struct field *field;
    size_t column;
    uint64_t needs; /* as in a view's mask, here and below */
    bool has_other_type;
    const struct field *sent; /* the table's, if it converts; or NULL */
    double minimum, maximum;  /* as stored */
};

struct requirement {
    size_t column; /* SIZE_MAX for a field that the table lacks */
    uint64_t needs;
};

/* A zeroed one has no fields. */
struct judge {
    struct requirement *required;
    size_t required_count, required_capacity;
    bool *is_agreed;    /* by column */
    uint64_t *needs;    /* likewise */
    uint64_t all_needs; /* of the optional fields together */
    struct domain *domains;
    size_t domain_count, domain_capacity;
};

/* Both specs must outlive the judge. Of the view it takes only the masks, if there are any. */
void judge_open(struct judge *judge, const struct stream_spec *agreed, const struct view *view,
                const struct checked_table *table);
/* Leaves it zeroed. */
void judge_close(struct judge *judge);
/* Appends all that judging depends on, under one purpose or under none. */
void judge_describe(struct buffer *out, const struct stream_spec *agreed);

/* Makes `all` as strict as `judge` too, for judge_find_suspects. */
void judge_include(struct judge *all, const struct judge *judge);
/* Sets is_suspect[row] for each row in [first, end) that lacks a field or is outside a domain. */
void judge_find_suspects(const struct judge *all, const struct batch *readings, size_t first,
                         size_t end, bool *is_suspect);

struct message {
    const struct batch *batch; /* of readings, or of rejects as in struct defects */
    size_t row;
    const struct blank *blanks; /* of this row */
    size_t blank_count;
    bool is_rejected, is_unreadable;
    const struct grant *grant; /* or NULL. A field that it withholds is not judged */
};

bool judge_is_complete(const struct judge *judge, const struct message *message);
bool judge_conforms(const struct judge *judge, const struct message *message);
