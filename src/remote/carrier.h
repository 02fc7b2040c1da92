/* A way to take audit entries off the machine. One thread. */
#pragma once

#include "access/audit/row.h"

#include <stdatomic.h>

/* How often one that waits for the network looks at its deadline. */
#define CARRIER_GLANCE (50 * MILLISECOND)
#define CARRIER_TIMEOUT (10 * SECOND)

struct carrier;

struct carrier_operations {
    /* Sends the rows in order. With none, it only checks that the way is still open. After a
     * failure it starts afresh. Blocks. */
    int (*send)(struct carrier *carrier, const struct audit_rows *rows, struct error *err);
    /* Ends the conversation, and returns whether all that was sent has been read. NULL where the
     * receiver acknowledges each send, so that there is never a doubt. */
    bool (*finish)(struct carrier *carrier);
    void (*free)(struct carrier *carrier);
};

struct carrier {
    const struct carrier_operations *operations;
    enum audit_copy copy;
    char *destination;        /* with no secret in it */
    _Atomic int64_t deadline; /* by the steady clock, for all its work; any thread may set it */
};

int carrier_check_syslog(const char *url, struct error *err);
/* Each takes a URL that has been checked, and reaches for nothing yet. */
struct carrier *carrier_for_syslog(const char *url);
struct carrier *carrier_for_webhook(const char *url);

/* One line of JSON, with all that the row's hash is made of. It has no detail, which could not be
 * erased where it goes. */
void carrier_write_row(struct buffer *out, const struct audit_row *row);
