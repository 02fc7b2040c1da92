/* The operator of a process that compute units run. It makes each row a task, and yields their
 * results in the order of the rows. It saves nothing: after a crash the rows come again. */
#include "base/clock.h"
#include "base/memory.h"
#include "compute/unit/pool.h"
#include "reading/render.h"

#include <utlist.h>

#define DEADLINE_DEFAULT MINUTE
#define ROWS_MAX 4096
#define READING_BYTES_MAX (8 * MIB)
/* Of results that wait for an earlier row's. Past it, no new task goes out. */
#define RESULT_BYTES_MAX (16 * MIB)

static void *open_window(const struct operator_setting *setting, struct error *err)
{
    struct units *units = setting->units;
    if (!units) {
        error_format(err, ERROR_INVALID, "a process that compute units run cannot be tried");
        return NULL;
    }
    struct window *window = memory_new(1, sizeof *window);
    window->setting = *setting;
    permit_renew(&window->permit, units->catalog, setting->document);
    const struct process *process = window_process(window);
    pthread_mutex_lock(&units->lock);
    window->pool = pool_ensure(units, setting->document->owner);
    window->workload = scheduler_open(window->pool->scheduler, process->function,
                                      process->deadline ? process->deadline : DEADLINE_DEFAULT);
    DL_APPEND(window->pool->windows, window);
    pool_run(units, window->pool);
    pthread_mutex_unlock(&units->lock);
    return window;
}

static void free_row(struct held_row *row)
{
    buffer_free(&row->outcome);
    free(row);
}

static void free_rows(struct held_row *rows)
{
    for (struct held_row *row = rows, *next; row; row = next) {
        next = row->next;
        free_row(row);
    }
}

static void close_window(void *self)
{
    struct window *window = self;
    struct units *units = window->setting.units;
    pthread_mutex_lock(&units->lock);
    scheduler_close(window->pool->scheduler, window->workload);
    DL_DELETE(window->pool->windows, window);
    pool_run(units, window->pool);
    pthread_mutex_unlock(&units->lock);
    free_rows(window->rows);
    permit_clear(&window->permit);
    buffer_free(&window->scratch);
    free(window);
}

static struct held_row *copy_row(struct window *window, const struct input_row *input,
                                 const struct schema *schema)
{
    struct cause cause = cause_of(input);
    struct buffer *text = &window->scratch;
    text->length = 0;
    buffer_append_slice(text, cause.device);
    render_reading(text, schema, input->batch, input->row);

    struct held_row *row = memory_new(1, sizeof *row + text->length);
    memcpy(row->text, text->data, text->length);
    row->window = window;
    row->cause = cause;
    row->cause.device.data = row->text;
    row->stream = window_process(window)->computation.inputs[input->input];
    row->reading = slice_between(row->text + cause.device.length, row->text + text->length);
    return row;
}

static void hold(struct window *window, struct held_row *row)
{
    struct units *units = window->setting.units;
    pthread_mutex_lock(&units->lock);
    DL_APPEND(window->rows, row);
    window->row_count++;
    window->reading_bytes += row->reading.length;
    window->unread -= window->unread > 0;
    scheduler_submit(window->pool->scheduler, window->workload, &row->task,
                     row->cause.after.position, clock_steady());
    pool_run(units, window->pool);
    pthread_mutex_unlock(&units->lock);
}

/* Only the computation's thread changes these two, so it may read them without the lock. */
static bool has_room(const struct window *window)
{
    return window->row_count < ROWS_MAX && window->reading_bytes < READING_BYTES_MAX;
}

static ssize_t take(void *self, const struct input_rows *rows, struct yield *yield,
                    struct error *err)
{
    (void)yield;
    (void)err;
    size_t count = 0;
    for (; count < rows->count && has_room(self); count++) {
        const struct input_row *input = &rows->each[count];
        hold(self, copy_row(self, input, rows->schemas[input->input]));
    }
    return (ssize_t)count;
}

static void set_result_bytes(struct window *window, size_t bytes)
{
    window->result_bytes = bytes;
    scheduler_hold_back(window->workload, bytes >= RESULT_BYTES_MAX);
}

static void finish(struct held_row *row, bool is_rejected)
{
    struct window *window = row->window;
    row->state = is_rejected ? ROW_REJECTED : ROW_ANSWERED;
    set_result_bytes(window, window->result_bytes + row->outcome.length);
    if (row == window->rows)
        window->setting.wake(window->setting.wake_context);
}

void window_note_answer(struct held_row *row, struct answer *answer)
{
    buffer_free(&row->outcome);
    row->outcome = answer->text;
    answer->text = (struct buffer){0};
    if (!answer->has_failed)
        finish(row, false);
}

void window_give_up(struct held_row *row)
{
    if (row->task.last_setback != SETBACK_ERROR)
        row->outcome.length = 0;
    if (row->task.last_setback == SETBACK_DEADLINE)
        buffer_printf(&row->outcome, "the deadline was missed, on the last of %d tries",
                      TASK_FAILURES_MAX);
    if (row->task.last_setback == SETBACK_DEPARTURE)
        buffer_printf(&row->outcome, "%d units left while they held this task",
                      TASK_DEPARTURES_MAX);
    finish(row, true);
}

/* The first row, if it is finished. */
static struct held_row *release_first(struct window *window)
{
    struct units *units = window->setting.units;
    pthread_mutex_lock(&units->lock);
    struct held_row *row =
        window->rows && window->rows->state != ROW_UNFINISHED ? window->rows : NULL;
    if (row) {
        DL_DELETE(window->rows, row);
        window->row_count--;
        window->reading_bytes -= row->reading.length;
        set_result_bytes(window, window->result_bytes - row->outcome.length);
    }
    pthread_mutex_unlock(&units->lock);
    return row;
}

static void yield_row(const struct held_row *row, struct yield *yield)
{
    struct error err;
    yield_begin_cause(yield, &row->cause);
    if (row->state == ROW_REJECTED)
        yield_reject(yield, row->reading, buffer_slice(&row->outcome));
    else if (yield_json(yield, buffer_slice(&row->outcome), &err) < 0)
        yield_reject(yield, row->reading, slice_of(err.message));
}

static size_t collect(void *self, uint64_t waiting, struct yield *yield)
{
    struct window *window = self;
    struct units *units = window->setting.units;
    for (struct held_row *row; !yield_is_full(yield) && (row = release_first(window));) {
        yield_row(row, yield);
        free_row(row);
    }
    pthread_mutex_lock(&units->lock);
    window->unread = waiting;
    if (window->rows && window->rows->state != ROW_UNFINISHED)
        window->setting.wake(window->setting.wake_context);
    pool_run(units, window->pool); /* it may have been held back */
    pthread_mutex_unlock(&units->lock);
    return window->row_count;
}

bool window_is_drained(const struct window *window)
{
    return window->is_outdated && scheduler_workload_figures(window->workload).running == 0;
}

/* It waits for the tasks that are out, or frequent changes could keep a slow one from ever ending.
 */
static bool give_back(void *self)
{
    struct window *window = self;
    struct units *units = window->setting.units;
    pthread_mutex_lock(&units->lock);
    struct held_row *rows = window->rows;
    bool is_due = window_is_drained(window) && rows->state == ROW_UNFINISHED;
    if (is_due) {
        scheduler_clear(window->workload);
        set_result_bytes(window, 0);
        window->rows = NULL;
        window->row_count = window->reading_bytes = window->unread = 0;
        window->is_outdated = false;
        permit_renew(&window->permit, units->catalog, window->setting.document);
    }
    pthread_mutex_unlock(&units->lock);
    if (is_due)
        free_rows(rows);
    return is_due;
}

const struct operator_type window_type = {
    .open = open_window,
    .close = close_window,
    .take = take,
    .collect = collect,
    .give_back = give_back,
};
