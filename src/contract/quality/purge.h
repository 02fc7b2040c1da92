/* Which figures may have come from the readings that are to be erased. It stands by itself, so it
 * can be used with no lock held. */
#pragma once

#include "contract/quality/board.h"

struct purge {
    const struct document *stream;
    const struct grants *readings;
    bool is_rehearsal;
    struct map suspects; /* the slots of the readings' devices */
    uint64_t figures;    /* that have gone, or would */
};

/* Set the first three and zero the rest. It finds the slots, and takes their running sums, open
 * windows and totals out of the board. Usage stays. */
void purge_board(struct purge *purge, struct board *board);
void purge_free(struct purge *purge);

/* Whether a row of a closed window must go. */
bool purge_hits(const struct purge *purge, uint64_t gauge, size_t slot, int64_t from,
                int64_t until);
/* Appends the window's card without those rows, and returns how many they were. */
size_t purge_card(const struct purge *purge, struct slice card, int64_t from, int64_t until,
                  struct buffer *out);
/* Whether any of the devices was measured before the stream was personal. */
bool purge_has_past(const struct purge *purge);
