#include "refine/keep.h"

#include "base/quantity.h"
#include "catalog/keys.h"

#include <string.h>

#define DURATION_KEY (KEY_TEXT | KEY_NUMBER)

/* The first are in the order of the tiers. */
static const struct key keep_keys[] = {
    {"raw", DURATION_KEY, false}, {"minute", DURATION_KEY, false},  {"hour", DURATION_KEY, false},
    {"day", DURATION_KEY, false}, {"rejects", DURATION_KEY, false}, {0},
};

/* An absent value leaves *duration alone. */
static int parse_duration(const json_t *value, int64_t *duration, struct error *err)
{
    const char *text = json_string_value(value);
    if (value && !text)
        return error_set(err, ERROR_INVALID, "a duration needs a unit, as in 12h or 400d");
    if (text && strcmp(text, "forever") == 0)
        *duration = 0;
    else if (text)
        return quantity_parse_duration(text, duration, err);
    return 0;
}

static int parse_keys(struct keep *keep, json_t *value, struct error *err)
{
    if (keys_check(value, keep_keys, err) < 0)
        return -1;
    for (enum tier tier = 0; tier < TIER_LATEST; tier++)
        if (parse_duration(keys_get(value, keep_keys[tier].name), &keep->tiers[tier], err) < 0)
            return error_prefix(err, "%s", keep_keys[tier].name);
    keep->rejects = keep->tiers[TIER_RAW];
    return parse_duration(keys_get(value, "rejects"), &keep->rejects, err) < 0
               ? error_prefix(err, "rejects")
               : 0;
}

int keep_parse(struct keep *keep, json_t *value, struct error *err)
{
    /* `keep: 30d` is short for `keep: {raw: 30d}`. */
    json_t *keys = json_is_object(value) ? json_incref(value) : json_pack("{sO?}", "raw", value);
    int result = parse_keys(keep, keys, err);
    json_decref(keys);
    return result < 0 ? error_prefix(err, "keep") : 0;
}
