/* The hub's hold on one worker process. Nothing that the worker does can block the caller for long,
 * or touch its memory. One thread calls it, and the worker dies if that thread ends. */
#pragma once

#include "base/buffer.h"
#include "query/channel.h"

#include <sys/types.h>

/* Zero it, and set the deadline. */
struct warden {
    int64_t deadline;      /* for one call, in processor time */
    struct buffer answers; /* to the last frame. They are not to be trusted */

    pid_t process; /* zero if there is no worker */
    clockid_t clock;
    struct channel channel;
    struct slate *slate;
};

/* Whatever it is, `answers` has those that were finished. After any but the first, the worker is
 * gone. */
enum run_outcome {
    RUN_ANSWERED,
    RUN_OVERRAN, /* in the call after the last answer */
    RUN_DIED,
    RUN_STALLED, /* it was given no processor, which is no fault of the script's */
};

int warden_start(struct warden *warden, struct error *err);
/* Sends a frame, and waits for its answers. No call is begun after half a second. */
enum run_outcome warden_exchange(struct warden *warden, struct slice frame);
/* Kills the worker, if there is one. */
void warden_stop(struct warden *warden);
void warden_free(struct warden *warden);
