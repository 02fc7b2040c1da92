/* The bucket document, and what it lets each party have of its objects. */
#pragma once

#include "catalog/document.h"

extern const struct kind bucket_kind;

enum bucket_level {
    BUCKET_NONE,
    BUCKET_THROUGH_STORLET,
    BUCKET_RAW,
};

enum bucket_level bucket_level_of(const struct snapshot *snapshot, const struct document *bucket,
                                  uint64_t party);
/* Whether the party may know of the objects, and of this item of their metadata; with NULL, only of
 * the former. What it may not know of, it must not be able to search by either. */
bool bucket_shows_meta(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party, const char *name);
