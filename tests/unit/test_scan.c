/* The scanner is judged against Jansson, on JSON that is made at random and then damaged. */
#include "refine/scan.h"
#include "support/unit.h"

#include <jansson.h>
#include <math.h>

static void write_number(struct buffer *out, uint64_t *seed)
{
    buffer_append_text(out, random_below(seed, 3) ? "" : "-");
    buffer_printf(out, "%llu", (unsigned long long)(random_next(seed) >> random_below(seed, 64)));
    if (random_below(seed, 2))
        buffer_printf(out, ".%0*u", (int)random_below(seed, 12),
                      random_below(seed, 1U << random_below(seed, 32)));
    if (!random_below(seed, 5))
        buffer_printf(out, "e%d", (int)random_below(seed, 60) - 30);
}

static void write_string(struct buffer *out, uint64_t *seed)
{
    static const char *const parts[] = {
        "a", "b ", "é", "温", "😀", "\\n", "\\\"", "\\\\", "\\/", "\\u00e9", "\\ud83d\\ude00",
        "{", ","};
    buffer_append_byte(out, '"');
    for (uint32_t count = random_below(seed, 6); count > 0; count--)
        buffer_append_text(out, parts[random_below(seed, COUNT_OF(parts))]);
    buffer_append_byte(out, '"');
}

static void write_value(struct buffer *out, uint64_t *seed, int depth);

static void write_container(struct buffer *out, uint64_t *seed, int depth, bool is_object)
{
    buffer_append_byte(out, is_object ? '{' : '[');
    for (uint32_t count = random_below(seed, 5); count > 0; count--) {
        if (is_object) {
            write_string(out, seed);
            buffer_append_text(out, random_below(seed, 2) ? ":" : " :\t");
        }
        write_value(out, seed, depth + 1);
        buffer_append_text(out, count > 1 ? ",\r\n" : "");
    }
    buffer_append_byte(out, is_object ? '}' : ']');
}

static void write_value(struct buffer *out, uint64_t *seed, int depth)
{
    static const char *const words[] = {"null", "true", " false "};
    uint32_t choice = random_below(seed, depth < 4 ? 9 : 6);
    if (choice < 3)
        write_number(out, seed);
    else if (choice < 5)
        write_string(out, seed);
    else if (choice < 6)
        buffer_append_text(out, words[random_below(seed, 3)]);
    else
        write_container(out, seed, depth, choice > 6);
}

static json_t *build(struct scan *scan, struct buffer *scratch);

static json_t *build_object(struct scan *scan, struct buffer *scratch)
{
    json_t *object = json_object();
    for (struct token key; scan_member(scan, &key);) {
        char *name = slice_copy(scan_text(&key, scratch));
        json_object_set_new(object, name, build(scan, scratch));
        free(name);
    }
    return object;
}

static json_t *build(struct scan *scan, struct buffer *scratch)
{
    struct token token;
    if (!scan_value(scan, &token) || token.kind == TOKEN_NULL)
        return json_null();
    if (token.kind == TOKEN_BOOL)
        return json_boolean(token.integer);
    if (token.kind == TOKEN_NUMBER)
        return json_real(token.real);
    if (token.kind == TOKEN_STRING) {
        struct slice text = scan_text(&token, scratch);
        return json_stringn(text.data, text.length);
    }
    if (token.kind == TOKEN_OBJECT)
        return build_object(scan, scratch);
    json_t *array = json_array();
    while (scan_item(scan))
        json_array_append_new(array, build(scan, scratch));
    return array;
}

/* Returns whether the text is JSON. */
static bool compare_with_jansson(struct slice text)
{
    /* A copy of the exact size, so that the sanitizer sees any read past the end. */
    char *copy = memory_resize(NULL, text.length, 1);
    memcpy(copy, text.data, text.length);
    json_error_t problem;
    json_t *expected = json_loadb(
        copy, text.length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    bool is_beyond_jansson =
        !expected && (json_error_code(&problem) == json_error_numeric_overflow ||
                      json_error_code(&problem) == json_error_null_byte_in_key);

    struct buffer scratch = {0};
    struct scan scan = scan_begin((struct slice){copy, text.length});
    struct scan skipping = scan;
    json_t *actual = build(&scan, &scratch);
    bool is_valid = scan_finish(&scan);
    assert_int_equal(scan_whole(&skipping, &(struct token){0}), is_valid);
    CHECK(is_beyond_jansson || (expected ? is_valid && json_equal(expected, actual) : !is_valid),
          "%.*s", SLICE_ARGS(text));
    json_decref(expected);
    json_decref(actual);
    buffer_free(&scratch);
    free(copy);
    return is_valid;
}

TEST(it_agrees_with_jansson_on_sound_and_damaged_json)
{
    static const char damage[] = "\"\\{}[],:.-+e0 9u\x01\x80\xc3\xed\xf4";
    uint64_t seed = 1;
    struct buffer text = {0};
    int refused = 0;
    for (int i = 0; i < 20000; i++) {
        text.length = 0;
        write_value(&text, &seed, 0);
        assert_true(compare_with_jansson(buffer_slice(&text)));
        uint32_t place = random_below(&seed, (uint32_t)text.length);
        compare_with_jansson((struct slice){text.data, place});
        text.data[place] = damage[random_below(&seed, sizeof damage - 1)];
        refused += !compare_with_jansson(buffer_slice(&text));
    }
    assert_in_range(refused, 5000, 19000);
    buffer_free(&text);
}

static struct token token_of(const char *text)
{
    struct scan scan = scan_begin(slice_of(text));
    struct token token;
    CHECK(scan_whole(&scan, &token), "%s", scan.problem);
    return token;
}

TEST(integers_are_exact_to_the_edge_of_64_bits)
{
    assert_true(token_of("9223372036854775807").integer == INT64_MAX);
    assert_true(token_of("-9223372036854775808").fits);
    assert_true(token_of("-9223372036854775808").integer == INT64_MIN);
    assert_false(token_of("9223372036854775808").fits);
    assert_false(token_of("18446744073709551617").fits);
    assert_false(token_of("1.0").is_integer);
    assert_true(isinf(token_of("1e999").real));
}

TEST(nan_is_a_kind_of_null)
{
    assert_false(token_is_nan(&(struct token){TOKEN_NULL, .raw = SLICE("null")}));
    struct token token = token_of("-Infinity");
    assert_true(token_is_nan(&token));
    assert_false(scan_scalar(SLICE("info"), &token));
    assert_false(scan_scalar(SLICE("-"), &token));

    struct buffer strict = {0};
    scan_append_strictly(&strict, token_of("[NaN, \"nan\\\"\",{\"inf\":+inf},-1e5]").raw);
    assert_string_equal(buffer_text(&strict), "[null, \"nan\\\"\",{\"inf\":null},-1e5]");
    buffer_free(&strict);
}

TEST(nesting_is_bounded)
{
    char text[2 * SCAN_DEPTH_MAX + 2];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    struct scan deepest = scan_begin((struct slice){text + 1, sizeof text - 2});
    assert_true(scan_whole(&deepest, &(struct token){0}));
    struct scan deeper = scan_begin((struct slice){text, sizeof text});
    assert_false(scan_whole(&deeper, &(struct token){0}));
    assert_contains(deeper.problem, "nested");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_jansson_on_sound_and_damaged_json),
        cmocka_unit_test(integers_are_exact_to_the_edge_of_64_bits),
        cmocka_unit_test(nan_is_a_kind_of_null),
        cmocka_unit_test(nesting_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
