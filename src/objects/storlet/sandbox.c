#include "objects/storlet/sandbox.h"

#include "base/fs.h"
#include "base/text.h"
#include "objects/storlet/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_MILLISECONDS_MAX 30000
#define MESSAGE_BYTES_MAX 512

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* The storlet gets pipes and no file, for it could open a file again through /proc, to write. */
static int open_slot(enum slot slot, int *ours, int *theirs)
{
    if (slot == SLOT_PROGRAM || slot == SLOT_FILTER) {
        *theirs = memfd_create("storlet", MFD_CLOEXEC);
        return *theirs;
    }
    int pair[2];
    if ((slot == SLOT_GATE ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)
                           : pipe2(pair, O_CLOEXEC)) < 0)
        return -1;
    *ours = pair[slot == SLOT_INPUT];
    *theirs = pair[slot != SLOT_INPUT];
    /* So that /dev/stdout and the like can be opened by another user than the hub's. */
    return fchmod(*theirs, DEFFILEMODE) < 0 ? -1 : fcntl(*ours, F_SETFL, O_NONBLOCK);
}

/* Or putting one descriptor in its slot could close another that has yet to be put. */
static int move_above_slots(int *descriptor)
{
    int moved = fcntl(*descriptor, F_DUPFD_CLOEXEC, SLOTS);
    if (moved >= 0) {
        close(*descriptor);
        *descriptor = moved;
    }
    return moved;
}

static int open_slots(struct sandbox *sandbox, int theirs[SLOTS], struct slice code,
                      struct error *err)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (open_slot(slot, &sandbox->ends[slot], &theirs[slot]) < 0 ||
            move_above_slots(&theirs[slot]) < 0)
            return error_system(err, errno, "cannot open its descriptors");
    if (filter_write(theirs[SLOT_FILTER], err) < 0)
        return -1;
    if (lseek(theirs[SLOT_FILTER], 0, SEEK_SET) < 0 ||
        pwrite(theirs[SLOT_PROGRAM], code.data, code.length, 0) != (ssize_t)code.length)
        return error_system(err, errno, "cannot hand over the program");
    return 0;
}

static int spawn(pid_t *process, const int theirs[SLOTS], const struct words *command,
                 const struct words *environment, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int slot = 0; slot < SLOTS; slot++)
        posix_spawn_file_actions_adddup2(&actions, theirs[slot], slot);
    posix_spawn_file_actions_addclosefrom_np(&actions, SLOTS);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int status = posix_spawn(process, command->items[0], &actions, &attributes, command->items,
                             environment->items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0 ? 0 : error_system(err, status, "cannot start %s", command->items[0]);
}

static int launch(struct sandbox *sandbox, const struct program *program,
                  const struct words *environment, struct error *err)
{
    int theirs[SLOTS];
    for (int slot = 0; slot < SLOTS; slot++)
        theirs[slot] = -1;
    struct words command = {0};
    bool is_launched = layout_write_command(&program->limits, &command, err) == 0 &&
                       open_slots(sandbox, theirs, buffer_slice(&program->code), err) == 0 &&
                       spawn(&sandbox->bubblewrap, theirs, &command, environment, err) == 0;
    words_free(&command);
    sandbox->unread = theirs[SLOT_INPUT];
    for (int slot = SLOT_OUTPUT; slot < SLOTS; slot++)
        close_once(&theirs[slot]);
    return is_launched ? 0 : -1;
}

/* Empty at the end, or if nothing comes in time. */
static struct slice await_message(int descriptor, char message[MESSAGE_BYTES_MAX])
{
    struct pollfd wanted = {descriptor, POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&wanted, 1, START_MILLISECONDS_MAX));
    ssize_t length = read(descriptor, message, MESSAGE_BYTES_MAX);
    return (struct slice){message, (size_t)MAX(length, 0)};
}

/* The program has not run, so the words are bubblewrap's own. */
static int explain_failure(struct sandbox *sandbox, struct error *err)
{
    char message[MESSAGE_BYTES_MAX];
    struct slice words = slice_trim(await_message(sandbox->ends[SLOT_ERRORS], message));
    return error_set(err, ERROR_IO,
                     "it needs bubblewrap 0.8 or later, and leave to make user namespaces: %.*s",
                     SLICE_ARGS(words.length && text_is_utf8(words) ? words : SLICE("it failed")));
}

static int find_first_process(struct sandbox *sandbox, struct error *err)
{
    char message[MESSAGE_BYTES_MAX];
    struct slice text = await_message(sandbox->ends[SLOT_INFO], message);
    json_t *info = json_loadb(text.data, text.length, 0, NULL);
    pid_t id = (pid_t)json_integer_value(json_object_get(info, "child-pid"));
    json_decref(info);
    sandbox->first = (int)syscall(SYS_pidfd_open, id, 0);
    if (sandbox->first >= 0)
        sandbox->root = open(PATH_FORMAT("/proc/%d/root", id), O_PATH | O_CLOEXEC);
    return sandbox->root >= 0 ? 0 : error_system(err, errno, "cannot watch its processes");
}

static int open_gate(struct sandbox *sandbox, struct error *err)
{
    char message[MESSAGE_BYTES_MAX];
    int gate = sandbox->ends[SLOT_GATE];
    if (await_message(gate, message).length == 0)
        return explain_failure(sandbox, err);
    if (find_first_process(sandbox, err) < 0)
        return -1;
    return send(gate, "\n", 1, MSG_NOSIGNAL) == 1 ? 0 : error_system(err, errno, "it has gone");
}

int sandbox_start(struct sandbox *sandbox, const struct program *program,
                  const struct words *environment, struct error *err)
{
    *sandbox = (struct sandbox){.unread = -1, .first = -1, .root = -1};
    for (int slot = 0; slot < SLOTS; slot++)
        sandbox->ends[slot] = -1;
    if (launch(sandbox, program, environment, err) == 0 && open_gate(sandbox, err) == 0)
        return 0;
    err->code = ERROR_IO;
    return error_prefix(err, "it did not run, for lack of a sandbox");
}

void sandbox_close(struct sandbox *sandbox, enum slot slot)
{
    close_once(&sandbox->ends[slot]);
}

int sandbox_wait(struct sandbox *sandbox)
{
    int status = 0;
    pid_t ended = (pid_t)TEMP_FAILURE_RETRY(waitpid(sandbox->bubblewrap, &status, 0));
    sandbox->bubblewrap = 0;
    if (ended < 0)
        return EXIT_FAILURE;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void sandbox_stop(struct sandbox *sandbox)
{
    if (sandbox->first >= 0) {
        syscall(SYS_pidfd_send_signal, sandbox->first, SIGKILL, NULL, 0);
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){sandbox->first, POLLIN, 0}, 1, -1));
    }
    if (sandbox->bubblewrap > 0) {
        kill(-sandbox->bubblewrap, SIGKILL);
        sandbox_wait(sandbox);
    }
    /* A hub that is a container's first process inherits it. */
    if (sandbox->first >= 0)
        waitid(P_PIDFD, (id_t)sandbox->first, &(siginfo_t){0}, WEXITED | WNOHANG);
    for (int slot = 0; slot < SLOTS; slot++)
        sandbox_close(sandbox, slot);
    close_once(&sandbox->unread);
    close_once(&sandbox->first);
    close_once(&sandbox->root);
}
