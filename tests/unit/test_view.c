#include "support/unit.h"

#include "access/lens.h"
#include "access/party.h"
#include "access/rights.h"
#include "access/share.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "catalog/notation.h"
#include "catalog/price.h"

#define STREAM \
    "stream: 7, stream_name: heat, fields: [{name: mode, type: text}, {name: temp, type: float}]"
#define PROVIDER 2
#define CONSUMER 3

enum {
    SECRET = READING_FIRST_FIELD,
    TEMP,
    MODE
}; /* in the table */
enum {
    SHOWN_MODE = READING_FIRST_FIELD,
    SHOWN_TEMP
}; /* in a view */

static json_t *read_yaml(const char *text)
{
    struct error err;
    json_t *documents = notation_read(slice_of(text), "test", &err);
    CHECK(documents, "%s", err.message);
    json_t *object = json_incref(keys_get(json_array_get(documents, 0), "document"));
    json_decref(documents);
    return object;
}

static struct view *try_view(const char *terms, struct error *err)
{
    char *text = memory_printf("{" STREAM ", %s}", terms);
    json_t *description = read_yaml(text);
    struct view *view = view_parse(description, err);
    json_decref(description);
    free(text);
    return view;
}

static struct view *make_view(const char *terms)
{
    struct error err;
    struct view *view = try_view(terms, &err);
    CHECK(view, "%s: %s", terms, err.message);
    return view;
}

static struct schema *make_table(enum column_type temp_type)
{
    struct schema *table = schema_for_readings();
    schema_add(table, "secret", COLUMN_INT, "secret");
    schema_add(table, "temp", temp_type, "temp");
    schema_add(table, "mode", COLUMN_TEXT, "mode");
    return table;
}

/* Row i has the time i, the temperature 20 + i unless it is the last, and devices a, b, c in turn.
 */
static struct batch make_readings(void)
{
    struct batch readings = {0};
    for (int i = 0; i < 6; i++) {
        batch_open_row(&readings);
        batch_set_integer(&readings, READING_TS, i);
        batch_set_text(&readings, READING_DEVICE, (struct slice){&"abc"[i % 3], 1});
        batch_set_text(&readings, READING_EXTRA, SLICE("{\"hidden\":1}"));
        batch_set_integer(&readings, SECRET, 99);
        batch_set_text(&readings, MODE, i < 3 ? SLICE("eco") : SLICE("off"));
        if (i < 5)
            batch_set(&readings, TEMP, (union cell){.real = 20 + i});
        batch_keep_row(&readings);
    }
    return readings;
}

static struct batch project(const struct view *view, enum column_type temp_type)
{
    struct schema *table = make_table(temp_type);
    struct batch readings = make_readings();
    struct batch shown = {0};
    struct lens lens;
    lens_open(&lens, view, table);
    schema_release(table);
    lens_project(&lens, &readings, &shown);
    lens_close(&lens);
    batch_free(&readings);
    return shown;
}

static void assert_rows(const char *terms, enum column_type temp_type, const char *expected)
{
    struct view *view = make_view(terms);
    struct batch shown = project(view, temp_type);
    struct buffer times = {0};
    for (size_t row = 0; row < shown.rows; row++)
        text_append_integer(&times, batch_cell(&shown, READING_TS, row).integer);
    CHECK(slice_is(buffer_slice(&times), expected), "%s shows %s", terms, buffer_text(&times));
    buffer_free(&times);
    batch_free(&shown);
    view_free(view);
}

TEST(a_view_shows_the_rows_that_all_its_terms_allow)
{
    static const char *const cases[][2] = {
        {"resolution: raw", "012345"},
        {"from: 1, until: 4", "123"},
        {"from: 4, until: 1", ""},
        {"devices: [a, c, a]", "0235"},
        {"devices: []", ""},
        {"where: temp > 22", "34"},
        {"where: not temp > 22", "012"},
        {"where: temp is null or device = 'a'", "035"},
        {"where: mode = 'off', devices: [a, b], until: 4", "3"},
        {"where: device = 'a', key: k", ""},
        {"devices: [a], key: k", "03"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_rows(cases[i][0], COLUMN_FLOAT, cases[i][1]);
}

TEST(a_row_has_only_the_agreed_fields)
{
    struct view *view = make_view("from: 4");
    struct batch shown = project(view, COLUMN_FLOAT);
    assert_int_equal(shown.column_count, SHOWN_TEMP + 1);
    assert_false(batch_has_column(&shown, READING_EXTRA));
    assert_slice_equal(batch_text(&shown, READING_DEVICE, 0), "b");
    assert_slice_equal(batch_text(&shown, SHOWN_MODE, 0), "off");
    assert_true(batch_cell(&shown, SHOWN_TEMP, 0).real == 24);
    assert_false(batch_has(&shown, SHOWN_TEMP, 1));
    batch_free(&shown);
    view_free(view);
}

TEST(a_field_that_has_changed_its_type_is_null)
{
    assert_rows("where: temp is null", COLUMN_INT, "012345");
    struct view *view = make_view("from: 0");
    struct batch shown = project(view, COLUMN_INT);
    assert_false(batch_has_column(&shown, SHOWN_TEMP));
    batch_free(&shown);
    view_free(view);
}

TEST(a_where_names_only_what_is_shown)
{
    static const char *const cases[][2] = {
        {"where: secret = 99", "where: column 1: unknown name \"secret\""},
        {"where: _extra like '%1%'", "unknown name"},
        {"where: _position > 1", "unknown name"},
        {"where: _received > ts", "known here: ts, device, mode, temp"},
        {"where: temp + 1", "must be a condition"},
        {"devices: [1]", "must be text"},
        {"resolution: latest", "must be one of"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_null(try_view(cases[i][0], &err));
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(pseudonyms_hold_within_a_view_and_differ_between_them)
{
    char room[VIEW_PSEUDONYM_SIZE];
    struct view *view = make_view("key: Jefe");
    struct view *other = make_view("key: other");
    /* RFC 4231, case 2 */
    assert_slice_equal(view_name_device(view, SLICE("what do ya want for nothing?"), room),
                       "5bdcc146bf60754e6a04");
    struct batch shown = project(view, COLUMN_FLOAT);
    struct slice first = batch_text(&shown, READING_DEVICE, 0);
    assert_true(slice_equal(first, view_name_device(view, SLICE("a"), room)));
    assert_true(slice_equal(first, batch_text(&shown, READING_DEVICE, 3)));
    assert_false(slice_equal(first, batch_text(&shown, READING_DEVICE, 1)));
    assert_false(slice_equal(first, view_name_device(other, SLICE("a"), room)));
    assert_true(view->identity != other->identity);

    char *terms = memory_printf("key: Jefe, where: device = '%.*s'", SLICE_ARGS(first));
    assert_rows(terms, COLUMN_FLOAT, "03");
    struct view *narrow = make_view(terms);
    assert_true(view_may_show_device(narrow, SLICE("a")));
    assert_false(view_may_show_device(narrow, SLICE("b")));
    view_free(narrow);
    free(terms);
    batch_free(&shown);
    view_free(other);
    view_free(view);
}

TEST(a_device_is_hidden_when_no_row_of_it_can_show)
{
    struct view *view = make_view("devices: [a, b], where: device != 'b' and temp > 1000");
    assert_true(view_may_show_device(view, SLICE("a")));
    assert_false(view_may_show_device(view, SLICE("b")));
    assert_false(view_may_show_device(view, SLICE("c")));
    view_free(view);
}

static int64_t time_of(const char *text)
{
    int64_t time = 0;
    assert_true(timestamp_parse(slice_of(text), &time, &(bool){false}));
    return time;
}

TEST(a_coarse_view_shows_whole_closed_buckets)
{
    static const struct {
        const char *terms, *from, *until, *until_now;
    } cases[] = {
        {"resolution: raw", "2027-03-27 10:30:30", "2027-03-30 10:30:30", "2027-03-30 10:30:30"},
        {"resolution: minute", "2027-03-27 10:31", "2027-03-30 10:30", "2027-03-29 12:45"},
        {"resolution: hour", "2027-03-27 11:00", "2027-03-30 10:00", "2027-03-29 12:00"},
        {"resolution: day", "2027-03-28", "2027-03-30", "2027-03-29"},
        /* The clocks go forward on the 28th. */
        {"resolution: day, zone: Europe/London", "2027-03-28", "2027-03-29 23:00",
         "2027-03-28 23:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *terms = memory_printf("%s, from: %lld, until: %lld", cases[i].terms,
                                    (long long)time_of("2027-03-27 10:30:30"),
                                    (long long)time_of("2027-03-30 10:30:30"));
        struct view *view = make_view(terms);
        assert_int_equal(view->from, time_of(cases[i].from));
        assert_int_equal(view->until, time_of(cases[i].until));
        assert_int_equal(view_until(view, time_of("2027-03-29 12:45:10")),
                         time_of(cases[i].until_now));
        assert_int_equal(view_until(view, time_of("2028-01-01")), view->until);
        view_free(view);
        free(terms);
    }
    struct view *endless = make_view("resolution: hour");
    assert_true(endless->from == INT64_MIN && endless->until == NEVER);
    view_free(endless);
}

TEST(a_share_shows_its_view_to_its_consumer_while_in_force)
{
    static const struct {
        const char *keys;
        uint64_t caller;
        int64_t now;
        bool shows;
    } cases[] = {
        {"view: {" STREAM "}", CONSUMER, TIMESTAMP_MAX, true},
        {"view: {" STREAM "}", PARTY_ADMIN_ID, 0, true},
        {"view: {" STREAM "}", PROVIDER, 0, false},
        {"view: {" STREAM "}", CONSUMER + 1, 0, false},
        {"view: {" STREAM "}", CALLER_ANONYMOUS, 0, false},
        {"view: {" STREAM "}, starts: 10, ends: 20", CONSUMER, 9, false},
        {"view: {" STREAM "}, starts: 10, ends: 20", CONSUMER, 10, true},
        {"view: {" STREAM "}, starts: 10, ends: 20", CONSUMER, 19, true},
        {"view: {" STREAM "}, starts: 10, ends: 20", CONSUMER, 20, false},
        {"view: {" STREAM "}, suspended: true", CONSUMER, 0, false},
        {"starts: 0", CONSUMER, 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        char *text = memory_printf("{contract: study, provider: %d, consumer: %d, %s}", PROVIDER,
                                   CONSUMER, cases[i].keys);
        json_t *body = read_yaml(text);
        struct document *share = document_new(&share_kind, "study", 9, body, &err);
        CHECK(share, "%s", err.message);
        CHECK(!!share_view_for(share, cases[i].caller, cases[i].now) == cases[i].shows, "case %zu",
              i);
        document_release(share);
        json_decref(body);
        free(text);
    }
}

static int parse_price(const char *amount, const char *rest, struct price *price, struct error *err)
{
    char *text = memory_printf("price: {amount: %s, %s}", amount, rest);
    json_t *object = read_yaml(text);
    int result = price_parse(price, object, err);
    json_decref(object);
    free(text);
    return result;
}

TEST(an_amount_is_read_exactly_or_refused)
{
    static const struct {
        const char *text;
        int64_t amount;
    } cases[] = {
        {"0", 0},
        {"3", 3000000000},
        {"0.1", 100000000},
        {"2.675", 2675000000},
        {"1.0e-9", 1},
        {"'.5'", 500000000},
        {"999999.999999999", 999999999999999},
        {"'999999999.999999999'", 999999999999999999},
        {"999999999.999999999", -1},
        {"12345678.123456789", -1},
        {"1000000000", -1},
        {"0.0000000001", -1},
        {"1.0e+300", -1},
        {"-1", -1},
        {"'1,50'", -1},
        {"'1e3'", -1},
        {"'.'", -1},
        {"''", -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct price price;
        int result = parse_price(cases[i].text, "currency: EUR, per: day", &price, &err);
        CHECK((result < 0 ? -1 : price.amount) == cases[i].amount, "%s", cases[i].text);
        if (result < 0)
            assert_contains(err.message, "price: \"amount\" must be a decimal");
    }
}

TEST(a_price_has_a_currency_and_a_basis)
{
    struct error err;
    struct price price;
    SUCCEEDS(parse_price("1", "currency: eur, per: megabyte", &price, &err));
    assert_string_equal(price.currency, "EUR");
    assert_int_equal(price.per, PRICE_PER_MEGABYTE);
    static const char *const refusals[][2] = {
        {"currency: EURO, per: day", "three letters"},
        {"currency: €, per: day", "three letters"},
        {"currency: EU, per: day", "three letters"},
        {"currency: EUR, per: week", "one of: period"},
        {"currency: EUR", "\"per\" is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_int_equal(parse_price("1", refusals[i][0], &price, &err), -1);
        assert_contains(err.message, refusals[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_shows_the_rows_that_all_its_terms_allow),
        cmocka_unit_test(a_row_has_only_the_agreed_fields),
        cmocka_unit_test(a_field_that_has_changed_its_type_is_null),
        cmocka_unit_test(a_where_names_only_what_is_shown),
        cmocka_unit_test(pseudonyms_hold_within_a_view_and_differ_between_them),
        cmocka_unit_test(a_device_is_hidden_when_no_row_of_it_can_show),
        cmocka_unit_test(a_coarse_view_shows_whole_closed_buckets),
        cmocka_unit_test(a_share_shows_its_view_to_its_consumer_while_in_force),
        cmocka_unit_test(an_amount_is_read_exactly_or_refused),
        cmocka_unit_test(a_price_has_a_currency_and_a_basis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
