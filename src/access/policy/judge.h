/* What the policies in a snapshot say of an access. Nothing here blocks, allocates or changes
 * anything, so any thread may call. */
#pragma once

#include "access/policy/policy.h"

struct verdict {
    const struct document *denier; /* the first policy that denies it, or NULL */
    bool is_alerted;               /* then pass it to alerts_raise */
    int64_t until;                 /* the clock cannot change the verdict before this, or NEVER */
};

struct verdict policy_judge(const struct snapshot *snapshot, const struct access *access,
                            int64_t now);
/* Whether one policy holds for it. Brings *until forward if the clock can change that. */
bool policy_holds(const struct document *document, const struct access *access, int64_t now,
                  int64_t *until);

/* Whether any policy at all is about this action. If not, no access by it need be judged. */
bool policy_watches(const struct snapshot *snapshot, enum action action);
