#include "support/unit.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "expr/expr.h"

enum {
    TS,
    DEVICE,
    HIDDEN,
    TEMP,
    BIG,
    IS_OPEN,
    GONE,
    NOTE,
    GREEK,
    DIGIT,
    KEYWORD,
    VAST,
    VARIABLES
};

static const struct expr_variable variables[VARIABLES] = {
    {"ts", EXPR_TIME},   {"device", EXPR_TEXT}, {NULL, EXPR_INT},     {"temp", EXPR_FLOAT},
    {"big", EXPR_INT},   {"open", EXPR_BOOL},   {"gone", EXPR_FLOAT}, {"note", EXPR_TEXT},
    {"θερμο", EXPR_INT}, {"2nd", EXPR_INT},     {"in", EXPR_INT},     {"huge", EXPR_FLOAT},
};

static const struct expr_value values[VARIABLES] = {
    [TS] = {EXPR_TIME, .integer = 1801384200 * SECOND}, /* 2027-01-31T08:30:00Z, a Sunday */
    [DEVICE] = {EXPR_TEXT, .text = {"flat1", 5}},
    [TEMP] = {EXPR_FLOAT, .real = 21.5},
    [BIG] = {EXPR_INT, .integer = 9007199254740993}, /* which no double holds */
    [IS_OPEN] = {EXPR_BOOL, .integer = 1},
    [NOTE] = {EXPR_TEXT, .text = {"it's 5 °C", 10}},
    [GREEK] = {EXPR_INT, .integer = 3},
    [DIGIT] = {EXPR_INT, .integer = 2},
    [VAST] = {EXPR_FLOAT, .real = 0x1p53},
    [KEYWORD] = {EXPR_INT, .integer = 7},
};

static struct expr *compile(const char *text)
{
    struct error err;
    struct expr *expr = expr_compile(text, variables, VARIABLES, &err);
    CHECK(expr, "%s: %s", text, err.message);
    return expr;
}

static void describe(struct buffer *out, struct expr_value value)
{
    if (value.type == EXPR_NULL || value.type == EXPR_BOOL)
        buffer_append_text(out, !value.type ? "null" : value.integer ? "true" : "false");
    else if (value.type == EXPR_TEXT)
        buffer_append_quoted(out, value.text, '\'');
    else if (value.type == EXPR_TIME)
        timestamp_append_json(out, value.integer);
    else if (value.type == EXPR_FLOAT)
        buffer_printf(out, "%gf", value.real);
    else
        buffer_printf(out, "%lld%s", (long long)value.integer, value.type == EXPR_INT ? "" : "us");
}

static const char *const results[][2] = {
    {"temp > 20", "true"},
    {"TEMP <= 21.5 AnD Device = 'flat1'", "true"},
    {"device != 'flat1' or device <> 'flat1' or device == 'Flat1'", "false"},
    {"θερμο + \"2nd\" * \"in\"", "17"},
    {"note = 'it''s 5 °C'", "true"},
    {"'z' < 'é' and '' < 'a' and false < true", "true"},
    {"\n temp\t>\r\n.5e1", "true"},

    {"gone > 1", "null"},
    {"not gone > 1", "null"},
    {"gone > 1 and false", "false"},
    {"gone > 1 and open", "null"},
    {"gone > 1 or open", "true"},
    {"gone = null", "null"},
    {"gone is null and temp is not null", "true"},
    {"gone > 1 is not true and open is true and not open is false", "true"},
    {"open or open and false", "true"},
    {"not open or open", "true"},

    {"temp in (1, 21.5)", "true"},
    {"temp in (1, null)", "null"},
    {"temp not in (1, 2)", "true"},
    {"temp not in (1, gone)", "null"},
    {"temp between 21.5 and 22 and open", "true"},
    {"temp between 22 and 21", "false"},
    {"temp between 22 and gone", "false"},
    {"temp not between 20 and gone", "null"},

    {"device like 'flat_' and device like '%' and device like 'f%t%1%'", "true"},
    {"device like 'flat' or device like 'FLAT1' or device like 'flat1_' or device like ''",
     "false"},
    {"note like '%5 _C' and note not like '%5 __C'", "true"},
    {"'aab' like '%ab' and '%' like '%' and '' like '%%'", "true"},
    {"device like null", "null"},

    {"1 + 2 * 3 - 4", "3"},
    {"10 - 3 - 2", "5"},
    {"7 / 2", "3.5f"},
    {"-7 % 3", "-1"},
    {"- -temp + +1", "22.5f"},
    {"temp / 0", "null"},
    {"big % 0", "null"},
    {"big * big", "null"},
    {"1e308 * temp", "null"},
    {"(-9223372036854775807 - 1) % -1", "0"},
    {"abs(-9223372036854775807 - 1)", "null"},

    {"big = 9007199254740993 and big > 9007199254740992.0", "true"},
    {"9007199254740992.0 < big and big not in (9007199254740992.0, 0.5)", "true"},
    {"huge < 9007199254740993 and huge = 9007199254740992 and huge < big", "true"},
    {"9223372036854775807 < 9223372036854775808", "true"},
    {"-9223372036854775807 - 1 = -9223372036854775808", "true"},

    {"ts = '2027-01-31T09:30:00+01:00' and '2027-01-31' < ts", "true"},
    {"ts between '2027-01-31' and '2027-02-01' and ts in ('2027-01-31 08:30')", "true"},
    {"ts + 1.5h", "\"2027-01-31T10:00:00Z\""},
    {"'2027-01-01' - 1d", "\"2026-12-31T00:00:00Z\""},
    {"ts - '2027-01-31T08:29:59Z'", "1000000us"},
    {"ts - ts = 0s and -250ms < 0ms", "true"},
    {"ts + 3000000d", "null"},
    {"2 * 1m + 1s * 0.5 - 1s / 4", "120250000us"},
    {"1h / 30m", "2f"},
    {"1h / 0", "null"},
    {"seconds(abs(-1500ms))", "1.5f"},
    {"year(ts) * 10000 + month(ts) * 100 + day(ts)", "20270131"},
    {"hour(ts) * 100 + minute(ts)", "830"},
    {"weekday(ts)", "0"},
    {"weekday('1969-12-31T23:00:00Z') * 100 + hour('1969-12-31T23:00:00Z')", "323"},

    {"round(temp) + round(-0.5) + floor(-0.5) + ceil(0.5)", "21f"},
    {"round(3.14159, 2) + round(1250, -2)", "1303.14f"},
    {"round(big)", "9007199254740993"},
    {"SQRT(power(3, 2) + 16)", "5f"},
    {"sqrt(-temp)", "null"},
    {"least(temp, gone, 30)", "21.5f"},
    {"greatest(1, gone)", "1f"},
    {"greatest('2030-01-01', ts)", "\"2030-01-01T00:00:00Z\""},
    {"coalesce(null, device, 'none')", "'flat1'"},
    {"length(note)", "9"},
    {"starts_with(device, 'flat')", "true"},
};

TEST(expressions_have_their_values)
{
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        struct expr *expr = compile(results[i][0]);
        struct expr_value value = expr_evaluate(expr, values);
        struct buffer shown = {0};
        describe(&shown, value);
        CHECK(slice_is(buffer_slice(&shown), results[i][1]), "%s is %s", results[i][0],
              buffer_text(&shown));
        assert_true(value.type == EXPR_NULL || value.type == expr_type(expr));
        assert_int_equal(expr_holds(expr, values), strcmp(results[i][1], "true") == 0);
        buffer_free(&shown);
        expr_free(expr);
    }
}

static const char *const refusals[][2] = {
    {"", "column 1: expected a name or a value, but the expression ends"},
    {"θερμο > tmep",
     "column 9: unknown name \"tmep\" (did you mean \"temp\"?); known here: ts, de"},
    {"device = \"flat1\"", "column 10: unknown name \"flat1\" (text goes in 'single quotes')"},
    {"\"\" = 1", "column 1: unknown name \"\""},
    {"flor(temp)", "column 1: unknown function \"flor\" (did you mean \"floor\"?)"},
    {"ts < now()", "column 6: unknown function \"now\"; known here: abs, round, floor,"},
    {"temp > '20'", "column 8: cannot compare a number with text; only text goes in"},
    {"ts > 5", "column 6: cannot compare a time with a whole number; write a time like"},
    {"ts - ts > 5", "write a duration like 10s"},
    {"ts > device", "cannot compare a time with text"},
    {"'2027-01-01' in (device, ts)", "cannot compare"},
    {"open = 1", "cannot compare true or false with a whole number"},
    {"device in ('a', 2)", "column 17: cannot compare text with a whole number"},
    {"ts > '2027-02-30'", "column 6: '2027-02-30' is not a time such as"},
    {"ts + 1",
     "column 4: \"+\" cannot take a time and a whole number; it can take a time and a du"},
    {"hour(temp)", "\"hour\" cannot take a number; it can take a time"},
    {"abs()", "\"abs\" cannot take nothing"},
    {"round(1, 2, 3, 4)", "a whole number and a whole number and more"},
    {"least()", "needs values"},
    {"temp like '2%'", "\"like\" cannot take a number and text"},
    {"device like note", "column 13: a pattern must be text in 'single quotes'"},
    {"open and temp", "column 10: \"and\" needs a condition, such as temp > 20, not a number"},
    {"temp is true", "needs a condition"},
    {"temp is 5", "column 9: expected null, true or false, not \"5\""},
    {"1 < temp < 5", "column 10: comparisons cannot be chained"},
    {"temp not 5", "expected \"in\", \"between\" or \"like\""},
    {"temp in 1, 2", "a list in brackets"},
    {"temp in ()", "column 10: expected a name or a value, not \")\""},
    {"temp between 1 or 2", "expected \"and\""},
    {"in > 1", "expected a name or a value, not \"in\""},
    {"(temp > 1", "column 10: expected \")\", but the expression ends"},
    {"temp > 1)", "column 9: expected an operator or the end"},
    {"temp > 1; drop", "column 9: ; has no meaning here"},
    {"open && open", "write \"and\""},
    {"open -- why", "no comments"},
    {"device = ‘a’", "U+2018"},
    {"device = 'it''s", "column 10: this ' is never closed"},
    {"temp > 20C", "column 8: \"20C\" is not a duration"},
    {"temp > 0x10", "\"0x10\" is not a duration"},
    {"temp > 1e999", "too large"},
    {"device = '\xff'", "not UTF-8"},
};

static void assert_refused(const char *text, const char *reason)
{
    struct error err;
    CHECK(!expr_compile(text, variables, VARIABLES, &err), "%s was accepted", text);
    assert_int_equal(err.code, ERROR_INVALID);
    assert_contains(err.message, reason);
}

TEST(mistakes_are_named_with_their_place)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_refused(refusals[i][0], refusals[i][1]);
}

static char *repeat(const char *before, const char *middle, const char *after, int count)
{
    struct buffer text = {0};
    for (int i = 0; i <= 2 * count; i++)
        buffer_append_text(&text, i < count ? before : i == count ? middle : after);
    return buffer_text(&text);
}

TEST(depth_and_size_are_bounded)
{
    static const char *const nestings[][3] = {
        {"(", "1", ")"},    {"- ", "1", ""}, {"not ", "open", ""},
        {"abs(", "1", ")"}, {"", "1", "+1"}, {"open in(", "open", ")"},
    };
    for (size_t i = 0; i < COUNT_OF(nestings); i++) {
        char *deepest = repeat(nestings[i][0], nestings[i][1], nestings[i][2], EXPR_DEPTH_MAX);
        char *deeper = repeat(nestings[i][0], nestings[i][1], nestings[i][2], EXPR_DEPTH_MAX + 1);
        expr_free(compile(deepest));
        assert_refused(deeper, "nested too deeply");
        free(deepest);
        free(deeper);
    }
    char *chain = repeat("gone=1 or ", "open", "", 400);
    struct expr *expr = compile(chain);
    assert_true(expr_holds(expr, values));
    expr_free(expr);
    free(chain);
    char *huge = repeat(" ", "1", "", EXPR_TEXT_MAX);
    assert_refused(huge, "has 4097 bytes");
    free(huge);
}

/* A matcher that tried every way would never finish this. */
TEST(like_does_not_explode)
{
    char *pattern = repeat("%a", "%b", "", EXPR_PATTERN_MAX / 2 - 1);
    char *text = memory_printf("note like '%s'", pattern);
    char *longer = memory_printf("note like '%s_'", pattern);
    char *note = repeat("a", "", "", 100000);
    struct expr *expr = compile(text);
    assert_false(expr_may_hold(expr, NOTE, (struct expr_value){EXPR_TEXT, .text = slice_of(note)}));
    assert_refused(longer, "at most 256 bytes");
    expr_free(expr);
    free(note);
    free(longer);
    free(text);
    free(pattern);
}

TEST(inputs_are_listed_once)
{
    struct expr *expr = compile("temp > 1 and device = 'a' or temp < 0");
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    assert_int_equal(count, 2);
    assert_memory_equal(inputs, ((size_t[]){TEMP, DEVICE}), 2 * sizeof *inputs);
    expr_free(expr);
}

TEST(one_variable_can_rule_a_condition_out)
{
    static const struct {
        const char *text;
        bool may_hold;
    } cases[] = {
        {"temp > 20", true},
        {"device = 'flat1' and temp > 20", true},
        {"device = 'flat2' and temp > 20", false},
        {"device = 'flat2' or temp > 20", true},
        {"(device like 'x%' and open) or (length(device) = 1 and temp > 20)", false},
        {"not (device in ('flat1') or open)", false},
        {"not (device in ('flat1') and open)", true},
        {"device not in ('a', null) and open", false},
        {"device = note", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct expr *expr = compile(cases[i].text);
        CHECK(expr_may_hold(expr, DEVICE, values[DEVICE]) == cases[i].may_hold, "%s",
              cases[i].text);
        expr_free(expr);
    }
}

static void mangle(struct buffer *text, uint64_t *seed)
{
    struct slice head = slice_of(results[random_below(seed, COUNT_OF(results))][0]);
    struct slice tail = slice_of(refusals[random_below(seed, COUNT_OF(refusals))][0]);
    buffer_append(text, head.data, head.length - random_below(seed, (uint32_t)head.length) / 2);
    if (random_below(seed, 2))
        buffer_append_slice(text, slice_after(tail, random_below(seed, (uint32_t)tail.length)));
    for (uint32_t count = random_below(seed, 3); count > 0; count--) {
        static const char likely[] = "()'\",.-+*/%<>=! 019esd\xc3\x01";
        text->data[random_below(seed, (uint32_t)text->length)] =
            likely[random_below(seed, sizeof likely - 1)];
    }
}

TEST(mangled_text_is_refused_or_runs)
{
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 30000; round++) {
        struct buffer text = {0};
        mangle(&text, &seed);
        char *exact = slice_copy(buffer_slice(&text));
        struct error err = {0};
        struct expr *expr = expr_compile(exact, variables, VARIABLES, &err);
        free(exact);
        if (expr) {
            enum expr_type type = expr_evaluate(expr, values).type;
            CHECK(type == EXPR_NULL || type == expr_type(expr), "%s", buffer_text(&text));
            accepted++;
        } else {
            CHECK(err.code == ERROR_INVALID && text_is_utf8(slice_of(err.message)), "%s",
                  buffer_text(&text));
        }
        expr_free(expr);
        buffer_free(&text);
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_have_their_values),
        cmocka_unit_test(mistakes_are_named_with_their_place),
        cmocka_unit_test(depth_and_size_are_bounded),
        cmocka_unit_test(like_does_not_explode),
        cmocka_unit_test(inputs_are_listed_once),
        cmocka_unit_test(one_variable_can_rule_a_condition_out),
        cmocka_unit_test(mangled_text_is_refused_or_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
