#include "access/policy/policy.h"

#include "catalog/keys.h"

static void *parse_policy(json_t *body, struct error *err)
{
    (void)body;
    error_format(err, ERROR_UNSUPPORTED, "policies are not built yet");
    return NULL;
}

const struct kind policy_kind = {.name = "policy",
                                 .plural = "policies",
                                 .owned = true,
                                 .keys = (const struct key[]){{"effect", KEY_TEXT, true}, {0}},
                                 .parse = parse_policy};
