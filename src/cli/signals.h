/* The signals of a process that runs a hub. They are blocked in every thread, and the main thread
 * takes them when it is ready to, so hold them before starting another. */
#pragma once

#include <stdint.h>

enum signal_meaning {
    SIGNAL_NONE,
    SIGNAL_STOP,   /* SIGTERM or SIGINT */
    SIGNAL_RELOAD, /* SIGHUP */
};

void signals_hold_stop(void);
/* Without this, SIGHUP ends the process as it does any other. */
void signals_hold_reload(void);
/* For one of those that are held. `timeout` may be NEVER. */
enum signal_meaning signals_wait(int64_t timeout);
