#include "compute/computation.h"

static void *parse_model(json_t *body, struct error *err)
{
    (void)body;
    (void)err;
    return NULL;
}

const struct kind model_kind = {.name = "model",
                                .plural = "models",
                                .owned = true,
                                .keys = (const struct key[]){{"owner", KEY_TEXT, false}, {0}},
                                .parse = parse_model,
                                .admit = computation_admit};
