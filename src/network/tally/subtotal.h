/* The count, sum and extremes of some values. A zeroed one is of none. */
#pragma once

#include "broker/headcount/question.h"
#include "network/watch/figure.h"

struct subtotal {
    uint64_t count;
    long double sum, lost; /* `lost` is what rounding has taken from `sum` */
    double least, most;
};

void subtotal_add(struct subtotal *subtotal, double value);
void subtotal_merge(struct subtotal *subtotal, const struct subtotal *other);
/* A sum that no double holds is the nearest that is finite. Not for a rate. */
struct figure subtotal_figure(const struct subtotal *subtotal, enum metric metric);
