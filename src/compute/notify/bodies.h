/* The next few alerts of a rule's stream, each as a webhook is sent it. Not thread-safe. */
#pragma once

#include "base/queue.h"
#include "catalog/catalog.h"
#include "lake/lake.h"

/* The keys that a body has beside those of its alert. */
#define BODY_RULE_KEY "rule"
#define BODY_ID_KEY "id"

/* Zero it before use. */
struct bodies {
    log_position position; /* all before this has been dropped, or is no alert */
    log_position end;      /* all before this has been read */
    struct queue packed;
};

struct body {
    log_position id;
    struct slice json; /* valid until the next change */
};

/* Forgets those that are held, which the next read gets again. */
void bodies_clear(struct bodies *bodies);
/* With none held, reads some from before `end`, which must have been refined. There may be none
 * though `end` has not been reached. Blocks. */
int bodies_read(struct bodies *bodies, struct catalog *catalog, struct lake *lake,
                const struct document *rule, log_position end, struct error *err);

/* False if none is held. */
bool bodies_first(const struct bodies *bodies, struct body *body);
void bodies_drop_first(struct bodies *bodies);
