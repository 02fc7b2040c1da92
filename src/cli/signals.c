#include "cli/signals.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static sigset_t held;

static void hold(int number)
{
    sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, NULL);
}

void signals_hold_stop(void)
{
    hold(SIGTERM);
    hold(SIGINT);
}

void signals_hold_reload(void)
{
    /* SQL workers inherit the ignoring, and so outlive a SIGHUP to the whole service. Linux still
     * queues an ignored signal for a process that blocks it. */
    signal(SIGHUP, SIG_IGN);
    hold(SIGHUP);
}

enum signal_meaning signals_wait(int64_t timeout)
{
    struct timespec time = {timeout / SECOND, timeout % SECOND * 1000};
    long number = TEMP_FAILURE_RETRY(sigtimedwait(&held, NULL, timeout == NEVER ? NULL : &time));
    return number < 0 ? SIGNAL_NONE : number == SIGHUP ? SIGNAL_RELOAD : SIGNAL_STOP;
}
