#include "compute/model/fitter.h"

struct fitter *fitter_start(const struct fitter_options *options)
{
    (void)options;
    return NULL;
}

void fitter_stop(struct fitter *fitter)
{
    (void)fitter;
}

void fitter_follow(struct fitter *fitter)
{
    (void)fitter;
}

int fitter_forget(struct fitter *fitter, const struct document *stream, struct error *err)
{
    (void)fitter;
    (void)stream;
    (void)err;
    return 0;
}

void fitter_add_status(struct fitter *fitter, const struct document *model, json_t *status)
{
    (void)fitter;
    (void)model;
    (void)status;
}
