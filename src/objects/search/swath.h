/* A part of a bucket's index: the objects that lie in any of some ranges. */
#pragma once

#include "expr/predicate.h"
#include "objects/search/lookup.h"

/* The ranges are in order of name and then of term, and do not touch. A zeroed one has no
 * objects. */
struct swath {
    struct term_range *ranges;
    size_t count, capacity;
};

void swath_free(struct swath *swath);

struct swath swath_of_everything(void);
bool swath_is_everything(const struct swath *swath);
/* It has every object of which the test holds, and perhaps others. */
struct swath swath_of_test(const struct predicate *test);

/* Each of these two frees `other`. */
void swath_unite(struct swath *swath, struct swath *other);
/* Returns false, and does nothing, unless all the ranges of both have one name. */
bool swath_intersect(struct swath *swath, struct swath *other);

/* Whether an object lies in one of the first `count` ranges. */
bool swath_has(const struct swath *swath, size_t count, const struct object *object);
