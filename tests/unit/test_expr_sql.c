/* Random expressions on random rows mean what they mean to DuckDB. Values are small, for the two
 * differ on purpose where a number overflows. */
#include "support/unit.h"

#include "base/clock.h"
#include "expr/expr.h"
#include "lake/duck.h"

#define ROWS 40
#define QUERIES 30
#define EXPRESSIONS 40 /* in each */
#define DEPTH 4

static const struct expr_variable variables[] = {
    {"i", EXPR_INT},  {"j", EXPR_INT},  {"x", EXPR_FLOAT}, {"y", EXPR_FLOAT}, {"p", EXPR_BOOL},
    {"q", EXPR_BOOL}, {"s", EXPR_TEXT}, {"t", EXPR_TIME},  {"u", EXPR_TIME},
};

#define VARIABLES COUNT_OF(variables)

static const char *const texts[] = {"", "a", "b", "ab", "aab", "aba", "B", "é", "aéb", "a%", "_"};

/* A capital stands for a part of that type. Each type's first few forms are its leaves. Some forms
 * have no brackets, to put precedence to the test. [a|b] is a to us, and b to DuckDB. */
static const struct grammar {
    char letter;
    uint32_t leaves;
    const char *forms[40];
} grammars[] = {
    {'B',
     4,
     {"p",
      "q",
      "N < N",
      "S = S",
      "B and B",
      "B or B",
      "not B",
      "(B)",
      "N = N",
      "N != N",
      "N >= N",
      "S <> S",
      "S > S",
      "T <= T",
      "T > '1970-01-02 03:00:00'",
      "(B) = (B)",
      "N in (N, 1, 2)",
      "N not in (N, null)",
      "S in ('a', S)",
      "N between N and N",
      "T not between T and T",
      "S like 'P'",
      "S not like 'PP'",
      "N is null",
      "(B) is not null",
      "(B) is not false",
      "coalesce(B, B)",
      "starts_with(S, S)",
      "(B) is true",
      "x >= 1",
      "i < I"}},
    {'N', 2, {"I", "F", "I", "F", "N + N", "N - F", "F * N", "(N)"}},
    {'I',
     4,
     {"i", "j", "[2|2::bigint]", "[0|0::bigint]", "I + I", "I - I", "I * I", "- I", "(I) % (I)",
      "abs(I)", "length(S)", "hour(T)", "minute(T)", "weekday(T)", "day(T)", "month(T)", "year(T)",
      "least(I, I)", "coalesce(I, I)"}},
    {'F',
     3,
     {"x", "y", "[1.5|1.5::double]", "F + F", "F - I", "(N) / (N)", "F * F / 2", "- F", "(F) % (N)",
      "sqrt(abs(F))", "round(F)", "round(F, 1)", "floor(F)", "ceil(F)", "power(x, 2)",
      "greatest(N, F, I)", "coalesce(I, F)", "[seconds|epoch](T - (T))"}},
    {'S', 3, {"s", "s", "'ab'", "greatest(S, S)", "coalesce(S, 'é')"}},
    {'T',
     2,
     {"t", "u", "T + [90m|interval 90 minute]", "T - [40d|interval 40 day]", "least(T, T)"}},
    {'P', 5, {"%", "_", "a", "b", "é", "PP", "%P"}},
};

struct writing {
    uint64_t seed;
    struct buffer ours, theirs;
};

static void write_part(struct writing *writing, const struct grammar *grammar, int depth);

static const struct grammar *grammar_of(char letter)
{
    for (size_t i = 0; i < COUNT_OF(grammars); i++)
        if (grammars[i].letter == letter)
            return &grammars[i];
    return NULL;
}

static void write_form(struct writing *writing, const char *form, int depth)
{
    for (; *form; form++) {
        if (*form == '[') {
            const char *bar = strchr(form, '|');
            const char *end = strchr(bar, ']');
            buffer_append_slice(&writing->ours, slice_between(form + 1, bar));
            buffer_append_slice(&writing->theirs, slice_between(bar + 1, end));
            form = end;
        } else if (grammar_of(*form)) {
            write_part(writing, grammar_of(*form), depth - 1);
        } else {
            buffer_append_byte(&writing->ours, (uint8_t)*form);
            buffer_append_byte(&writing->theirs, (uint8_t)*form);
        }
    }
}

static void write_part(struct writing *writing, const struct grammar *grammar, int depth)
{
    uint32_t count = grammar->leaves;
    while (depth > 0 && grammar->forms[count])
        count++;
    write_form(writing, grammar->forms[random_below(&writing->seed, count)], depth);
}

/* Also writes it in SQL. */
static struct expr_value make_value(enum expr_type type, uint64_t *seed, struct buffer *sql)
{
    struct expr_value value = {type, .integer = (int64_t)random_below(seed, 9) - 4};
    if (random_below(seed, 6) == 0) {
        value.type = EXPR_NULL;
        buffer_append_text(sql, "null");
    } else if (type == EXPR_INT) {
        buffer_printf(sql, "%lld", (long long)value.integer);
    } else if (type == EXPR_FLOAT) {
        value.real = ((double)random_below(seed, 25) - 12) / 4;
        buffer_printf(sql, "%g", value.real);
    } else if (type == EXPR_BOOL) {
        value.integer &= 1;
        buffer_append_text(sql, value.integer ? "true" : "false");
    } else if (type == EXPR_TEXT) {
        value.text = slice_of(texts[random_below(seed, COUNT_OF(texts))]);
        buffer_append_quoted(sql, value.text, '\'');
    } else {
        value.integer = value.integer * 31 * HOUR + random_below(seed, 2) * 25 * MINUTE;
        buffer_printf(sql, "make_timestamp(%lld)", (long long)value.integer);
    }
    return value;
}

static struct expr_value rows[ROWS][VARIABLES];

static void make_table(struct duck *duck, uint64_t *seed)
{
    struct error err;
    struct buffer sql = {0};
    buffer_append_text(&sql, "set ieee_floating_point_ops = false;"
                             "create table rows (n int, i bigint, j bigint, x double, y double,"
                             " p bool, q bool, s text, t timestamp, u timestamp);"
                             "insert into rows values ");
    for (size_t row = 0; row < ROWS; row++) {
        buffer_printf(&sql, "%s(%zu", row > 0 ? ", " : "", row);
        for (size_t i = 0; i < VARIABLES; i++) {
            buffer_append_text(&sql, ", ");
            rows[row][i] = make_value(variables[i].type, seed, &sql);
        }
        buffer_append_byte(&sql, ')');
    }
    SUCCEEDS(duck_execute(duck->connection, buffer_text(&sql), &err));
    buffer_free(&sql);
}

static bool is_same(struct expr_value value, duckdb_vector vector, size_t row)
{
    const void *data = duckdb_vector_get_data(vector);
    if (duck_is_null(vector, row) || value.type == EXPR_NULL)
        return duck_is_null(vector, row) && value.type == EXPR_NULL;
    if (value.type == EXPR_BOOL)
        return value.integer == ((const bool *)data)[row];
    if (value.type == EXPR_FLOAT)
        return value.real == ((const double *)data)[row];
    return value.type == EXPR_TEXT ? slice_equal(value.text, duck_text(vector, row))
                                   : value.integer == ((const int64_t *)data)[row];
}

static int holding, ruled_out;

static void check_expression(const char *text, duckdb_vector expected)
{
    struct error err;
    struct expr *expr = expr_compile(text, variables, VARIABLES, &err);
    CHECK(expr, "%s: %s", text, err.message);
    for (size_t row = 0; row < ROWS; row++) {
        CHECK(is_same(expr_evaluate(expr, rows[row]), expected, row), "%s, in row %zu", text, row);
        if (expr_type(expr) != EXPR_BOOL)
            continue;
        bool holds = expr_holds(expr, rows[row]);
        holding += holds;
        for (size_t i = 0; i < VARIABLES; i++) {
            bool may_hold = expr_may_hold(expr, i, rows[row][i]);
            CHECK(may_hold || !holds, "%s, by %s in row %zu", text, variables[i].name, row);
            ruled_out += !may_hold;
        }
    }
    expr_free(expr);
}

static void check_some(struct duck *duck, struct writing *writing)
{
    char *ours[EXPRESSIONS];
    writing->theirs.length = 0;
    buffer_append_text(&writing->theirs, "select ");
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        write_part(writing, grammar_of("BBBBBIFFST"[i % 10]), DEPTH);
        buffer_append_text(&writing->theirs, ", ");
        ours[i] = slice_copy(buffer_slice(&writing->ours));
        writing->ours.length = 0;
    }
    buffer_append_text(&writing->theirs, "n from rows order by n");
    struct error err;
    duckdb_result result;
    duckdb_data_chunk chunk = NULL;
    SUCCEEDS(duck_query(duck->connection, buffer_text(&writing->theirs), &result, &err));
    assert_int_equal(duck_fetch(&result, &chunk, &err), 1);
    assert_int_equal(duckdb_data_chunk_get_size(chunk), ROWS);
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        check_expression(ours[i], duckdb_data_chunk_get_vector(chunk, i));
        free(ours[i]);
    }
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
}

TEST(expressions_mean_what_they_mean_in_sql)
{
    struct error err;
    struct duck duck;
    struct writing writing = {.seed = 1};
    SUCCEEDS(duck_open(&duck, (struct duck_options){1, 256 * MIB}, &err));
    make_table(&duck, &writing.seed);
    for (int i = 0; i < QUERIES; i++)
        check_some(&duck, &writing);
    assert_true(holding > 1000 && ruled_out > 1000);
    buffer_free(&writing.ours);
    buffer_free(&writing.theirs);
    duck_close(&duck);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(expressions_mean_what_they_mean_in_sql)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
