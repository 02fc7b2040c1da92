/* Documents that deny, or alert on, an access. They only take away from what rights allow. */
#pragma once

#include "access/policy/condition.h"
#include "base/zone.h"
#include "catalog/document.h"

extern const struct kind policy_kind;

enum policy_effect {
    POLICY_DENY,
    POLICY_ALERT,
};

struct policy {
    enum policy_effect effect;
    struct condition condition;
    struct condition *exceptions;
    size_t exception_count;
    struct zone *zone; /* NULL for UTC */
};
