/* The lens under consent. */
#include "access/lens.h"
#include "base/clock.h"
#include "base/text.h"
#include "support/unit.h"

#define TIMES 6

enum {
    TEMP = READING_FIRST_FIELD,
    MODE,
    FLAT,
};

enum {
    AGREES_TO_TEMP = 1,
    AGREES_TO_MODE = 2,
};

static struct {
    struct view *view;
    struct lens lens;
    struct batch readings, shown;
} at_hand;

/* "a" shares all. "b" changes tenant at 2, and stands empty from 4 to 5. "c" shares nothing. */
static void grant(struct view *view)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){INT64_MIN, NEVER, 3});
    grants_draft_add(&draft, SLICE("b"), (struct grant){0, 2, AGREES_TO_TEMP});
    grants_draft_add(&draft, SLICE("b"), (struct grant){2, 4, AGREES_TO_MODE});
    grants_draft_add(&draft, SLICE("b"), (struct grant){5, NEVER, 0});
    struct grants *grants = grants_make(&draft);
    view_grant(view, grants);
    grants_release(grants);
}

/* Each device has a reading at each time, whose temperature is 20 more. */
static void add_readings(struct batch *readings)
{
    for (int i = 0; i < 3 * TIMES; i++) {
        batch_open_row(readings);
        batch_set_integer(readings, READING_TS, i % TIMES);
        batch_set_text(readings, READING_DEVICE, (struct slice){&"abc"[i / TIMES], 1});
        batch_set_integer(readings, TEMP, 20 + i % TIMES);
        batch_set_text(readings, MODE, i % 2 ? SLICE("off") : SLICE("eco"));
        batch_set_integer(readings, FLAT, i / TIMES);
        batch_keep_row(readings);
    }
}

/* Temp and mode are optional, and mode and flat disguised. Takes `terms`. */
static void look_through(json_t *terms)
{
    struct error err;
    json_object_update_new(terms, json_pack("{sisssss[{sssssi}{sssssisb}{sssssb}]}", "stream", 1,
                                            "stream_name", "t", "consent", "secret", "fields",
                                            "name", "temp", "type", "int", "needs", 0, "name",
                                            "mode", "type", "text", "needs", 1, "disguised", true,
                                            "name", "flat", "type", "text", "disguised", true));
    at_hand.view = view_parse(terms, &err);
    CHECK(at_hand.view, "%s", err.message);
    json_decref(terms);
    grant(at_hand.view);
    struct schema *table = schema_for_readings();
    schema_add(table, "temp", COLUMN_INT, "temp");
    schema_add(table, "mode", COLUMN_TEXT, "mode");
    schema_add(table, "flat", COLUMN_INT, "flat");
    lens_open(&at_hand.lens, at_hand.view, table);
    schema_release(table);
    add_readings(&at_hand.readings);
}

static int put_away(void **state __attribute__((unused)))
{
    lens_close(&at_hand.lens);
    view_free(at_hand.view);
    batch_free(&at_hand.readings);
    batch_free(&at_hand.shown);
    memset(&at_hand, 0, sizeof at_hand);
    return 0;
}

/* Such as "b1t b2m ": each row's device and time, and which optional fields it has. */
static void assert_shown(const char *expected)
{
    const struct batch *shown = &at_hand.shown;
    struct buffer text = {0};
    for (size_t row = 0; row < shown->rows; row++) {
        buffer_append_slice(&text, batch_text(shown, READING_DEVICE, row));
        text_append_integer(&text, batch_cell(shown, READING_TS, row).integer);
        buffer_printf(&text, "%s%s ", batch_has(shown, TEMP, row) ? "t" : "",
                      batch_has(shown, MODE, row) ? "m" : "");
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

/* Row by row, and then many at once. */
static void assert_shows(json_t *terms, const char *expected)
{
    look_through(terms);
    lens_project(&at_hand.lens, &at_hand.readings, &at_hand.shown);
    assert_shown(expected);
    batch_clear(&at_hand.shown);
    uint32_t rows[3 * TIMES];
    size_t count = lens_admit_rows(&at_hand.lens, &at_hand.readings, COUNT_OF(rows), rows);
    lens_project_rows(&at_hand.lens, &at_hand.readings, rows, count, NULL, &at_hand.shown);
    assert_shown(expected);
    put_away(NULL);
}

TEST(a_row_has_what_its_tenant_agreed_to)
{
    assert_shows(json_object(), "a0tm a1tm a2tm a3tm a4tm a5tm b0t b1t b2m b3m b5 ");
    assert_shows(json_pack("{sisi}", "from", 1, "until", 3), "a1tm a2tm b1t b2m ");
    assert_shows(json_pack("{s[ss]}", "devices", "b", "c"), "b0t b1t b2m b3m b5 ");
}

TEST(where_sees_only_what_the_masks_leave)
{
    assert_shows(json_pack("{ss}", "where", "temp = 21 or temp = 23"), "a1tm a3tm b1t ");
    assert_shows(json_pack("{ss}", "where", "temp is null"), "b2m b3m b5 ");
    assert_shows(json_pack("{ss}", "where", "mode is null"), "b0t b1t b5 ");
    assert_shows(json_pack("{ss}", "where", "mode = 'eco'"), "");
}

TEST(an_expression_sees_only_what_the_masks_leave)
{
    struct error err;
    look_through(json_object());
    struct expr *temp = view_compile(at_hand.view, "temp", &err);
    assert_int_equal(lens_evaluate(&at_hand.lens, temp, &at_hand.readings, TIMES + 1).integer, 21);
    for (size_t row = TIMES + 2; row < at_hand.readings.rows; row++)
        assert_int_equal(lens_evaluate(&at_hand.lens, temp, &at_hand.readings, row).type,
                         EXPR_NULL);
    expr_free(temp);
}

TEST(rows_out_of_order_keep_their_own_tenants_masks)
{
    look_through(json_pack("{s[s]}", "devices", "b"));
    static const int64_t times[TIMES] = {2, 1, 5, 4, 3, 0};
    for (size_t i = 0; i < TIMES; i++)
        at_hand.readings.columns[READING_TS].cells[TIMES + i].integer = times[i];
    uint32_t rows[3 * TIMES];
    size_t count = lens_admit_rows(&at_hand.lens, &at_hand.readings, COUNT_OF(rows), rows);
    lens_project_rows(&at_hand.lens, &at_hand.readings, rows, count, NULL, &at_hand.shown);
    assert_shown("b2m b1t b5 b3m b0t ");
}

TEST(a_disguised_value_is_a_pseudonym_of_its_field_and_value)
{
    look_through(json_object());
    lens_project(&at_hand.lens, &at_hand.readings, &at_hand.shown);
    const struct batch *shown = &at_hand.shown;
    char room[VIEW_PSEUDONYM_SIZE];
    for (size_t row = 0; row < shown->rows; row++) {
        int64_t flat = row >= TIMES;
        struct slice mode =
            batch_cell(shown, READING_TS, row).integer % 2 ? SLICE("off") : SLICE("eco");
        assert_true(slice_equal(batch_text(shown, FLAT, row),
                                view_disguise(at_hand.view, FLAT, MAP_KEY(flat), room)));
        assert_true(!batch_has(shown, MODE, row) ||
                    slice_equal(batch_text(shown, MODE, row),
                                view_disguise(at_hand.view, MODE, mode, room)));
    }
    assert_null(memmem(shown->text.data, shown->text.length, "off", 3));
}

TEST(many_disguised_columns_share_one_bound_on_what_is_remembered)
{
    const size_t field_count = 40;
    struct schema *table = schema_for_readings();
    json_t *fields = json_array();
    for (size_t i = 0; i < field_count; i++) {
        json_t *name = json_sprintf("f%zu", i);
        schema_add(table, json_string_value(name), COLUMN_INT, NULL);
        json_array_append_new(
            fields, json_pack("{sosssb}", "name", name, "type", "text", "disguised", true));
    }
    json_t *terms =
        json_pack("{sissssso}", "stream", 1, "stream_name", "t", "consent", "s", "fields", fields);
    at_hand.view = view_parse(terms, &(struct error){0});
    json_decref(terms);
    grant(at_hand.view);
    lens_open(&at_hand.lens, at_hand.view, table);
    schema_release(table);
    for (size_t row = 0; row <= LENS_DISGUISED_VALUES_MAX / field_count; row++) {
        batch_open_row(&at_hand.readings);
        batch_set_integer(&at_hand.readings, READING_TS, 0);
        batch_set_text(&at_hand.readings, READING_DEVICE, SLICE("a"));
        for (size_t i = 0; i < field_count; i++)
            batch_set_integer(&at_hand.readings, READING_FIRST_FIELD + i, (int64_t)row);
        batch_keep_row(&at_hand.readings);
    }
    lens_project(&at_hand.lens, &at_hand.readings, &at_hand.shown);
    size_t kept = 0;
    for (size_t i = 0; i < at_hand.lens.count; i++)
        kept += map_count(&at_hand.lens.disguises[i].pseudonyms);
    assert_in_range(kept, 1, LENS_DISGUISED_VALUES_MAX);
}

TEST(undeclared_values_show_only_in_a_field_that_names_them)
{
    struct error err;
    json_t *terms = json_pack("{sisss[{ssss}]}", "stream", 1, "stream_name", "t", "fields", "name",
                              "_extra", "type", "json");
    at_hand.view = view_parse(terms, &err);
    json_decref(terms);
    struct schema *table = schema_for_readings();
    lens_open(&at_hand.lens, at_hand.view, table);
    schema_release(table);
    batch_open_row(&at_hand.readings);
    batch_set_integer(&at_hand.readings, READING_TS, 0);
    batch_set_text(&at_hand.readings, READING_DEVICE, SLICE("a"));
    batch_set_text(&at_hand.readings, READING_EXTRA, SLICE("{}"));
    batch_keep_row(&at_hand.readings);
    lens_project(&at_hand.lens, &at_hand.readings, &at_hand.shown);
    assert_false(batch_has(&at_hand.shown, READING_EXTRA, 0));
    assert_true(batch_has(&at_hand.shown, READING_FIRST_FIELD, 0));
}

static enum lens_verdict judge(const char *device, int64_t oldest, int64_t newest)
{
    return lens_judge_run(&at_hand.lens, &(struct lens_run){.device = slice_of(device)}, oldest,
                          newest);
}

TEST(a_run_is_judged_without_its_rows_only_if_no_edge_cuts_it)
{
    look_through(json_pack("{sisi}", "from", -5, "until", 9));
    assert_int_equal(judge("a", -5, 8), LENS_ADMITS);
    assert_int_equal(judge("a", -6, 8), LENS_CANNOT_SAY);
    assert_int_equal(judge("a", -5, 9), LENS_CANNOT_SAY);
    assert_int_equal(judge("b", -5, -1), LENS_HIDES);
    assert_int_equal(judge("b", 0, 1), LENS_ADMITS);
    assert_int_equal(judge("b", 0, 2), LENS_CANNOT_SAY);
    assert_int_equal(judge("b", 4, 4), LENS_HIDES);
    assert_int_equal(judge("b", 4, 5), LENS_CANNOT_SAY);
    assert_int_equal(judge("c", 0, 99), LENS_HIDES);
    put_away(NULL);
    look_through(json_pack("{ss}", "where", "temp > 0"));
    assert_int_equal(judge("a", 0, 0), LENS_CANNOT_SAY);
}

TEST(remembered_pseudonyms_are_the_views_own)
{
    uint64_t seed = 1;
    struct pseudonyms pseudonyms = {"key", .kept_max = 8};
    for (uint32_t i = 0; i < 500; i++) {
        char room[VIEW_PSEUDONYM_SIZE];
        struct slice name = {"abcdefghijkl", i / 50 % 2 ? i % 5 : random_below(&seed, 12)};
        assert_true(
            slice_equal(pseudonyms_get(&pseudonyms, name), view_make_pseudonym("key", name, room)));
        assert_true(map_count(&pseudonyms.kept) <= 8);
    }
    pseudonyms_free(&pseudonyms);
}

#define TIDIED(test) cmocka_unit_test_teardown(test, put_away)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIDIED(a_row_has_what_its_tenant_agreed_to),
        TIDIED(where_sees_only_what_the_masks_leave),
        TIDIED(an_expression_sees_only_what_the_masks_leave),
        TIDIED(rows_out_of_order_keep_their_own_tenants_masks),
        TIDIED(a_disguised_value_is_a_pseudonym_of_its_field_and_value),
        TIDIED(many_disguised_columns_share_one_bound_on_what_is_remembered),
        TIDIED(undeclared_values_show_only_in_a_field_that_names_them),
        TIDIED(a_run_is_judged_without_its_rows_only_if_no_edge_cuts_it),
        cmocka_unit_test(remembered_pseudonyms_are_the_views_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
