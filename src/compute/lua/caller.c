#include "compute/lua/caller.h"

#include "base/clock.h"
#include "compute/lua/agenda.h"
#include "compute/lua/protocol.h"
#include "compute/lua/result.h"
#include "compute/lua/warden.h"
#include "compute/process/process.h"
#include "reading/render.h"

#define DEFAULT_DEADLINE SECOND
#define TAKE_TIME (500 * MILLISECOND)
/* A worker may have ended for being idle, and the next been killed from outside. */
#define TRIES_MAX 3

struct caller {
    struct memos memos; /* first, for memo_type */
    struct slice code;
    struct warden warden;
    struct agenda *agenda;
    struct result_writer writer;
    struct buffer quotation;
    size_t stride; /* the most rows for the next agenda */
    int tries;     /* that have come to nothing, for the next row */
};

/* One call of `take`. */
struct turn {
    struct caller *caller;
    struct input_rows rows; /* those that are left */
    struct yield *yield;
};

struct answer {
    uint8_t kind;
    struct slice body, state;
};

static void *open_caller(const struct operator_setting *setting, struct error *err)
{
    (void)err;
    const struct process *process = setting->document->spec;
    struct caller *caller = memory_new(1, sizeof *caller);
    caller->memos = (struct memos){setting->states, &process->computation};
    caller->code = slice_of(process->lua);
    caller->warden.deadline = process->deadline ? process->deadline : DEFAULT_DEADLINE;
    caller->agenda = agenda_new(&caller->memos, caller->code);
    caller->stride = AGENDA_CALLS_MAX;
    return caller;
}

static void close_caller(void *self)
{
    struct caller *caller = self;
    warden_free(&caller->warden);
    agenda_free(caller->agenda);
    result_writer_free(&caller->writer);
    buffer_free(&caller->quotation);
    free(caller);
}

static bool read_answer(struct reader *reader, struct answer *answer)
{
    answer->kind = reader_byte(reader);
    answer->body = reader_sized(reader);
    answer->state = answer->kind == ANSWER_CHANGED ? reader_sized(reader) : SLICE("");
    return !reader->failed && answer->kind >= ANSWER_RETURNED && answer->kind <= ANSWER_FAILED &&
           answer->state.length <= SCRIPT_STATE_BYTES_MAX;
}

static int refuse_for_room(struct error *err)
{
    return error_set(err, ERROR_TOO_LARGE, "the states of this process have reached %zu MB",
                     STATES_BYTES_MAX / MIB);
}

/* Even of a reading whose call fails: else a function that needs two inputs would never get any. */
static int keep_latest(const struct turn *turn, const struct cause *cause, struct error *err)
{
    const struct memos *memos = &turn->caller->memos;
    if (memos->computation->input_count == 1)
        return 0;
    const struct input_row *row = turn->rows.each;
    struct slice plain = agenda_write_reading(turn->caller->agenda, &turn->rows, row);
    bool is_kept = memo_offer_latest(memos, cause->device, row->input, cause->ts, plain) &&
                   (!memos->computation->mixes_devices ||
                    memo_offer_latest(memos, MEMO_ANY_DEVICE, row->input, cause->ts, plain));
    return is_kept ? 0 : refuse_for_room(err);
}

static void reject(const struct turn *turn, struct slice reason)
{
    struct buffer *quotation = &turn->caller->quotation;
    const struct input_row *row = turn->rows.each;
    quotation->length = 0;
    render_reading(quotation, turn->rows.schemas[row->input], row->batch, row->row);
    yield_reject(turn->yield, buffer_slice(quotation), reason);
}

static int follow_answer(const struct turn *turn, struct slice device, const struct answer *answer,
                         struct error *err)
{
    struct caller *caller = turn->caller;
    if (answer->kind == ANSWER_FAILED) {
        reject(turn, answer->body);
        return 0;
    }
    struct memo *memo = NULL;
    if (answer->kind == ANSWER_CHANGED &&
        !(memo = memo_reserve(&caller->memos, device, answer->state.length)))
        return refuse_for_room(err);
    if (result_yield(&caller->writer, answer->body, turn->yield, err) < 0)
        return -1;
    if (memo && !turn->yield->cause.is_refused)
        memo_set_state(&caller->memos, memo, answer->state);
    return 0;
}

/* Takes the next row. False if the hub has refused what the worker took to be done, so that its
 * later answers may rest on a state that never came to be. */
static bool take_row(struct turn *turn, const struct answer *answer)
{
    struct error err;
    struct cause cause = cause_of(turn->rows.each);
    yield_begin_cause(turn->yield, &cause);
    bool is_followed = keep_latest(turn, &cause, &err) == 0 &&
                       follow_answer(turn, cause.device, answer, &err) == 0;
    if (!is_followed)
        reject(turn, slice_of(err.message));
    turn->rows.each++;
    turn->rows.count--;
    turn->caller->tries = 0;
    return is_followed && (answer->kind == ANSWER_FAILED || !turn->yield->cause.is_refused);
}

static void fail_row(struct turn *turn, const char *reason)
{
    take_row(turn, &(struct answer){.kind = ANSWER_FAILED, .body = slice_of(reason)});
}

static bool may_take(const struct turn *turn)
{
    return turn->rows.count > 0 && !yield_is_full(turn->yield);
}

/* Returns whether the next row is the one that the worker came to after its last answer. */
static bool take_answers(struct turn *turn, size_t asked)
{
    struct reader reader = {.rest = buffer_slice(&turn->caller->warden.answers)};
    for (struct answer answer; asked > 0 && may_take(turn); asked--) {
        if (!reader_has_more(&reader))
            return true;
        if (!read_answer(&reader, &answer)) {
            warden_stop(&turn->caller->warden);
            return false;
        }
        if (!take_row(turn, &answer))
            return false;
    }
    return false;
}

static int refuse_overrun(const struct caller *caller, const char *subject, struct error *err)
{
    return error_set(err, ERROR_INVALID, "%s was stopped at its deadline of %g s", subject,
                     (double)caller->warden.deadline / SECOND);
}

/* ERROR_INVALID means that the script is at fault. */
static int start_worker(struct caller *caller, struct error *err)
{
    if (warden_start(&caller->warden, err) < 0)
        return -1;
    enum run_outcome outcome = warden_exchange(&caller->warden, caller->code);
    struct reader reader = {.rest = buffer_slice(&caller->warden.answers)};
    struct answer answer;
    bool is_answered = read_answer(&reader, &answer);
    if (outcome == RUN_ANSWERED && is_answered && answer.kind == ANSWER_RETURNED)
        return 0;
    warden_stop(&caller->warden);
    if (is_answered && answer.kind == ANSWER_FAILED)
        return error_set(err, ERROR_INVALID, "%.*s", SLICE_ARGS(answer.body));
    return outcome == RUN_OVERRAN
               ? refuse_overrun(caller, "the code outside the function", err)
               : error_set(err, ERROR_IO, "the Lua worker did not start: see the hub's output");
}

static int call_worker(struct turn *turn, struct error *err)
{
    struct caller *caller = turn->caller;
    struct input_rows offered = turn->rows;
    size_t before = turn->rows.count;
    size_t asked;
    offered.count = MIN(offered.count, caller->stride);
    struct slice agenda = agenda_write(caller->agenda, &offered, &asked);
    enum run_outcome outcome = warden_exchange(&caller->warden, agenda);
    if (take_answers(turn, asked) && outcome == RUN_OVERRAN) {
        refuse_overrun(caller, "the function", err);
        fail_row(turn, err->message);
    }

    /* Calls whose answers go unused are made again, so ask for about as many as get used. */
    size_t taken = before - turn->rows.count;
    caller->stride = taken < asked ? taken + 1 : MIN(2 * caller->stride, AGENDA_CALLS_MAX);
    if (outcome == RUN_STALLED)
        return error_set(err, ERROR_BUSY, "the Lua worker gets no processor time");
    if (taken == 0 && ++caller->tries >= TRIES_MAX)
        fail_row(turn, "the function ended its worker each time that it was tried");
    return 0;
}

static int advance(struct turn *turn, struct error *err)
{
    if (turn->caller->warden.process || start_worker(turn->caller, err) == 0)
        return call_worker(turn, err);
    if (err->code != ERROR_INVALID)
        return -1;
    /* Code that cannot be loaded costs one deadline for them all. */
    while (may_take(turn))
        fail_row(turn, err->message);
    return 0;
}

static ssize_t take(void *self, const struct input_rows *rows, struct yield *yield,
                    struct error *err)
{
    struct turn turn = {self, *rows, yield};
    int64_t end = clock_steady() + TAKE_TIME;
    int result = 0;
    while (result == 0 && may_take(&turn) &&
           (turn.rows.count == rows->count || clock_steady() < end))
        result = advance(&turn, err);
    size_t taken = rows->count - turn.rows.count;
    return taken > 0 ? (ssize_t)taken : result;
}

const struct operator_type caller_type = {
    .state = &memo_type,
    .open = open_caller,
    .close = close_caller,
    .take = take,
};
