#include "erasure/erasure.h"

const struct kind erasure_kind = {.name = "erasure", .plural = "erasures", .internal = true};

struct eraser *eraser_start(const struct eraser_options *options)
{
    (void)options;
    return NULL;
}

void eraser_cancel(struct eraser *eraser)
{
    (void)eraser;
}

void eraser_free(struct eraser *eraser)
{
    (void)eraser;
}
