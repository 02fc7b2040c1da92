/* A computation is made to crash at random, and must give what it would have given anyway. */
#include "support/refining.h"

#include "base/text.h"
#include "compute/engine/shift.h"

#include <inttypes.h>

#define QUIET (10 * SECOND)
#define DEVICES 3

/* It numbers each device's rows, says so for most of them, and tells once of each lull. Its state
 * depends on the order of rows and ticks alike. */
struct counter {
    struct states *states;
};

struct count {
    uint64_t rows, lulls;
    int64_t due; /* in the state of the whole; zero for never */
};

static void pack_count(void *self, const void *state, struct buffer *out)
{
    (void)self;
    buffer_append(out, state, sizeof(struct count));
}

static bool unpack_count(void *self, void *state, struct reader *reader)
{
    (void)self;
    reader_copy(reader, state, sizeof(struct count));
    return true;
}

static void clear_count(void *self, void *state)
{
    (void)self;
    (void)state;
}

static void *open_counter(const struct operator_setting *setting, struct error *err)
{
    (void)err;
    struct counter *counter = memory_new(1, sizeof *counter);
    counter->states = setting->states;
    return counter;
}

/* It stops within a message, as one whose yield is full does. */
static ssize_t count_rows(void *self, const struct input_rows *rows, struct yield *yield,
                          struct error *err)
{
    (void)err;
    const struct counter *counter = self;
    const struct input_row *row = rows->each;
    struct cause cause = cause_of(row);
    struct count *whole = states_change(counter->states, SLICE(""));
    struct count *own = states_change(counter->states, cause.device);
    whole->due = batch_cell(row->batch, READING_RECEIVED, row->row).integer + QUIET;
    yield_begin_cause(yield, &cause);
    for (uint64_t i = ++own->rows % 3; i > 0; i--) {
        buffer_printf(yield_open(yield), ",\"input\":%u,\"n\":%" PRIu64 ",\"lulls\":%" PRIu64,
                      row->input, own->rows, whole->lulls);
        yield_close(yield);
    }
    return 1;
}

static int64_t lull_due(void *self)
{
    const struct count *whole = states_find(((struct counter *)self)->states, SLICE(""));
    return whole && whole->due ? whole->due : NEVER;
}

static void tell_of_lull(void *self, int64_t now, struct place at, struct yield *yield)
{
    struct count *whole = states_change(((struct counter *)self)->states, SLICE(""));
    CHECK(whole->due && whole->due <= now, "a tick came early");
    yield_begin_cause(yield, &(struct cause){SLICE("all"), whole->due, at});
    whole->due = 0;
    if (whole->lulls++ % 2 == 0) {
        buffer_append_text(yield_open(yield), ",\"lull\":true");
        yield_close(yield);
    }
}

static const struct operator_type counter_type = {
    .state =
        &(const struct state_type){sizeof(struct count), pack_count, unpack_count, clear_count},
    .open = open_counter,
    .close = free,
    .take = count_rows,
    .due = lull_due,
    .tick = tell_of_lull,
};

static struct computation counting = {{"a", "b"}, 2, .type = &counter_type};

/* One computation, and the log as far as it has written to it. */
struct run_of {
    struct document document;
    struct shift *shift;
    struct trace trace;
    struct step step;
    struct buffer outputs;
    log_position log_end;
    size_t ticks;
};

static struct {
    uint64_t chance;
    uint64_t inputs[2];
    log_position end;
    int64_t now;
} world;

static void reopen(struct run_of *run)
{
    struct error err;
    shift_close(run->shift);
    run->shift = shift_open(
        &(struct shift_options){
            refining.world.catalog, refining.lake, {.document = &run->document}, &run->trace, 0},
        &err);
    CHECK(run->shift, "%s", err.message);
}

static void begin(struct run_of *run, const char *name)
{
    struct error err;
    *run = (struct run_of){.document = {.owner = PARTY_ADMIN_ID, .spec = &counting}, .log_end = 1};
    run->document.id = world_put(&refining.world, &stream_kind, name, PARTY_ADMIN_ID, "{}");
    SUCCEEDS(checkpoint_enrol(refining.world.database, &run->document, LOG_START, &err));
    reopen(run);
}

static void end(struct run_of *run)
{
    shift_close(run->shift);
    trace_clear(&run->trace);
    yield_free(&run->step.yield);
    buffer_free(&run->outputs);
}

static void log_record(struct run_of *run, struct log_record record)
{
    record.position = run->log_end++;
    trace_add(&run->trace, &record);
    if (!log_record_is_tick(&record))
        buffer_printf(&run->outputs, "%.*s %.*s\n", SLICE_ARGS(record.topic),
                      SLICE_ARGS(record.payload));
}

static void log_step(struct run_of *run)
{
    struct log_record model = {.type = LOG_OUTPUT};
    for (size_t i = 0; i < run->step.yield.count; i++)
        log_record(run, trace_record_output(model, yield_get(&run->step.yield, i)));
    if (run->step.has_ticked)
        log_record(run, trace_record_tick(model, run->step.tick));
    run->ticks += run->step.has_ticked;
}

static bool happens(uint64_t one_in)
{
    return one_in && random_next(&world.chance) % one_in == 0;
}

/* A crash can fall before a step's outputs are in the log, or after. */
static void catch_up(struct run_of *run, uint64_t steps_to_a_crash)
{
    struct error err;
    for (int result = 1; result > 0;) {
        SUCCEEDS(result = shift_step(run->shift, world.end, world.now, &run->step, &err));
        bool is_lost = happens(steps_to_a_crash);
        if (!is_lost)
            log_step(run);
        if (is_lost || happens(steps_to_a_crash)) {
            reopen(run);
            result = 1;
        } else if (happens(steps_to_a_crash / 2) && !shift_is_retracing(run->shift)) {
            SUCCEEDS(shift_save(run->shift, run->trace.end, &err));
            trace_clear(&run->trace);
        }
    }
}

/* A message with up to four readings. */
static void send(void)
{
    const struct stream *stream = streams_find(refining.streams, world.inputs[happens(2)]);
    log_position position = MAX(world.end, 1);
    struct batch rows = {0};
    for (uint64_t i = random_next(&world.chance) % 4 + 1; i > 0; i--) {
        char device = (char)('x' + random_next(&world.chance) % DEVICES);
        batch_open_row(&rows);
        batch_set_integer(&rows, READING_TS, world.now - (int64_t)i);
        batch_set_text(&rows, READING_DEVICE, (struct slice){&device, 1});
        batch_set_integer(&rows, READING_RECEIVED, world.now);
        batch_set_integer(&rows, READING_POSITION, (int64_t)position);
        batch_keep_row(&rows);
    }
    world.end = LOG_AFTER(position);
    lake_append(stream->readings, &rows, position, world.end);
    lake_advance(refining.lake, world.end);
    batch_free(&rows);
}

TEST(crashes_neither_lose_nor_double_an_output)
{
    struct error err;
    struct run_of steady;
    struct run_of shaky;
    world.chance = 7;
    world.now = ARRIVAL;
    world.inputs[0] = world_put(&refining.world, &stream_kind, "a", PARTY_ADMIN_ID, "{}");
    world.inputs[1] = world_put(&refining.world, &stream_kind, "b", PARTY_ADMIN_ID, "{}");
    begin(&steady, "steady");
    begin(&shaky, "shaky");
    SUCCEEDS(streams_refresh(refining.streams, &err));
    for (int round = 0; round < 400; round++) {
        world.now += happens(6) ? 2 * QUIET : SECOND;
        if (!happens(4))
            send();
        catch_up(&steady, 0);
        if (happens(2) || round == 399)
            catch_up(&shaky, 40);
    }
    CHECK(steady.ticks > 20 && steady.outputs.length > 20000, "too little has happened");
    assert_string_equal(buffer_text(&shaky.outputs), buffer_text(&steady.outputs));
    end(&steady);
    end(&shaky);
}

TEST(a_late_output_of_a_deleted_computation_does_not_set_its_successor_back)
{
    struct trace trace = {0};
    struct log_record model = {.type = LOG_OUTPUT, .position = 20};
    struct log_record own = trace_record_output(
        model, (struct output_reading){{12, 1}, SLICE("d"), .json = SLICE("{}")});
    model.position++;
    struct log_record late = trace_record_tick(model, (struct tick){{9, 0}, ARRIVAL});
    trace_add(&trace, &own);
    trace_add(&trace, &late);
    assert_int_equal(trace.last.position, 12);
    assert_int_equal(trace.tick_count, 0);
    trace_clear(&trace);
}

static const char *yielded(const char *json)
{
    struct yield yield = {0};
    struct error err;
    yield_begin_cause(&yield, &(struct cause){SLICE("d"), ARRIVAL, {1, 1}});
    refining.seen.length = 0;
    if (yield_json(&yield, slice_of(json), &err) < 0)
        buffer_append_text(&refining.seen, "not JSON");
    for (size_t i = 0; i < yield.count; i++) {
        struct output_reading output = yield_get(&yield, i);
        buffer_append_slice(&refining.seen,
                            slice_after(output.json, strlen("{\"_ts\":\"2025-03-14T09:30:00Z\"")));
        buffer_append_slice(&refining.seen, output.reason);
    }
    yield_free(&yield);
    return buffer_text(&refining.seen);
}

TEST(a_result_is_no_one_or_many_readings)
{
    static const char *const cases[][2] = {
        {"null", ""},
        {"[]", ""},
        {"{`a`: 1, `b`: {`ts`: 2}}", ",`a`:1,`b`:{`ts`: 2}}"},
        {"[{`a`:1}, null, 2.5]", ",`a`:1},`value`:2.5}"},
        {"{`ts`:1,`device`:`e`,`_ts`:2,`\\u005fdevice`:`f`,`a`:true}", ",`a`:true}"},
        {"[{`a`:1}, oops]", "not JSON"},
    };
    check_sent(yielded, cases, COUNT_OF(cases));
}

TEST(too_many_readings_become_one_reject)
{
    struct buffer list = {0};
    for (int i = 0; i <= YIELD_READINGS_MAX + 5; i++)
        buffer_append_text(&list, i ? ",1" : "[1");
    buffer_append_byte(&list, ']');
    assert_string_equal(yielded(buffer_text(&list)),
                        "}one reading may give at most 1000 readings, of 1 MB in all");
    buffer_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFINING_TEST(crashes_neither_lose_nor_double_an_output),
        REFINING_TEST(a_late_output_of_a_deleted_computation_does_not_set_its_successor_back),
        REFINING_TEST(a_result_is_no_one_or_many_readings),
        REFINING_TEST(too_many_readings_become_one_reject),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
