#include "refine/offer.h"

#include "base/memory.h"

/* PLACEHOLDER: no keys are checked */
int offer_parse(struct offer **offer, const json_t *body, struct error *err)
{
    json_t *given = json_deep_copy(keys_get(body, "offer"));
    if (!given)
        return 0;
    *offer = memory_new(1, sizeof **offer);
    **offer = (struct offer){.given = given, .accept = keys_get(given, "accept")};
    return price_parse(&(*offer)->price, given, err) < 0 ? error_prefix(err, "offer") : 0;
}

void offer_free(struct offer *offer)
{
    if (offer)
        json_decref(offer->given);
    free(offer);
}
