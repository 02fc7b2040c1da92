/* From the reply to a model's query to its fit. It touches nothing, and takes no lock. */
#pragma once

#include "compute/model/dataset.h"

/* `tables` are those that the query read: see provenance.h. */
struct document *lesson_learn(const struct document *model, struct slice reply, json_t *tables,
                              int64_t now, struct error *err);

/* What each method is given. It adds to `body`. */
struct lesson {
    const struct model *model;
    const struct dataset *dataset;
    bool may_pool; /* else no group is of all devices */
    json_t *body;  /* of the fit */
};

int clustering_learn(const struct lesson *lesson, struct error *err);
int regression_learn(const struct lesson *lesson, struct error *err);
