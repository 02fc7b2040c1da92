/* What a model has learnt. A fit is an internal document, named like its model and owned by it, so
 * it reaches other threads in snapshots. */
#pragma once

#include "base/slice.h"
#include "catalog/catalog.h"

extern const struct kind fit_kind;

/* The fit of the model `name`, for the computation `user`. NULL, with the reason, if there is none
 * or `user` may not have it: what was learnt from personal or contract data serves only those that
 * read the same data, for only then do consent, erasure and contracts reach their outputs. */
const struct document *fit_find(const struct snapshot *snapshot, const struct document *user,
                                const char *name, struct error *err);

/* One number of a k-means model, which may differ by device and by time of day. */
struct landmark {
    enum {
        LANDMARK_CENTRE,  /* of the cluster `index`, counting from the lowest */
        LANDMARK_LARGEST, /* the centre of the cluster with the most rows */
        LANDMARK_SMALLEST,
        LANDMARK_BOUNDARY, /* between the cluster `index` and the next */
    } kind;
    size_t index;
};

/* Finds what centre('model', 'name') means, or with `other` boundary('model', 'name', 'other').
 * The error lists the names that the model has. */
int landmark_find(const struct document *model, const char *name, const char *other,
                  struct landmark *landmark, struct error *err);
/* False if the fit has none for that device and time. It allocates nothing. */
bool fit_locate(const struct document *fit, struct landmark landmark, struct slice device,
                int64_t ts, double *value);
