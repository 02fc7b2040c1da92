/* The child of weir unit: its pipes, its lines, and its end. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/socket.h"
#include "cli/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE_BYTES_MAX (2 * MIB)
#define READ_BYTES (64 * KIB)
#define FIRST_LINE_PATIENCE (3 * SECOND)
#define EXIT_PATIENCE (2 * SECOND)

/* In a group of its own, so that a Ctrl-C is ours to deal with, and its children end with it. */
static int spawn(char *const *words, int input, int output, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);

    int status = posix_spawnp(process, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

int program_start(struct program *program, char *const *words, struct error *err)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t process = 0;
    int status = pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0
                     ? errno
                     : spawn(words, input[0], output[1], &process);
    int unwanted[] = {input[0], output[1], status ? input[1] : -1, status ? output[0] : -1};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        if (unwanted[i] >= 0)
            close(unwanted[i]);
    if (status != 0)
        return error_system(err, status, "cannot run %s", words[0]);
    *program = (struct program){words[0], process, .input = input[1], .output = output[0]};
    fcntl(program->input, F_SETFL, O_NONBLOCK);
    fcntl(program->output, F_SETFL, O_NONBLOCK);
    return 0;
}

/* It is not reaped, so that its group's number cannot pass to another meanwhile. */
static bool has_exited_by(const struct program *program, int64_t deadline, siginfo_t *end)
{
    for (;; clock_sleep(5 * MILLISECOND)) {
        *end = (siginfo_t){0};
        waitid(P_PID, (id_t)program->process, end, WEXITED | WNOHANG | WNOWAIT);
        if (end->si_pid != 0 || clock_steady() >= deadline)
            return end->si_pid != 0;
    }
}

void program_stop_all(struct program *programs, size_t count)
{
    int64_t deadline = clock_steady() + EXIT_PATIENCE;
    for (struct program *each = programs; each < programs + count && each->process; each++) {
        kill(-each->process, SIGTERM);
        close(each->input);
    }
    for (struct program *each = programs; each < programs + count && each->process; each++) {
        if (!has_exited_by(each, deadline, &(siginfo_t){0}))
            kill(each->process, SIGKILL); /* it may have left its group */
        kill(-each->process, SIGKILL);
        waitpid(each->process, NULL, 0);
        close(each->output);
        buffer_free(&each->unwritten);
        buffer_free(&each->unread);
        docket_clear(&each->docket);
    }
}

bool program_give(struct program *program, struct slice task, struct buffer *answer)
{
    if (!docket_add(&program->docket, task, answer))
        return false;
    buffer_append_slice(&program->unwritten, task);
    buffer_append_byte(&program->unwritten, '\n');
    if (!program->awaited_since)
        program->awaited_since = clock_steady();
    return true;
}

void program_watch(const struct program *program, struct pollfd watches[PROGRAM_WATCHES])
{
    watches[0] = (struct pollfd){program->output, .events = POLLIN};
    watches[1] =
        (struct pollfd){program->unwritten.length > 0 ? program->input : -1, .events = POLLOUT};
}

static int explain_end(const struct program *program, const char *otherwise, struct error *err)
{
    siginfo_t end;
    if (!has_exited_by(program, clock_steady() + EXIT_PATIENCE, &end))
        return error_set(err, ERROR_IO, "%s has closed its standard %s", program->name, otherwise);
    if (end.si_code != CLD_EXITED)
        return error_set(err, ERROR_IO, "%s was ended by signal %d (%s)", program->name,
                         end.si_status, strsignal(end.si_status));
    return error_set(err, ERROR_IO, "%s exited with status %d%s", program->name, end.si_status,
                     end.si_status ? "" : ": it must go on reading tasks, one a line");
}

static int take_lines(struct program *program, program_listener *listener, void *context,
                      struct error *err)
{
    struct slice rest = buffer_slice(&program->unread);
    struct buffer answer = {0};
    int result = 0;
    for (struct slice line; result == 0 && slice_contains(rest, '\n'); answer.length = 0) {
        slice_split(&rest, '\n', &line);
        result = docket_settle(&program->docket, line, &answer, err);
        if (answer.length == 0)
            continue;
        program->awaited_since = NEVER;
        listener(context, buffer_slice(&answer));
    }
    buffer_free(&answer);
    buffer_consume(&program->unread, program->unread.length - rest.length);
    if (result == 0 && program->unread.length > LINE_BYTES_MAX)
        result = error_set(err, ERROR_TOO_LARGE, "it wrote a line of more than 2 MB");
    return result < 0 ? error_prefix(err, "%s", program->name) : 0;
}

/* One that has ever answered does not buffer, and may take as long as it likes. */
static void warn_if_silent(struct program *program)
{
    if (!program->awaited_since || clock_steady() - program->awaited_since < FIRST_LINE_PATIENCE)
        return;
    program->awaited_since = NEVER;
    report(REPORT_WARNING, "%s has not answered its first task in 3 s: %s", program->name,
           program->unread.length > 0
               ? "it must end each answer with a line break"
               : "unless it is only slow, it buffers its output, and must flush each line (jq "
                 "--unbuffered, python3 -u, stdbuf -oL)");
}

static bool write_some(struct program *program)
{
    if (program->unwritten.length == 0)
        return true;
    ssize_t count = write(program->input, program->unwritten.data, program->unwritten.length);
    buffer_consume(&program->unwritten, (size_t)MAX(count, 0));
    return count >= 0 || socket_would_block(count);
}

int program_tend(struct program *program, program_listener *listener, void *context,
                 struct error *err)
{
    bool is_reading = write_some(program);
    /* Asked first, so that all which it wrote is taken. Its children may keep the pipe open. */
    bool has_exited = has_exited_by(program, 0, &(siginfo_t){0});
    ssize_t count = read(program->output, buffer_reserve(&program->unread, READ_BYTES), READ_BYTES);
    if (count > 0) {
        program->unread.length += (size_t)count;
        return take_lines(program, listener, context, err);
    }
    if (has_exited || !is_reading || !socket_would_block(count))
        return explain_end(program, is_reading ? "output" : "input", err);
    warn_if_silent(program);
    return 0;
}
