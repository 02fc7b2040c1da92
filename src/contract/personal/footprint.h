/* Where people's readings are: in the streams that their tenancies name, and in every stream that
 * is derived from one of those. A derived stream keeps each reading's time, and its device as that
 * was shown to it. */
#pragma once

#include "access/grants.h"
#include "catalog/document.h"

/* Whether the stream is derived from a personal one. */
bool footprint_is_inherited(const struct snapshot *snapshot, const struct document *stream);
/* Fails if it is, but at more removes than footprints follow. */
int footprint_check_reach(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err);
/* A contract's `allow_delete`: footprints reach a derived stream only through its origin. */
int footprint_check_unneeded(const struct snapshot *snapshot, const struct document *contract,
                             struct error *err);

/* The readings of the stream whose subjects consent to the purpose. To be released. */
struct grants *footprint_of_consents(const struct snapshot *snapshot, const struct document *stream,
                                     const struct document *purpose);

/* The subject's readings in one stream, by the names that its devices have there. */
struct footprint_part {
    struct document *stream;
    struct grants *readings;
};

struct footprint {
    struct footprint_part *parts; /* by the stream's name */
    size_t count;
};

struct footprint footprint_of_subject(const struct snapshot *snapshot,
                                      const struct document *subject);
/* Adds readings of one stream, and what is derived from them. New parts go at the end. */
void footprint_add(struct footprint *footprint, const struct snapshot *snapshot,
                   const struct document *stream, const struct grants *readings);
void footprint_free(struct footprint *footprint);
