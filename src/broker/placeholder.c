#include "broker/listener.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
int listener_post(struct listener *listener, uint64_t party, struct slice topic,
                  struct slice payload, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
