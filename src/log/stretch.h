/* Consecutive records that a search reads as one. A stretch has its own checksum, so it can be a
 * small part of a large block, or run through many small ones. Private to src/log. */
#pragma once

#include "log/internal.h"

/* As it is in a summary's file. */
struct stretch {
    log_position first;
    uint64_t offset; /* of that record in the segment */
    uint64_t checksum;
    int64_t latest; /* of its published records' times */
    uint32_t length;
    uint32_t count;
    uint32_t left_in_block; /* the records from `first` to the next block header */
    uint32_t qos_end;       /* one more than their highest QoS; zero if none is published */
};

_Static_assert(sizeof(struct stretch) == 48, "no padding");

static inline log_position stretch_end(const struct stretch *stretch)
{
    return stretch->first + stretch->count;
}

/* Keeps its stretch and its place, so that going on from there is free. Zeroed, it has none. */
struct stretch_reader {
    struct stretch stretch;
    struct buffer bytes;
    struct reader rest;
    log_position next;
    uint32_t left_in_block;
};

void stretch_reader_free(struct stretch_reader *reader);

/* Gets ready to give the records from `from` on. Returns how many bytes it read, or -1.
 * ERROR_CONFLICT means that the segment is no longer as it was summarised. */
int64_t stretch_open(struct stretch_reader *reader, struct log *log, log_position segment,
                     const struct stretch *stretch, log_position from, struct error *err);
/* False at its end. The record is valid until the next stretch is opened. */
bool stretch_next(struct stretch_reader *reader, struct log_record *record);
