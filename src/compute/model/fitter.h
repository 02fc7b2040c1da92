/* The thread that fits models when they are due. Any thread may call. */
#pragma once

#include "base/buffer.h"
#include "catalog/catalog.h"

struct fitter;

struct fitter_options {
    struct catalog *catalog;
    /* Runs a model's SQL with its owner's rights. Appends the reply as JSON to `result`, and to
     * `read` the name of each stream, share or other table that it read. Blocks. */
    int (*query)(void *context, const struct document *model, const char *sql,
                 struct buffer *result, json_t *read, struct error *err);
    void *context;
};

struct fitter *fitter_start(const struct fitter_options *options);
/* Cancel the queries first. It may be NULL. */
void fitter_stop(struct fitter *fitter);

/* Has it look at the documents again. */
void fitter_follow(struct fitter *fitter);
/* Drops every fit that may have been learnt from this stream, with any that is under way, and has
 * those models fitted again: so call it once the readings have gone. Blocks. */
int fitter_forget(struct fitter *fitter, const struct document *stream, struct error *err);
/* Adds to a model's status. A model that has just been applied is first given a while to be fitted.
 */
void fitter_add_status(struct fitter *fitter, const struct document *model, json_t *status);
