/* A stream's `offer`: what other parties are told of it, and on what terms they may have it. */
#pragma once

#include "base/buffer.h"
#include "catalog/document.h"
#include "catalog/price.h"
#include "refine/area.h"

#define OFFER_TAGS_MAX 32

struct offer {
    json_t *given;
    struct price price;
    json_t *accept; /* within `given`: the terms that need no answer from the provider; or NULL */
    bool has_area;
    struct area area;

    /* These are folded. */
    char *text; /* the description and the tags, a line each */
    char *tags[OFFER_TAGS_MAX];
    size_t tag_count;
};

/* Sets *offer to NULL if the stream's body has none. It is to be freed even on failure. */
int offer_parse(struct offer **offer, const json_t *body, struct error *err);
void offer_free(struct offer *offer);

/* Appends UTF-8 in the form in which searches compare it: without case or accents, and with _ for
 * each . and -, as in the name of a field. */
void offer_fold(struct buffer *out, struct slice text);
bool offer_has_tag(const struct offer *offer, const char *folded);
