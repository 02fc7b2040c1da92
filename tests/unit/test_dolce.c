/* What DOLCE programs are compiled to, and how those that cannot be are refused. */
#include "catalog/keys.h"
#include "compute/dolce/dolce.h"
#include "support/unit.h"

#define EVENTS                                                                        \
    "external int N = 3; external duration D = 2 hours; external time NOON = 12:00; " \
    "event A { use { int id, float v, string s, time t, pos p }; } "                  \
    "event B { use { int id, int w }; lasts until C; } event C { use { int id }; lasts D; }\n"

static const char whole[] =
    "external int LIMIT = -8; /* a\ncomment */ external area YARD = 1.0\\-2.0\\0.5;\n"
    "complex Hot { detect Warm and !Door where count(Warm) > 2 in [1 day]; group id; }\n"
    "event Temp { use { int id, float v, pos p, }; accept { id > 10 && inarea(p, YARD) }; }\n"
    "event Door { use { int id, string s, time t }; accept { s != \"a\\\"b\" }; lasts 1 hour; }\n"
    "complex Warm { // another\n"
    "  payload { float mean = avg(v), int n = Temp@1.v / 2, time t = 2027-01-31@09:30 + 5 };\n"
    "  group id; detect Temp during Door or !Door after Temp where diff(v) > LIMIT in [9 "
    "minutes];\n"
    "}\n";

static json_t *compile(const char *text, const char *sources)
{
    struct error err;
    json_t *entries = dolce_compile(slice_of(text), "dir/My plant.dolce", sources, &err);
    CHECK(entries, "%s: %s", text, err.message);
    return entries;
}

static void check_last_rule(const char *text, const char *sources, const char *key,
                            const char *expected)
{
    json_t *entries = compile(text, sources);
    json_t *rule = keys_get(json_array_get(entries, json_array_size(entries) - 1), "document");
    assert_string_equal(keys_get_text(rule, key), expected);
    json_decref(entries);
}

static void check_refused(const char *text, const char *sources, const char *expected)
{
    struct error err;
    CHECK(!dolce_compile(slice_of(text), "x.dolce", sources, &err), "%.200s passed", text);
    assert_contains(err.message, expected);
}

TEST(values_keep_the_meaning_that_they_have_in_c)
{
    static const char *const cases[][2] = {
        {"v > N || id == 1 && s = \"it's\"", "\"v\" > 3 or \"id\" = 1 and \"s\" = 'it''s'"},
        {"(v > 1 || id) && !id", "(\"v\" > 1 or \"id\" != 0) and not (\"id\" != 0)"},
        {"v-1 - (2 - v) * - -3 < 0", "\"v\" - 1 - (2 - \"v\") * -(-3) < 0"},
        {"id / 2 > v / 2", "(\"id\" - \"id\" % 2) / 2 > \"v\" / 2"},
        {"t + D > 2027-1-31", "\"t\" + 7200 * 1s > '2027-01-31T00:00:00Z'"},
        {"A@2.v < A.v@@ in [N A]", "previous(\"v\", 2) < oldest(\"v\", 3)"},
        {"count(A) > 1 in [1 month]", "count(730h) > 1"},
        {"diff(1, v) > 5", "100 * (\"v\" - 1) / 1 > 5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = memory_printf(EVENTS "complex X { detect A where %s; }", cases[i][0]);
        check_last_rule(text, NULL, "when", cases[i][1]);
        free(text);
    }
}

TEST(events_are_told_apart_by_what_their_streams_need)
{
    const char *text = "event A { use { int n }; accept { n > 1 }; } event B {}"
                       "complex X { detect A or B; }";
    check_last_rule(text, NULL, "where", "event = 'A' and \"n\" > 1 or event = 'B'");
    check_last_rule(text, "all, A=a", "where",
                    "stream = 'a' and \"n\" > 1 or stream = 'all' and event = 'B'");
    check_refused(text, "Z=a", "--events: no event \"Z\" is declared");
    check_refused(text, "A=it's", "is not a stream's name");
}

TEST(documents_come_after_those_that_they_read)
{
    static const char *const names[] = {"my_plant_events", "warm", "warm", "hot", "hot"};
    static const int lines[] = {4, 6, 6, 3, 3};
    json_t *entries = compile(whole, NULL);
    assert_int_equal(json_array_size(entries), COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *entry = json_array_get(entries, i);
        assert_string_equal(keys_get_text(keys_get(entry, "document"), "name"), names[i]);
        assert_int_equal(json_integer_value(keys_get(entry, "line")), lines[i]);
    }
    json_decref(entries);
}

TEST(line_ends_and_encodings_change_nothing)
{
    static const struct {
        const char *mark, *line_end;
        bool is_wide;
    } forms[] = {{"\xef\xbb\xbf", "\r\n", false}, {"", "\r", false}, {"\xff\xfe", "\r\n", true}};
    json_t *clean = compile(whole, NULL);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct buffer text = {0};
        buffer_append_text(&text, forms[i].mark);
        for (const char *at = whole; *at; at++) {
            struct slice bytes = *at == '\n' ? slice_of(forms[i].line_end) : (struct slice){at, 1};
            for (size_t j = 0; j < bytes.length; j++)
                buffer_append(&text, (char[]){bytes.data[j], 0}, 1 + forms[i].is_wide);
        }
        struct error err;
        json_t *entries = dolce_compile(buffer_slice(&text), "My plant.DOLCE", NULL, &err);
        assert_true(json_equal(entries, clean));
        json_decref(entries);
        buffer_free(&text);
    }
    json_decref(clean);
}

static const char *const refusals[][2] = {
    {"map A = 1;", "\"map\" is not supported"},
    {"complex X { detect A where fft(v) > 1; }", "the function \"fft\" is not supported"},
    {"complex X { detect A in [NOON, D]; }", "a fixed window, [start, length], is not supported"},
    {"complex X { detect A where t > NOON; }", "a time of day with no date is not supported"},
    {"complex X { detect !A after B and C in [D]; }", "an absence before \"after\" within \"and\""},
    {"complex X { detect A after !B after C in [D]; }", "an absence before \"after\" within \"aft"},
    {"complex X { detect !A after B after C in [D]; }", "\"after\" within \"after\" is not"},
    {"complex X { detect A after B during C; }", "\"after\" within \"during\" is not supported"},
    {"complex X { detect !(A and B) in [D]; }", "\"and\" within \"!\" is not supported"},
    {"complex X { detect A and B in [3 A]; }", "\"and\" in a window that counts events is not"},
    {"complex X { detect A or B where sum(w) in [3 A]; }", "\"sum\" of another event than"},
    {"complex X { detect A where avg(v * 2) in [3]; }", "\"avg\" of anything but a plain"},
    {"complex X { detect A where p == p; }", "\"==\" between pos and pos is not supported"},
    {"complex X { payload { int n = v > 1 }; detect A; }", "a condition as a number is not"},
    {"complex X { detect Y; } complex Y { detect X; }", "feeds itself, as X does, is not"},
    {"event E { use { string id }; }", "\"id\" as text here and as int in another event is not"},
    {"event E { use { int Event }; }", "an attribute called \"event\" is not supported"},

    {"complex X { detect !A; }", "\"!\" needs a window"},
    {"complex X { detect A where avg(v) > 1; }", "\"avg\" needs the window"},
    {"complex X { detect B during A; }", "\"during A\" needs a \"lasts\" in A"},
    {"complex X { detect A or B in [3]; }", "the window must name the event"},
    {"complex X { detect A in [11 years]; }", "a duration from 1 second to 10 years"},
    {"complex X { detect A in [0.5 hours]; }", "a duration is a whole number of hours"},
    {"complex X { detect Z; }", "no event \"Z\" is declared"},
    {"complex X { detect A where w; }", "\"w\" is neither an attribute"},
    {"complex X { detect A where B.w; }", "\"B\" is not among the events"},
    {"complex X { detect A where s; }", "condition was expected, not string"},
    {"complex X { detect A or B; group v; }", "B has no attribute \"v\" to group by"},
    {"complex X { detect A; detect B; }", "X has \"detect\" twice"},
    {"complex X { }", "X has no \"detect\""},
    {"complex per_day { detect A; }", "per_day would make \"per_day\", which cannot name"},
    {"complex X { detect A; } complex x { detect A; }", "X and x would both be in the stream"},
    {"event E { use { int a, int A }; }", "two attributes of E would be the column \"a\""},
    {"event E { use { int a }; accept { E@1.a }; }", "\"accept\" sees one event"},
    {"event A {}", "A is already declared on line 1"},
    {"event E { use { int a } accept { a }; }", "\";\" was expected, not \"accept\""},
    {"event E {\n\n", "use, accept, lasts or \"}\" was expected, but the file ends"},
    {"external int Z = \"a\";", "int was expected, not string"},
    {"external int Z = 9223372036854775808;", "9223372036854775808 is too large"},
    {"external time Z = 2027-02-30;", "2027-02-30 is not a time"},
    {"external string Z = \"a\n\";", "the text has no closing"},
    {"/* a\n\n", "the comment has no end"},
};

TEST(a_refusal_has_the_file_the_line_and_the_construct)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        char *text = memory_printf(EVENTS "%s", refusals[i][0]);
        check_refused(text, NULL, "x.dolce:2: ");
        check_refused(text, NULL, refusals[i][1]);
        free(text);
    }
}

TEST(depth_and_size_are_bounded)
{
    static const struct {
        const char *start, *repeated, *end, *expected;
        int count;
    } cases[] = {
        {"complex X { detect A where ", "(", "", "nested at most 32 deep", 100000},
        {"complex X { detect A where ", "abs(", "", "nested at most 32 deep", 50000},
        {"complex X { detect ", "!", "", "nested at most 32 deep", 100000},
        {"complex X { detect A where 1", "+1", ";}", "at most 256 operators", 100000},
        {"complex X { detect A where 1", "+1", ";}", "X, as a rule: when: ", 100},
        {"complex X { detect A where id", "/2", ";}", "an expression is too long", 200},
        {"event E { use { ", "int a%d,", "}}", "at most 100 attributes", 101},
        {"", "event E%d {}", "", "at most 500 declarations", 501},
        {"", "//", "", "at most 256 KB", 140000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        buffer_printf(&text, EVENTS "%s", cases[i].start);
        const char *number = strstr(cases[i].repeated, "%d");
        for (int n = 0; n < cases[i].count; n++) {
            if (number)
                buffer_printf(&text, "%.*s%d", (int)(number - cases[i].repeated), cases[i].repeated,
                              n);
            buffer_append_text(&text, number ? number + 2 : cases[i].repeated);
        }
        buffer_append_text(&text, cases[i].end);
        check_refused(buffer_text(&text), NULL, cases[i].expected);
        buffer_free(&text);
    }
}

/* Puts one of the program's own pieces, or a stray byte, in the place of a few bytes. */
static void mangle(struct buffer *text, uint64_t *seed)
{
    static const char stray[] = "\"'\\{}()[]!@.,;-/*0 \xc3";
    struct buffer changed = {0};
    size_t cut = random_below(seed, (uint32_t)text->length);
    size_t resumed = cut + random_below(seed, 6);
    resumed = MIN(resumed, text->length);
    buffer_append(&changed, text->data, cut);
    if (random_below(seed, 3) == 0)
        buffer_append_byte(&changed, (uint8_t)stray[random_below(seed, sizeof stray)]);
    else
        buffer_append(&changed, whole + random_below(seed, sizeof whole - 8),
                      random_below(seed, 8));
    buffer_append(&changed, text->data + resumed, text->length - resumed);
    buffer_free(text);
    *text = changed;
}

TEST(a_mangled_program_is_compiled_or_refused_with_a_line)
{
    uint64_t seed = 7;
    size_t compiled = 0;
    for (size_t i = 0; i < 10000; i++) {
        struct buffer text = {0};
        if (i % 2)
            buffer_append_text(&text, whole);
        else
            buffer_printf(&text, EVENTS "%s", refusals[i / 2 % COUNT_OF(refusals)][0]);
        for (uint32_t left = 1 + random_below(&seed, 2); left > 0; left--)
            mangle(&text, &seed);
        struct error err;
        json_t *entries = dolce_compile(buffer_slice(&text), "x.dolce", NULL, &err);
        CHECK(entries || (strncmp(err.message, "x.dolce:", 8) == 0 && err.message[8] != '0'),
              "%s: %s", buffer_text(&text), err.message);
        compiled += entries != NULL;
        json_decref(entries);
        buffer_free(&text);
    }
    assert_in_range(compiled, 50, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_the_meaning_that_they_have_in_c),
        cmocka_unit_test(events_are_told_apart_by_what_their_streams_need),
        cmocka_unit_test(documents_come_after_those_that_they_read),
        cmocka_unit_test(line_ends_and_encodings_change_nothing),
        cmocka_unit_test(a_refusal_has_the_file_the_line_and_the_construct),
        cmocka_unit_test(depth_and_size_are_bounded),
        cmocka_unit_test(a_mangled_program_is_compiled_or_refused_with_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
