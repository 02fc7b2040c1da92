/* Sockets that are being closed gently. Closing one on which bytes still arrive resets it, and a
 * reset destroys what its peer has not read yet: the last acknowledgements, and the reason. So the
 * write side is shut first, and input is discarded for a while. The loop's thread only. */
#pragma once

#include "base/slice.h"

#include <uv.h>

struct lingerer;

struct lingerers {
    uv_timer_t timer;
    struct lingerer *list; /* oldest first */
    size_t count;
    size_t unsent_bytes;
    bool is_ending;
};

void linger_init(struct lingerers *lingerers, uv_loop_t *loop);
/* Takes a socket that is not being polled. `unsent` is copied and sent first, if there is room. */
void linger_add(struct lingerers *lingerers, int socket, struct slice unsent);
/* Frees a descriptor at once. False if there is none to free. */
bool linger_evict(struct lingerers *lingerers);
/* No more will be added. Their handles leave the loop within a second of its running. */
void linger_end(struct lingerers *lingerers);
