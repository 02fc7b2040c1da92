#include "compute/notify/notifier.h"

int notifier_check(const struct snapshot *snapshot, const struct document *document,
                   struct error *err)
{
    (void)snapshot;
    (void)document;
    (void)err;
    return 0;
}

struct notifier *notifier_new(struct catalog *catalog, struct lake *lake)
{
    (void)catalog;
    (void)lake;
    return NULL;
}

void notifier_hear(void *context, const struct stream_readings *streams, size_t count,
                   log_position end)
{
    (void)context;
    (void)streams;
    (void)count;
    (void)end;
}

void notifier_start(struct notifier *notifier, struct refinery *refinery)
{
    (void)notifier;
    (void)refinery;
}

void notifier_stop(struct notifier *notifier)
{
    (void)notifier;
}

void notifier_free(struct notifier *notifier)
{
    (void)notifier;
}

void notifier_follow(struct notifier *notifier)
{
    (void)notifier;
}

void notifier_add_status(struct notifier *notifier, const struct document *document, json_t *status)
{
    (void)notifier;
    (void)document;
    (void)status;
}
