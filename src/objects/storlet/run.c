/* Feeds a storlet, collects what it writes, and holds it to its limits. */
#include "base/clock.h"
#include "base/text.h"
#include "objects/storlet/protocol.h"
#include "objects/storlet/sandbox.h"
#include "objects/storlet/usage.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define MEASURE_INTERVAL (10 * MILLISECOND)
#define COMPLAINT_BYTES_MAX 800 /* the last ones, where a traceback has its cause */
#define PIECE_BYTES (64 * KIB)
#define STATUS_NOT_STARTED 127

struct pump {
    struct storlet_run *run;
    const struct program_limits *limits;
    struct sandbox sandbox;
    int64_t deadline, next_measure;
    off_t fed, written;
    struct buffer errors, answer;
    char piece[PIECE_BYTES];
};

static int feed(struct pump *pump, struct error *err)
{
    ssize_t length = pread(pump->run->input, pump->piece, PIECE_BYTES, pump->fed);
    if (length == 0) {
        sandbox_close(&pump->sandbox, SLOT_INPUT);
        return 0;
    }
    if (length > 0)
        length = write(pump->sandbox.ends[SLOT_INPUT], pump->piece, (size_t)length);
    if (length < 0 && errno != EAGAIN && errno != EINTR)
        return error_system(err, errno, "cannot give it the object");
    pump->fed += MAX(length, 0);
    return 0;
}

static int keep_output(struct pump *pump, struct slice piece, struct error *err)
{
    if (pump->written + (off_t)piece.length > pump->limits->output)
        return error_set(err, ERROR_TOO_LARGE, "it passed its limit on output, of %lld bytes",
                         (long long)pump->limits->output);
    pump->written += (off_t)piece.length;
    return pump->run->keep(pump->run->context, piece, err);
}

static int collect(struct pump *pump, enum slot slot, struct error *err)
{
    ssize_t length = read(pump->sandbox.ends[slot], pump->piece, PIECE_BYTES);
    if (length < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : error_system(err, errno, "cannot read it");
    if (length == 0) {
        sandbox_close(&pump->sandbox, slot);
        return 0;
    }
    struct slice piece = {pump->piece, (size_t)length};
    if (slot == SLOT_OUTPUT)
        return keep_output(pump, piece, err);
    buffer_append_slice(slot == SLOT_ERRORS ? &pump->errors : &pump->answer, piece);
    if (pump->errors.length > COMPLAINT_BYTES_MAX)
        buffer_consume(&pump->errors, pump->errors.length - COMPLAINT_BYTES_MAX);
    return pump->answer.length <= PROTOCOL_ANSWER_MAX
               ? 0
               : error_set(err, ERROR_TOO_LARGE, "it wrote more than %zu KB to descriptor 3",
                           PROTOCOL_ANSWER_MAX / KIB);
}

static bool has_ended(const struct pump *pump)
{
    const int *ends = pump->sandbox.ends;
    return ends[SLOT_OUTPUT] < 0 && ends[SLOT_ERRORS] < 0 && ends[SLOT_ANSWER] < 0;
}

static int check_limits(struct pump *pump, struct error *err)
{
    int64_t now = clock_steady();
    if (now >= pump->deadline)
        return error_set(err, ERROR_TOO_LARGE, "it passed its limit on time, of %gs",
                         (double)pump->limits->time / SECOND);
    if (now < pump->next_measure)
        return 0;
    pump->next_measure = now + MEASURE_INTERVAL;
    int64_t bytes = usage_measure(pump->sandbox.root);
    /* Its mounts go with its last process. */
    if (bytes < 0 && errno != ENOENT)
        return error_system(err, errno, "cannot measure its memory");
    return bytes <= pump->limits->memory
               ? 0
               : error_set(err, ERROR_TOO_LARGE, "it passed its limit on memory, of %gMB",
                           (double)pump->limits->memory / MIB);
}

static int pump_once(struct pump *pump, struct error *err)
{
    enum {
        CALLER = SLOT_ANSWER + 1
    };
    struct pollfd wanted[] = {[CALLER] = {pump->run->socket, POLLRDHUP, 0}};
    for (int slot = 0; slot < CALLER; slot++)
        wanted[slot] =
            (struct pollfd){pump->sandbox.ends[slot], slot == SLOT_INPUT ? POLLOUT : POLLIN, 0};
    if (poll(wanted, COUNT_OF(wanted), MEASURE_INTERVAL / MILLISECOND) < 0 && errno != EINTR)
        return error_system(err, errno, "cannot wait for it");
    if (wanted[CALLER].revents)
        return error_set(err, ERROR_BUSY, "it was stopped, as its caller has gone");
    for (int slot = 0; slot < CALLER; slot++)
        if (wanted[slot].revents &&
            (slot == SLOT_INPUT ? feed(pump, err) : collect(pump, slot, err)) < 0)
            return -1;
    return 0;
}

static int pump_all(struct pump *pump, struct error *err)
{
    pump->deadline = clock_steady() + pump->limits->time;
    while (!has_ended(pump))
        if (check_limits(pump, err) < 0 || pump_once(pump, err) < 0)
            return -1;
    int status = sandbox_wait(&pump->sandbox);
    if (status == 0)
        return protocol_read_answer(pump->run, buffer_slice(&pump->answer), err);
    /* Even the status is the storlet's to choose, and could tell of the object. */
    buffer_printf(&pump->errors, " (exit status %d%s)", status,
                  status == STATUS_NOT_STARTED ? ": a program that it needs is not there" : "");
    return error_set(err, ERROR_INVALID, "it failed");
}

/* As one line of UTF-8, or NULL. */
static char *make_complaint(struct slice errors)
{
    struct buffer line = {0};
    for (errors = slice_trim(errors); errors.length > 0;) {
        size_t length = text_character_length(errors);
        if (length > 0 && (unsigned char)errors.data[0] > ' ')
            buffer_append(&line, errors.data, length);
        else if (line.length > 0 && line.data[line.length - 1] != ' ')
            buffer_append_byte(&line, ' ');
        errors = slice_after(errors, MAX(length, 1));
    }
    return line.length > 0 ? buffer_text(&line) : NULL;
}

static int run_in_sandbox(struct storlet_run *run, const struct words *environment,
                          char **complaint, struct error *err)
{
    const struct program *program = run->storlet->spec;
    struct pump *pump = memory_new(1, sizeof *pump);
    pump->run = run;
    pump->limits = &program->limits;
    int result =
        sandbox_start(&pump->sandbox, program, environment, err) < 0 ? -1 : pump_all(pump, err);
    sandbox_stop(&pump->sandbox);
    if (result < 0)
        *complaint = make_complaint(buffer_slice(&pump->errors));
    buffer_free(&pump->errors);
    buffer_free(&pump->answer);
    free(pump);
    return result;
}

int storlet_run(struct storlet_run *run, char **complaint, struct error *err)
{
    *complaint = NULL;
    run->meta_changes = NULL;
    run->media_type = NULL;
    struct words environment = {0};
    int result = protocol_write_environment(run, &environment, err) < 0
                     ? -1
                     : run_in_sandbox(run, &environment, complaint, err);
    words_free(&environment);
    return result < 0 ? error_prefix(err, "storlet \"%s\"", run->storlet->name) : 0;
}
