/* Rows as the messages of contracts' feeds. A bucket is rendered once for all shares that have the
 * same view, and a reading once for all that show it alike. One thread. Private to the supplier. */
#pragma once

#include "access/lens.h"
#include "broker/readership.h"
#include "lake/rollup/layout.h"
#include "log/sieve.h"
#include "reading/sequence.h"

/* One view, and the shares that have it. */
struct edition {
    const struct view *view;
    struct document *const *shares;
    size_t share_count;
    struct edition *next; /* of the same stream; those with the same likeness lie together */
    struct schema *table; /* that the lens is open on, or NULL */
    struct lens lens;
    struct batch shown; /* room for a row in the view's columns */
};

/* Set `renderings`, and zero the rest. */
struct press {
    _Atomic uint64_t *renderings;
    const struct log_sieve *sieve; /* that messages must pass; may be NULL */

    struct share_list shares;
    struct edition *editions;
    size_t count;
    struct map streams; /* the first edition of each, by its id */
    struct buffer label, topic, payload;
    struct alias *aliases; /* room for sorting readings by their pseudonyms */
    size_t alias_capacity;
};

/* Takes its own references. If they are the shares that it has, it keeps what it has worked out. */
void press_set_shares(struct press *press, const struct share_list *shares);
/* Leaves it usable, with no shares. */
void press_free(struct press *press);

/* The first of a stream's editions, or NULL. */
struct edition *press_find(const struct press *press, uint64_t stream);
/* Readies an edition, and those after it, for rows with the table's columns. */
void press_open(struct edition *first, const struct schema *table);

/* Appends, as log_record_pack does, the messages of one of a sequence's entries, in those editions
 * that admit it. It must be called for all of a position's entries in turn: with pseudonyms, those
 * of one time all come with the last, and not in the order of their real names. */
void press_reading(struct press *press, struct edition *first, const struct sequence_entry *entries,
                   size_t count, size_t index, struct buffer *out);

/* A row that is already as its view shows it. */
struct proof {
    const struct schema *schema;
    const struct batch *batch;
    size_t row;
    log_position position;
    int64_t time;
    const struct rollup_layout *layout; /* of a bucket; NULL for a reading */
    struct slice device;                /* a reading's, by its real name */
};

/* The same for one edition. */
void press_print(struct press *press, const struct edition *edition, const struct proof *proof,
                 struct buffer *out);
