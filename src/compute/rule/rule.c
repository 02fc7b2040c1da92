#include "compute/computation.h"

static void *parse_rule(json_t *body, struct error *err)
{
    (void)body;
    (void)err;
    return NULL;
}

const struct kind rule_kind = {.name = "rule",
                               .plural = "rules",
                               .owned = true,
                               .keys = (const struct key[]){{"owner", KEY_TEXT, false}, {0}},
                               .parse = parse_rule,
                               .admit = computation_admit};
