/* weir unit: joins a hub's tasks to programs that read and write JSON lines. The programs outlast
 * the connection. If one fails the command ends, and the hub gives its tasks to other units. */
#include "cli/unit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/report.h"
#include "base/text.h"
#include "broker/unit_desk.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define JOBS_MAX 64
#define LOOK_INTERVAL (250 * MILLISECOND)
#define FIRST_DELAY (250 * MILLISECOND)
#define LONGEST_DELAY (8 * SECOND)

struct runner {
    struct remote *remote;
    const struct arguments *arguments;
    char *id, *registration;
    int signals; /* can be read once SIGINT or SIGTERM has come */
    struct program programs[JOBS_MAX];
    size_t jobs;

    struct endpoint endpoint;
    struct uplink *uplink; /* NULL between connections */
    bool has_joined;       /* ever */
    int64_t delay;         /* before the last try; zero while it is registered */
    int64_t next_try;
};

/* Without a connection it is of no use: the hub has given the task to another unit. */
static void take_answer(void *context, struct slice answer)
{
    struct runner *runner = context;
    if (runner->uplink)
        uplink_add_answer(runner->uplink, answer);
}

static void take_task(void *context, struct slice task)
{
    struct runner *runner = context;
    struct program *idlest = &runner->programs[0];
    for (size_t i = 1; i < runner->jobs; i++)
        if (runner->programs[i].docket.count < idlest->docket.count)
            idlest = &runner->programs[i];
    struct buffer answer = {0};
    if (!program_give(idlest, task, &answer))
        take_answer(runner, buffer_slice(&answer));
    buffer_free(&answer);
}

static int connect_anew(struct runner *runner, struct error *err)
{
    struct uplink_options options = {
        .id = runner->id,
        .token = remote_token(runner->remote),
        .registration = runner->registration,
        .authorities = arguments_or_environment(runner->arguments, "ca-file", "WEIR_CA_FILE"),
        .interrupter = runner->signals,
        .take_task = take_task,
        .context = runner,
    };
    if (endpoint_find(runner->remote, runner->arguments, &runner->endpoint, err) < 0)
        return -1;
    if (!options.token)
        return error_set(err, ERROR_FORBIDDEN,
                         "no token: give --token, or the hub's directory as --data");
    runner->uplink = uplink_open(&options, &runner->endpoint, err);
    return runner->uplink ? 0 : -1;
}

/* A first connection that fails is more likely a mistake than a restart, and is not tried again. */
static int back_off(struct runner *runner, const struct error *err)
{
    uplink_close(runner->uplink);
    runner->uplink = NULL;
    if (!runner->has_joined || err->code == ERROR_FORBIDDEN)
        return -1;
    if (runner->delay < LONGEST_DELAY)
        report(REPORT_WARNING, "%s; trying again", err->message);
    runner->delay = MIN(MAX(2 * runner->delay, FIRST_DELAY), LONGEST_DELAY);
    runner->next_try = clock_steady() + runner->delay;
    return 0;
}

static int tend_uplink(struct runner *runner, struct error *err)
{
    if (!runner->uplink && clock_steady() < runner->next_try)
        return 0;
    if ((!runner->uplink && connect_anew(runner, err) < 0) || uplink_tend(runner->uplink, err) < 0)
        return back_off(runner, err);
    if (uplink_is_registered(runner->uplink) && (runner->delay > 0 || !runner->has_joined)) {
        report(REPORT_INFO, "the unit \"%s\" is registered at %s with %s", runner->id,
               runner->endpoint.address, runner->registration);
        runner->has_joined = true;
        runner->delay = 0;
    }
    return 0;
}

static bool is_told_to_stop(const struct runner *runner)
{
    return poll(&(struct pollfd){runner->signals, .events = POLLIN}, 1, 0) > 0;
}

static void await_event(const struct runner *runner)
{
    struct pollfd watches[2 + JOBS_MAX * PROGRAM_WATCHES] = {
        {runner->signals, .events = POLLIN},
        {runner->uplink ? uplink_socket(runner->uplink) : -1, .events = POLLIN}};
    for (size_t i = 0; i < runner->jobs; i++)
        program_watch(&runner->programs[i], &watches[2 + i * PROGRAM_WATCHES]);
    poll(watches, 2 + runner->jobs * PROGRAM_WATCHES, LOOK_INTERVAL / MILLISECOND);
}

static int take_turn(struct runner *runner, struct error *err)
{
    for (size_t i = 0; i < runner->jobs; i++)
        if (program_tend(&runner->programs[i], take_answer, runner, err) < 0)
            return -1;
    return tend_uplink(runner, err);
}

/* A signal may have reached the program too, or cut a call short, so it excuses any failure. */
static int serve(struct runner *runner, char *const *words, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < runner->jobs; i++)
        result = program_start(&runner->programs[i], words, err);
    while (result == 0 && !is_told_to_stop(runner) && (result = take_turn(runner, err)) == 0)
        await_event(runner);
    uplink_close(runner->uplink);
    program_stop_all(runner->programs, runner->jobs);
    return is_told_to_stop(runner) ? 0 : result;
}

static int watch_signals(struct runner *runner, struct error *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no exit could be seen */
    runner->signals = signalfd(-1, &stops, SFD_CLOEXEC);
    return runner->signals < 0 ? error_system(err, errno, "cannot watch for signals") : 0;
}

static int read_id(struct runner *runner, struct arguments *arguments, struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    runner->id = arguments_has(arguments, "id") ? memory_copy_text(arguments_text(arguments, "id"))
                                                : memory_printf("%s-%d", host, (int)getpid());
    struct slice id = slice_of(runner->id);
    if (id.length <= UNIT_ID_BYTES_MAX && text_is_utf8(id) && !topic_name_problem(id) &&
        !slice_contains(id, '/'))
        return 0;
    error_format(err, ERROR_INVALID, "it must be 1 to %d bytes of text, without /, + or #",
                 UNIT_ID_BYTES_MAX);
    return arguments_blame_flag(arguments, "id", err);
}

/* The hub judges the names. */
static json_t *list_functions(const struct arguments *arguments)
{
    if (arguments_has(arguments, "function"))
        return command_split_list(arguments_text(arguments, "function"));
    const char *slash = strrchr(arguments->words[0], '/');
    const char *name = slash ? slash + 1 : arguments->words[0];
    json_t *functions = json_array();
    json_array_append_new(functions, json_stringn(name, strcspn(name, ".")));
    return functions;
}

static int read_flags(struct runner *runner, struct arguments *arguments, struct error *err)
{
    int64_t jobs = 0;
    if (arguments_quantity(arguments, "jobs", quantity_parse_count, 1, JOBS_MAX, &jobs, err) < 0)
        return -1;
    runner->jobs = (size_t)jobs;
    json_t *registration = json_pack("{sosI}", "functions", list_functions(arguments),
                                     "concurrency", (json_int_t)jobs);
    runner->registration = keys_to_text(registration);
    json_decref(registration);
    return read_id(runner, arguments, err);
}

static int run_unit(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct runner runner = {.remote = remote, .arguments = arguments};
    char **words = memory_new((size_t)arguments->word_count + 1, sizeof(char *));
    for (int i = 0; i < arguments->word_count; i++)
        words[i] = arguments->words[i];
    int result = read_flags(&runner, arguments, err) < 0 ? -1 : watch_signals(&runner, err);
    if (result == 0) {
        result = serve(&runner, words, err);
        close(runner.signals);
    }
    free((void *)words);
    free(runner.registration);
    free(runner.id);
    return result;
}

static const struct flag flags[] = {
    {"function", "NAMES", NULL, "what it computes, parted by commas; else the program's name", 0},
    {"id", "ID", NULL, "the unit's name; else the host's, and the process number", 0},
    {"jobs", "N", "1", "run this many copies, and take as many tasks at once", 'j'},
    {"mqtt", "HOST:PORT", NULL, "the hub's MQTT, if --data or --url does not lead to it", 0},
    {"mqtts", "HOST:PORT", NULL, "the same, with TLS", 0},
    {0},
};

const struct command unit_command = {
    .name = "unit",
    .usage = "-- PROGRAM [ARGUMENT...]",
    .summary = "Make a compute unit of a program that reads and writes lines of JSON",
    .example =
        "weir unit --function double -- jq -c --unbuffered '{double: (.reading.temp * 2)}'\n"
        "\n"
        "The program stays running. It reads one task a line, {\"id\",\"function\",\"reading\"},\n"
        "and for each writes and flushes one line: {\"id\",\"result\"}, {\"id\",\"error\"}, or\n"
        "only the result, which is then for the oldest task. No shell is involved.",
    .words_min = 1,
    .words_max = INT_MAX,
    .flags = {flags, remote_flags},
    .run_on_hub = run_unit,
};
