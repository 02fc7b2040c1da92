#include "contract/registry.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct registry *registry_start(const struct registry_options *options)
{
    return NULL;
}
void registry_stop(struct registry *registry)
{
}
