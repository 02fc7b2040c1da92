/* Lua processes, through their operator and with real workers: this program is its own. */
#include "support/unit.h"

#include "base/clock.h"
#include "compute/lua/plain.h"
#include "compute/lua/result.h"
#include "compute/lua/script.h"
#include "compute/lua/signature.h"
#include "refine/scan.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TEMP = READING_FIRST_FIELD,
    ROWS_MAX = 6000,
};

/* Its inputs are "a" and perhaps "b", each with the field temp. */
struct bench {
    struct document *document;
    const struct operator_type *type;
    struct states *states;
    void *self;
    struct schema *schema;
    struct batch batch;
    struct input_row rows[ROWS_MAX];
    size_t taken;
    struct buffer lines;
};

static struct document *parse(const char *lua, bool is_fused, const char *deadline,
                              struct error *err)
{
    json_t *inputs = is_fused ? json_pack("[ss]", "a", "b") : json_string("a");
    json_t *body = json_pack("{sossss*}", "input", inputs, "lua", lua, "deadline", deadline);
    struct document *document = document_new(&process_kind, "p", 1, body, err);
    json_decref(body);
    return document;
}

static void start(struct bench *bench, const char *lua, bool is_fused, const char *deadline)
{
    struct error err;
    bench->document = parse(lua, is_fused, deadline, &err);
    CHECK(bench->document, "%s", err.message);
    bench->type = computation_of(bench->document)->type;
    bench->states = states_new(bench->type->state);
    struct operator_setting setting = {.document = bench->document, .states = bench->states};
    bench->self = bench->type->open(&setting, &err);
}

static void stop(struct bench *bench)
{
    states_free(bench->states, bench->self);
    bench->type->close(bench->self);
    document_release(bench->document);
}

static struct bench *bench_new(const char *lua, bool is_fused, const char *deadline)
{
    struct bench *bench = memory_new(1, sizeof *bench);
    bench->schema = schema_for_readings();
    schema_add(bench->schema, "temp", COLUMN_FLOAT, "temp");
    start(bench, lua, is_fused, deadline);
    return bench;
}

static void bench_free(struct bench *bench)
{
    stop(bench);
    schema_release(bench->schema);
    batch_free(&bench->batch);
    buffer_free(&bench->lines);
    free(bench);
}

/* Goes on from the saved states, with this code. */
static void restart(struct bench *bench, const char *lua, bool is_fused)
{
    struct buffer saved = {0};
    states_pack_changed(bench->states, bench->self, &saved);
    stop(bench);
    start(bench, lua, is_fused, NULL);
    for (struct reader reader = {.rest = buffer_slice(&saved)}; reader_has_more(&reader);) {
        struct slice key = reader_sized(&reader);
        if (states_load(bench->states, bench->self, key, reader_sized(&reader)))
            states_change(bench->states, key);
    }
    buffer_free(&saved);
}

static void add_at(struct bench *bench, char input, const char *device, int64_t ts, double temp)
{
    struct batch *batch = &bench->batch;
    uint32_t row = (uint32_t)batch->rows;
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, ts);
    batch_set_text(batch, READING_DEVICE, slice_of(device));
    batch_set(batch, TEMP, (union cell){.real = temp});
    batch_keep_row(batch);
    bench->rows[row] = (struct input_row){batch, row, (uint32_t)(input - 'a'), {row, 1}};
}

static void add(struct bench *bench, const char *device, double temp)
{
    add_at(bench, 'a', device, 1500 * MILLISECOND, temp);
}

/* A reading's fields, or "!" and a reject's reason; and a "|". */
static void note_output(struct buffer *lines, struct output_reading output)
{
    const char *end = output.json.data + output.json.length - 1;
    const char *comma = memchr(output.json.data, ',', output.json.length);
    if (output.reason.length > 0)
        buffer_printf(lines, "!%.*s", SLICE_ARGS(output.reason));
    else if (comma)
        buffer_append_slice(lines, slice_between(comma + 1, end));
    buffer_append_byte(lines, '|');
}

/* The outputs of the rows that have been added since the last call. */
static const char *run(struct bench *bench)
{
    struct error err;
    struct yield yield = {0};
    bench->lines.length = 0;
    while (bench->taken < bench->batch.rows) {
        struct input_rows rows = {bench->rows + bench->taken,
                                  bench->batch.rows - bench->taken,
                                  {bench->schema, bench->schema}};
        ssize_t taken = bench->type->take(bench->self, &rows, &yield, &err);
        CHECK(taken > 0, "%s", err.message);
        assert_int_equal(yield.cause_count, taken);
        bench->taken += (size_t)taken;
        for (size_t i = 0; i < yield.count; i++)
            note_output(&bench->lines, yield_get(&yield, i));
        yield_clear(&yield);
    }
    yield_free(&yield);
    return buffer_text(&bench->lines);
}

struct example {
    const char *code, *expected;
};

/* Each is the body of a branch on line 3. Before and after it, a reading is counted. */
static void try_each(const struct example *examples, size_t count, const char *deadline)
{
    struct buffer lua = {0};
    buffer_append_text(&lua, "function process(reading, state)\n"
                             "state.n = (state.n or 0) + 1 if reading.temp < 0 then "
                             "return state.n\n");
    for (size_t i = 0; i < count; i++)
        buffer_printf(&lua, "elseif reading.temp == %zu then %s ", i, examples[i].code);
    buffer_append_text(&lua, "end end");
    struct bench *bench = bench_new(buffer_text(&lua), false, deadline);
    for (size_t i = 0; i < count; i++) {
        char device[32];
        snprintf(device, sizeof device, "d%zu", i);
        add(bench, device, -1);
        add(bench, device, (double)i);
        add(bench, device, -1);
        const char *expected = examples[i].expected;
        char *whole =
            memory_printf("\"value\":1|%s\"value\":%d|", expected, 3 - (*expected == '!'));
        const char *actual = run(bench);
        CHECK(strcmp(actual, whole) == 0, "%s gave %.300s", examples[i].code, actual);
        free(whole);
    }
    bench_free(bench);
    buffer_free(&lua);
}

TEST(a_function_returns_no_one_or_many_readings)
{
    static const struct example examples[] = {
        {"return reading", "\"temp\":0|"},
        {"return nil", ""},
        {"return {}", ""},
        {"return false", "\"value\":false|"},
        {"return 'a\"\\xff'", "\"value\":\"a\\\"\xef\xbf\xbd\"|"},
        {"return {z = 0.1, a = math.mininteger}", "\"a\":-9223372036854775808,\"z\":0.1|"},
        {"return {{x = 1}, 2, {y = {3, {z = 4}}}}", "\"x\":1|\"value\":2|\"y\":[3,{\"z\":4}]|"},
        {"return {t = reading.ts, d = reading.device, s = reading.stream}",
         "\"d\":\"d7\",\"t\":1.5|"},
        {"return {ts = 1, device = 'x', _ts = 1, _device = 'x', v = 0/0}", "\"v\":null|"},
        {"local t = {} t[2] = 'b' t[1] = 'a' return t", "\"value\":\"a\"|\"value\":\"b\"|"},
        {"return setmetatable({x = 1}, {__index = error, __pairs = error})", "\"x\":1|"},
    };
    try_each(examples, COUNT_OF(examples), NULL);
}

#define ONLY_PLAIN "function: it can have only numbers, strings, booleans and tables|"
#define KEYS "a table in the result must be a list without gaps, or have only names as keys|"
#define MEMORY "!the script needs more than 64 MB of memory|"

TEST(a_failure_is_a_reject_and_leaves_the_state_as_it_was)
{
    static const struct example examples[] = {
        {"return reading.x + 1",
         "!line 3: attempt to perform arithmetic on a nil value (field 'x')|"},
        {"error('bare', 0)", "!line 3: bare|"},
        {"error('é' .. ('é'):sub(1, 1))", "!line 3: é?|"},
        {"error({})", "!line 3: error() was given a table value|"},
        {"return {x = 1/0}", "!field \"x\": the number is infinite|"},
        {"return {{x = 1}, nil, {x = 2}}", "!field \"value\": " KEYS},
        {"return {[true] = 1}", "!" KEYS},
        {"return {f = error}", "!the result holds a " ONLY_PLAIN},
        {"state.f = error", "!the state holds a " ONLY_PLAIN},
        {"state[{}] = 1", "!the state has a table as a key|"},
        {"state.me = state",
         "!the state has a table that holds itself, or tables more than 32 deep|"},
        {"setmetatable({}, {__gc = true})",
         "!line 3: bad argument #2 to 'setmetatable' (__gc is not available)|"},
        {"coroutine.yield()", "!line 3: attempt to yield from outside a coroutine|"},
    };
    try_each(examples, COUNT_OF(examples), NULL);
}

TEST(sizes_are_bounded)
{
    static const struct example examples[] = {
        {"state.s = ('x'):rep(300000)", "!the state is larger than 256 KB|"},
        {"return ('x'):rep(2000000)", "!the result is larger than 1024 KB|"},
        {"local t = {} for i = 1, 30 do t = {t, t} end return t",
         "!the result is larger than 1024 KB|"},
        {"local t = {} for i = 1, 1001 do t[i] = i end return t",
         "!one reading may give at most 1000 readings, of 1 MB in all|"},
        {"return ('\\0'):rep(500000)",
         "!one reading may give at most 1000 readings, of 1 MB in all|"},
        {"return #('x'):rep(1 << 27)", MEMORY},
        {"hoard = {} for i = 1, 200 do hoard[i] = ('x'):rep(1 << 20) end", MEMORY},
        {"return #('x'):rep(1 << 24)", "\"value\":16777216|"},
        {"local function f() return (string.gsub('a', 'a', f)) end f()",
         "!line 3: C stack overflow|"},
        {"local function f(a, b, c, d) return 1 + f() end f()", "!line 3: stack overflow|"},
    };
    try_each(examples, COUNT_OF(examples), "10s");
}

#define STOPPED "!the function was stopped at its deadline of 0.05 s|"

TEST(nothing_outlasts_the_deadline)
{
    static const struct example examples[] = {
        {"while true do pcall(function() while true do end end) end", STOPPED},
        {"coroutine.wrap(function() while true do end end)()", STOPPED},
        {"return ('a'):rep(200):find(('a-'):rep(20) .. 'b')", STOPPED},
        {"return (''):rep(1 << 60)", STOPPED},
        {"local x <close> = setmetatable({}, {__close = function() while true do end end})",
         STOPPED},
        {"xpcall(error, function() while true do end end)", STOPPED},
    };
    try_each(examples, COUNT_OF(examples), "50ms");
}

TEST(no_library_reaches_outside)
{
    static const struct example examples[] = {
        {"local names = {} for name in pairs(_G) do names[#names + 1] = name end "
         "table.sort(names) return table.concat(names, ' ')",
         "\"value\":\"_G _VERSION assert coroutine error getmetatable ipairs math next pairs pcall "
         "process rawequal rawget rawlen rawset select setmetatable string table tonumber tostring "
         "type utf8 xpcall\"|"},
        {"return type(string.dump)", "\"value\":\"nil\"|"},
    };
    try_each(examples, COUNT_OF(examples), NULL);
}

TEST(code_that_cannot_be_loaded_rejects_each_reading)
{
    static const struct example examples[] = {
        {"function process() end\nwhile true do end",
         "!the code outside the function was stopped at its deadline of 0.05 s|"},
        {"function process() end\nerror('no')", "!line 2: no|"},
        {"function process() end process = 5",
         "!the code has run, and \"process\" is not a function|"},
        {"local function process() return 1 end -- local", "\"value\":1|"},
        {"function process() return 2 end return 7", "\"value\":2|"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct bench *bench = bench_new(examples[i].code, false, "50ms");
        add(bench, "x", 1);
        add(bench, "y", 1);
        char *twice = memory_printf("%s%s", examples[i].expected, examples[i].expected);
        assert_string_equal(run(bench), twice);
        free(twice);
        bench_free(bench);
    }
}

TEST(a_document_is_judged_without_running_it)
{
    static const struct example examples[] = {
        {"function process()\nreturn 1 +\nend", "lua: line 3: unexpected symbol near 'end'"},
        {"function proces() end", "it must define \"function process"},
        {"\x1bLua", "attempt to load a binary chunk"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        assert_null(parse(examples[i].code, false, NULL, &err));
        assert_contains(err.message, examples[i].expected);
    }
    assert_null(parse("function process() end", false, "11s", &err));
    assert_contains(err.message, "at most 10s");
}

TEST(parameters_are_counted_from_the_text)
{
    static const struct {
        const char *code;
        int count;
    } examples[] = {
        {"function process() end", 0},
        {"process = function (a, --[[ b, ]] c) end", 2},
        {"function --\r process(a, b, c) end function process(a) end", 3},
        {"function process(a, ...) end", 4},
        {"x = '\\'' y = t[z[1]] function process(a) end", 1},
        {"-- function process(a) end", -1},
        {"--[=[ ]] \n function process(a) end ]=]", -1},
        {"x = \"function process(a) end\" y = [[function process(a) end]]", -1},
        {"function t.process(a) end t.process = function(a) end", -1},
        {"function process.x(a) end function process2(a) end", -1},
        {"x = process == function(a) end", -1},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct signature signature = signature_read(slice_of(examples[i].code));
        CHECK(signature.parameters == examples[i].count, "%s", examples[i].code);
        signature_free(&signature);
    }
}

TEST(a_field_is_left_out_only_if_the_function_cannot_read_it)
{
    static const char *const readers[] = {
        "function process(r) return r --[[ x ]] . temp end",
        "function process(r) local x = r.ts return r['te' .. 'mp'] end",
        "function process(r) return (function() return r end)().temp end",
        "function process(r) setmetatable(r, {__concat = rawget}) return r..'temp' end",
        "function process(...) return (...).temp end",
        "function f(x) return x.temp end function process(r) return r.ts end process = f",
        "function f(x) return x.temp end function process(r) end _G['process'] = f",
        "function f(x) return x.temp end function process(r) end rawset(_ENV, 'process', f)",
    };
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct bench *bench = bench_new(readers[i], false, NULL);
        add(bench, "x", 7);
        CHECK(strcmp(run(bench), "\"value\":7|") == 0, "%s", readers[i]);
        bench_free(bench);
    }
    struct signature signature = signature_read(slice_of(readers[0]));
    assert_false(signature_may_read(&signature, SLICE("ts")));
    signature_free(&signature);
}

TEST(a_state_survives_a_restart_and_new_code)
{
    struct bench *bench = bench_new("function process(r, s) s.t = {1, 2.0, [4] = 'a\\0b', "
                                    "[0.5] = false, [true] = {r.temp}} end",
                                    false, NULL);
    add(bench, "x", 7);
    assert_string_equal(run(bench), "");
    restart(bench,
            "function process(r, s) local t = s.t return t and {a = math.type(t[1]) .. "
            "math.type(t[2]), b = t[4], c = t[0.5], d = t[true][1]} end",
            false);
    add(bench, "x", 0);
    add(bench, "y", 0);
    assert_string_equal(run(bench),
                        "\"a\":\"integerfloat\",\"b\":\"a\\u0000b\",\"c\":false,\"d\":7|");
    assert_int_equal(states_count(bench->states), 1);
    bench_free(bench);
}

TEST(no_state_grows_once_they_are_full)
{
    struct bench *bench =
        bench_new("function process(r, s) s.s = (s.s or '') .. ('x'):rep(r.temp) return #s.s end",
                  false, NULL);
    add(bench, "x", 1);
    run(bench);
    states_account(bench->states, STATES_BYTES_MAX);
    add(bench, "x", 5);
    add(bench, "x", 0);
    add(bench, "y", 0);
    assert_string_equal(run(bench), "!the states of this process have reached 256 MB|\"value\":1|"
                                    "!the states of this process have reached 256 MB|");
    bench_free(bench);
}

TEST(only_a_function_that_asks_for_other_devices_mixes_them)
{
    static const char *const asks = "function process(r, s, l, n) return n.b and n.b.device end";
    struct bench *bench = bench_new(asks, true, NULL);
    assert_true(computation_of(bench->document)->mixes_devices);
    add_at(bench, 'b', "roof", 0, 1);
    add_at(bench, 'a', "room", 0, 1);
    assert_string_equal(run(bench), "\"value\":\"roof\"|\"value\":\"roof\"|");

    restart(bench,
            "function process() end _G['process'] = function(...) return select('#', ...) end",
            true);
    assert_false(computation_of(bench->document)->mixes_devices);
    assert_null(states_find(bench->states, SLICE("")));
    add_at(bench, 'a', "room", 0, 1);
    assert_string_equal(run(bench), "\"value\":2|");
    bench_free(bench);
}

TEST(random_numbers_follow_from_the_row)
{
    static const char *const lua =
        "function process() local a, b, c = math.random(), math.random(6), math.random(-2, -1) "
        "assert(a >= 0 and a < 1 and b >= 1 and b <= 6 and c >= -2 and c <= -1) "
        "return math.random(0) end";
    struct bench *bench = bench_new(lua, false, NULL);
    for (int i = 0; i < 200; i++)
        add(bench, "x", 0);
    char *all = memory_copy_text(run(bench));
    assert_null(strchr(all, '!'));
    restart(bench, lua, false);
    bench->taken = 199;
    const char *last = run(bench);
    assert_ptr_equal(strstr(all, last), all + strlen(all) - strlen(last));
    free(all);
    bench_free(bench);
}

#define FUSING                                                                           \
    "local function temp(r) return r and r.temp or 0 end\n"                              \
    "function process(r, s, latest, newest) s.sum = (s.sum or 0) + r.temp\n"             \
    "if r.temp % 50 == 0 then error('x') elseif r.temp % 50 == 1 then return 1/0 end\n"  \
    "return ('%s %d %d %d %d'):format(r.stream, s.sum, temp(latest.a), temp(latest.b), " \
    "temp(newest.b)) end"

struct expected_device {
    int64_t sum;
    struct {
        int64_t ts, temp;
    } latest[2];
};

static void expect_latest(struct expected_device *device, uint32_t input, int64_t ts, int64_t temp)
{
    if (device->latest[input].ts <= ts) {
        device->latest[input].ts = ts;
        device->latest[input].temp = temp;
    }
}

/* The last of the devices stands for any. */
static void add_random(struct bench *bench, uint64_t *seed, struct expected_device devices[41],
                       struct buffer *expected)
{
    uint32_t index = random_below(seed, 40);
    uint32_t input = random_below(seed, 2);
    int64_t ts = (int64_t)bench->batch.rows + random_below(seed, 200);
    int64_t temp = random_below(seed, 1000);
    char name[16];
    snprintf(name, sizeof name, "d%u", index);
    add_at(bench, (char)('a' + input), name, ts, (double)temp);

    struct expected_device *device = &devices[index];
    expect_latest(device, input, ts, temp);
    expect_latest(&devices[40], input, ts, temp);
    if (temp % 50 <= 1) {
        buffer_append_text(expected,
                           temp % 50 ? "!field \"value\": the number is infinite|" : "!line 3: x|");
        return;
    }
    device->sum += temp;
    buffer_printf(expected, "\"value\":\"%c %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\"|",
                  'a' + input, device->sum, device->latest[0].temp, device->latest[1].temp,
                  devices[40].latest[1].temp);
}

TEST(outputs_do_not_depend_on_batches_or_restarts)
{
    uint64_t seed = 7;
    struct expected_device devices[41] = {0};
    struct buffer expected = {0};
    struct bench *bench = bench_new(FUSING, true, NULL);
    for (int round = 0; round < 30; round++) {
        expected.length = 0;
        for (uint32_t count = round == 20 ? 3000 : random_below(&seed, 100); count > 0; count--)
            add_random(bench, &seed, devices, &expected);
        assert_string_equal(run(bench), buffer_text(&expected));
        if (round % 8 == 0)
            restart(bench, FUSING, true);
    }
    buffer_free(&expected);
    bench_free(bench);
}

static void append_sample(struct buffer *out)
{
    size_t list = plain_open_table(out);
    for (int i = 0; i < 2; i++) {
        size_t reading = plain_open_table(out);
        plain_append_text(out, SLICE("x"));
        plain_append_float(out, 0.5);
        plain_append_text(out, SLICE("y"));
        size_t inner = plain_open_table(out);
        plain_append_text(out, SLICE("text"));
        plain_append_integer(out, 5);
        plain_close_table(out, inner, (struct plain_shape){.items = 2});
        plain_close_table(out, reading, (struct plain_shape){.pairs = 2});
    }
    plain_close_table(out, list, (struct plain_shape){.items = 2});
}

TEST(a_garbled_result_is_refused_or_well_formed)
{
    uint64_t seed = 1;
    struct result_writer writer = {0};
    struct buffer plain = {0};
    struct yield yield = {0};
    int refused = 0;
    for (int round = 0; round < 20000; round++) {
        plain.length = 0;
        append_sample(&plain);
        plain.data[random_below(&seed, (uint32_t)plain.length)] =
            (char)random_below(&seed, round % 2 ? 8 : 256);
        plain.length -= round % 5 ? 0 : random_below(&seed, (uint32_t)plain.length);
        yield_clear(&yield);
        yield_begin_cause(&yield, &(struct cause){.device = SLICE("d")});
        refused += result_yield(&writer, buffer_slice(&plain), &yield, &(struct error){0}) < 0;
        for (size_t i = 0; i < yield.count; i++) {
            struct scan scan = scan_begin(yield_get(&yield, i).json);
            assert_true(scan_whole(&scan, &(struct token){0}));
        }
    }
    assert_in_range(refused, 1000, 19000);
    result_writer_free(&writer);
    buffer_free(&plain);
    yield_free(&yield);
}

int main(int count, char **words)
{
    if (count >= 2 && strcmp(words[1], SCRIPT_WORKER_COMMAND) == 0)
        return script_worker_main(count - 2, words + 2);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_returns_no_one_or_many_readings),
        cmocka_unit_test(a_failure_is_a_reject_and_leaves_the_state_as_it_was),
        cmocka_unit_test(sizes_are_bounded),
        cmocka_unit_test(nothing_outlasts_the_deadline),
        cmocka_unit_test(no_library_reaches_outside),
        cmocka_unit_test(code_that_cannot_be_loaded_rejects_each_reading),
        cmocka_unit_test(a_document_is_judged_without_running_it),
        cmocka_unit_test(parameters_are_counted_from_the_text),
        cmocka_unit_test(a_field_is_left_out_only_if_the_function_cannot_read_it),
        cmocka_unit_test(a_state_survives_a_restart_and_new_code),
        cmocka_unit_test(no_state_grows_once_they_are_full),
        cmocka_unit_test(only_a_function_that_asks_for_other_devices_mixes_them),
        cmocka_unit_test(random_numbers_follow_from_the_row),
        cmocka_unit_test(outputs_do_not_depend_on_batches_or_restarts),
        cmocka_unit_test(a_garbled_result_is_refused_or_well_formed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
