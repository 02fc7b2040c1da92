#include "compute/lua/warden.h"

#include "base/clock.h"
#include "compute/lua/protocol.h"
#include "compute/lua/script.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#define TURN (500 * MILLISECOND)
/* By the wall, beyond twice the deadline. */
#define PATIENCE (20 * SECOND)
#define GLANCE_MAX (50 * MILLISECOND)

/* A worker inherits no secrets from the environment. A sanitized build keeps its settings. */
static void choose_environment(char *chosen[3])
{
    /* Lua's collector frees in bursts, and glibc would keep only seven blocks a size at hand. */
    chosen[0] = "GLIBC_TUNABLES=glibc.malloc.tcache_count=1024";
    chosen[1] = chosen[2] = NULL;
    for (char **each = environ; *each; each++)
        if (slice_starts_with(slice_of(*each), SLICE("ASAN_OPTIONS=")))
            chosen[1] = *each;
}

/* Returns an error number. */
static int spawn(int slate, int socket, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, slate, SLATE_DESCRIPTOR);
    posix_spawn_file_actions_adddup2(&actions, socket, CHANNEL_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHANNEL_DESCRIPTOR + 1);

    /* In a group of its own, so that a Ctrl-C is the hub's to deal with. */
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {"weir", SCRIPT_WORKER_COMMAND, NULL};
    char *environment[3];
    choose_environment(environment);
    int status =
        posix_spawn(process, "/proc/self/exe", &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

/* Returns an error number. */
static int start_with_slate(struct warden *warden, int slate)
{
    if (ftruncate(slate, sizeof(struct slate)) < 0)
        return errno;
    void *mapped = mmap(NULL, sizeof(struct slate), PROT_READ | PROT_WRITE, MAP_SHARED, slate, 0);
    if (mapped == MAP_FAILED)
        return errno;
    warden->slate = mapped;
    warden->slate->hub = getpid();

    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return errno;
    pid_t process;
    int status = spawn(slate, sockets[1], &process);
    close(sockets[1]);
    if (status != 0) {
        close(sockets[0]);
        return status;
    }
    warden->process = process;
    warden->channel = (struct channel){.socket = sockets[0], .asker = -1};
    return clock_getcpuclockid(process, &warden->clock);
}

int warden_start(struct warden *warden, struct error *err)
{
    int slate = memfd_create("weir-lua", MFD_CLOEXEC);
    int status = slate < 0 ? errno : start_with_slate(warden, slate);
    if (slate >= 0)
        close(slate);
    if (status == 0)
        return 0;
    warden_stop(warden);
    return error_set(err, ERROR_IO, "cannot start a Lua worker: %s", strerrordesc_np(status));
}

static void kill_worker(struct warden *warden)
{
    if (!warden->process)
        return;
    kill(warden->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(warden->process, NULL, 0));
    close(warden->channel.socket);
    warden->process = 0;
}

void warden_stop(struct warden *warden)
{
    kill_worker(warden);
    if (warden->slate)
        munmap(warden->slate, sizeof *warden->slate);
    warden->slate = NULL;
}

void warden_free(struct warden *warden)
{
    warden_stop(warden);
    buffer_free(&warden->answers);
}

static int64_t processor_time(const struct warden *warden)
{
    struct timespec time = {0};
    clock_gettime(warden->clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

/* A step, and the worker's processor time when it was first seen. */
struct sighting {
    unsigned step;
    int64_t used;
};

/* The clock is read so that time spent in other calls never counts. */
static bool has_overrun(const struct warden *warden, struct sighting *last)
{
    int64_t used = processor_time(warden);
    unsigned step = atomic_load(&warden->slate->step);
    if (step == last->step)
        return step % 2 == 1 && used - last->used >= warden->deadline;
    *last = (struct sighting){step, processor_time(warden)};
    return false;
}

static enum run_outcome await_answers(struct warden *warden, int64_t began)
{
    struct pollfd worker = {warden->channel.socket, POLLIN, 0};
    int glance = (int)(MIN(warden->deadline / 8, GLANCE_MAX) / MILLISECOND) + 1;
    struct sighting last = {0};
    while (poll(&worker, 1, glance) <= 0) {
        if (has_overrun(warden, &last)) {
            kill_worker(warden);
            /* It may have finished that call at the last moment. */
            return atomic_load(&warden->slate->step) == last.step ? RUN_OVERRAN : RUN_DIED;
        }
        int64_t now = clock_steady();
        if (now >= warden->channel.deadline)
            return RUN_STALLED;
        if (now - began >= TURN)
            atomic_store(&warden->slate->should_stop, true);
    }
    return recv(worker.fd, &(char){0}, 1, MSG_DONTWAIT) == 1 ? RUN_ANSWERED : RUN_DIED;
}

enum run_outcome warden_exchange(struct warden *warden, struct slice frame)
{
    struct slate *slate = warden->slate;
    struct error err;
    int64_t began = clock_steady();
    atomic_store(&slate->length, 0);
    atomic_store(&slate->should_stop, false);
    warden->channel.deadline = began + 2 * warden->deadline + PATIENCE;
    enum run_outcome outcome;
    if (channel_send(&warden->channel, FRAME_QUERY, frame, &err) == 0)
        outcome = await_answers(warden, began);
    else
        outcome = err.code == ERROR_BUSY ? RUN_STALLED : RUN_DIED;

    /* A copy, which cannot change while it is read. */
    size_t length = atomic_load(&slate->length);
    warden->answers.length = 0;
    buffer_append(&warden->answers, slate->answers, MIN(length, SLATE_BYTES));
    if (outcome != RUN_ANSWERED)
        warden_stop(warden);
    return outcome;
}
