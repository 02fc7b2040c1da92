/* A stream's `offer`: what other parties are told of it, and on what terms they may have it. */
#pragma once

#include "catalog/price.h"

struct offer {
    json_t *given;
    struct price price;
    json_t *accept; /* within `given`: the terms that need no answer from the provider; or NULL */
};

/* Sets *offer to NULL if the stream's body has none. */
int offer_parse(struct offer **offer, const json_t *body, struct error *err);
void offer_free(struct offer *offer);
