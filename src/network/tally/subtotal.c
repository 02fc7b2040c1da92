#include "network/tally/subtotal.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>

/* By Neumaier's method, so that a huge value does not swallow the small ones. */
static void add_to_sum(struct subtotal *subtotal, long double value)
{
    long double sum = subtotal->sum + value;
    subtotal->lost += fabsl(subtotal->sum) >= fabsl(value) ? (subtotal->sum - sum) + value
                                                           : (value - sum) + subtotal->sum;
    subtotal->sum = sum;
}

static void widen(struct subtotal *subtotal, double least, double most)
{
    subtotal->least = subtotal->count > 0 ? MIN(subtotal->least, least) : least;
    subtotal->most = subtotal->count > 0 ? MAX(subtotal->most, most) : most;
}

void subtotal_add(struct subtotal *subtotal, double value)
{
    widen(subtotal, value, value);
    add_to_sum(subtotal, value);
    subtotal->count++;
}

void subtotal_merge(struct subtotal *subtotal, const struct subtotal *other)
{
    if (other->count == 0)
        return;
    widen(subtotal, other->least, other->most);
    add_to_sum(subtotal, other->sum);
    subtotal->lost += other->lost;
    subtotal->count += other->count;
}

struct figure subtotal_figure(const struct subtotal *subtotal, enum metric metric)
{
    double value = (double)subtotal->count;
    if (metric == METRIC_SUM)
        value = (double)fmaxl(-DBL_MAX, fminl(subtotal->sum + subtotal->lost, DBL_MAX));
    if (metric != METRIC_MIN && metric != METRIC_MAX)
        return (struct figure){false, value, value};
    value = metric == METRIC_MIN ? subtotal->least : subtotal->most;
    return (struct figure){subtotal->count == 0, value, value};
}
