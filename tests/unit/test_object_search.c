/* Metadata, and searches of the index against a plain reading of what they ask. */
#include "objects/search/search.h"
#include "support/unit.h"

#include "base/timestamp.h"

#include <stdio.h>

#define OBJECTS 200
#define QUERIES 600
#define NAMES 4
#define HIDDEN "d"
#define KEY_SIZE 16

static const char *const names[NAMES] = {"a", "b", "c", HIDDEN};
static char *directory;
static struct object_index *objects;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    directory = scratch_make();
    char *path = memory_printf("%s/objects.db", directory);
    objects = object_index_open(path, &err);
    free(path);
    return objects ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    object_index_close(objects);
    scratch_remove(directory);
    return 0;
}

static void set(struct meta *meta, const char *name, const char *text)
{
    SUCCEEDS(meta_set(meta, slice_of(name), slice_of(text), NULL, &err));
}

TEST(the_form_of_a_value_tells_its_type)
{
    static const char *const forms[][20] = {
        [META_NUMBER] = {"0", "-3", "21.50", "1e3", "0.5", "9007199254740992"},
        [META_TIME] = {"2027-01-31T08:00:00Z", "2027-01-31 08:00:00.5+01:00"},
        [META_TEXT] = {"", "007", "+441517", "9007199254740993", "-89014103211118510720", "1e999",
                       "0x10", "nan", "1.", "1.2.3", "1e", "2027-01-31", "2027-01-31T08:00:00",
                       "91,0", "1,000", "1,2,3", "Zürich"},
        [META_POSITION] = {"53.41,-2.98", "-90, 180"},
    };
    for (enum meta_type type = 0; type < COUNT_OF(forms); type++) {
        for (const char *const *form = forms[type]; *form; form++) {
            struct meta meta = {0};
            struct meta again = {0};
            set(&meta, "Serial-No", *form);
            json_t *packed = meta_pack(&meta);
            SUCCEEDS(meta_unpack(&again, packed, &err));
            const struct meta_item *item = meta_find(&again, "serial_no");
            CHECK(item && item->type == type, "\"%s\" is no %s", *form, meta_type_names[type]);
            assert_string_equal(item->text, *form);
            json_decref(packed);
            meta_free(&meta);
            meta_free(&again);
        }
    }
}

static void assert_refused(struct meta *meta, const char *name, const char *text,
                           const enum meta_type *declared, const char *reason)
{
    assert_int_equal(meta_set(meta, slice_of(name), slice_of(text), declared, &err), -1);
    assert_contains(err.message, reason);
}

TEST(bad_metadata_is_refused)
{
    struct meta meta = {0};
    char long_text[META_TEXT_MAX + 2] = {0};
    memset(long_text, 'x', META_TEXT_MAX + 1);
    assert_refused(&meta, "", "1", NULL, "a name has");
    assert_refused(&meta, "a.b", "1", NULL, "a name has");
    assert_refused(&meta, "_bytes", "1", NULL, "a name has");
    assert_refused(&meta, long_text, "1", NULL, "a name has");
    assert_refused(&meta, "Key", "1", NULL, "choose another");
    assert_refused(&meta, "a", "x\r\ny", NULL, "control character");
    assert_refused(&meta, "a", "\xff", NULL, "not UTF-8");
    assert_refused(&meta, "a", long_text, NULL, "may have 1024");
    assert_refused(&meta, "a", "warm", &(enum meta_type){META_NUMBER}, "is not a number");
    for (int i = 0; i < META_ITEMS_MAX; i++) {
        char name[KEY_SIZE];
        snprintf(name, sizeof name, "n%d", i);
        set(&meta, name, "1");
    }
    set(&meta, "N0", "in place of the first");
    assert_refused(&meta, "more", "1", NULL, "64 items");
    meta_free(&meta);
}

TEST(a_mistake_in_a_search_is_named)
{
    static const char *const mistakes[][2] = {
        {"camera", "no condition"},
        {"a = 1 and b + 1", "column 13: this is no condition"},
        {"camera-id = 5", "write _ for a hyphen"},
        {"key = 5", "cannot compare text with a whole number"},
        {"_modified > 'soon'", "is not a time"},
        {"a + b + c > d", "at most 3 names"},
        {"a like b", "\"like\" cannot take"},
        {"sqr(a) > 1", "did you mean \"sqrt\""},
        {"within(a, 1, 2)", "a name and four numbers"},
        {"within(a, 91, 0, 92, 1)", "from -90 to 90"},
        {"within(a, 1, b, 2, 1)", "from -180 to 180"},
        {"within(a, 2, 0, 1, 1)", "the south is above the north"},
        {"within(a, 1, 0, 2, 1) is null", "can only be joined"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        CHECK(!search_compile(mistakes[i][0], &err), "%s was taken", mistakes[i][0]);
        assert_contains(err.message, mistakes[i][1]);
    }
}

static bool shows(void *context, const char *name)
{
    (void)context;
    return strcmp(name, HIDDEN) != 0;
}

/* Follows the pages, and adds to `seen` for each object, whose key ends in its number. Returns the
 * work that they took. */
static int64_t run(const char *query, size_t limit, int64_t work, int *seen)
{
    struct predicate *predicate = search_compile(query, &err);
    CHECK(predicate, "%s: %s", query, err.message);
    struct search_bucket bucket = {objects, 1, "pictures", shows, NULL};
    struct buffer next = {0};
    int64_t spent = 0;
    for (bool has_more = true; has_more;) {
        struct buffer out = {0};
        struct search search = {predicate, .limit = limit, work, INT64_MAX, &out};
        if (next.length > 0)
            SUCCEEDS(search_cursor_read(&search.cursor, 7, buffer_text(&next), &err));
        if (search_enter(&search, false, bucket.name))
            SUCCEEDS(search_objects(&search, &bucket, &err));
        CHECK(search.count <= limit && !strstr(buffer_text(&out), "\"" HIDDEN "\""), "%s", query);
        for (const char *at = buffer_text(&out); (at = strchr(at, '#')); at++)
            seen[strtol(at + 1, NULL, 10)]++;
        next.length = 0;
        search_cursor_write(&search.cursor, 7, &next);
        has_more = search.is_cut;
        spent += work - search.work_left;
        search_cursor_free(&search.cursor);
        buffer_free(&out);
    }
    buffer_free(&next);
    predicate_free(predicate);
    return spent;
}

/* The model: few values, so that they meet often, and truth in three degrees. */

enum {
    NO,
    UNKNOWN,
    YES
};

static const char *const numbers[] = {"-1e300", "-2.5", "-0.0", "0", "1", "2.5", "3", "1e17"};
/* A value that is "2.5" or "0" here is a number. */
static const char *const texts[] = {"",   "0",   "007", "2.5",  "2027-01-02", "a",
                                    "ab", "abc", "b",   "it's", "é"};
static const char *const times[] = {"1969-12-31T23:59:59Z", "2027-01-01T01:00:00+01:00",
                                    "2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z"};
static const double latitudes[] = {-90, -30.5, 0, 0.000001, 53.4, 90};
static const double longitudes[] = {-180, -179.5, -3, 0, 0.000001, 120, 179.5, 180};

static uint64_t seed;
static struct object model[OBJECTS];

#define PICK(array) ((array)[random_below(&seed, COUNT_OF(array))])

static void invent_object(struct object *object, int number)
{
    static const char *const folders[] = {"a", "ab", "b", "é"};
    *object = (struct object){.bucket = 1, .key = memory_printf("%s#%d", PICK(folders), number)};
    for (int i = 0; i < NAMES; i++) {
        double lat = PICK(latitudes);
        char *place = memory_printf("%f,%f", lat, PICK(longitudes));
        uint32_t type = random_below(&seed, 5);
        if (type < 4)
            set(&object->meta, names[i],
                type == 0   ? PICK(numbers)
                : type == 1 ? PICK(texts)
                : type == 2 ? PICK(times)
                            : place);
        free(place);
    }
}

static struct meta_item item_of(const struct object *object, const char *name)
{
    if (strcmp(name, "key") == 0)
        return (struct meta_item){.type = META_TEXT, .text = object->key};
    const struct meta_item *item = shows(NULL, name) ? meta_find(&object->meta, name) : NULL;
    return item ? *item : (struct meta_item){.type = META_POSITION}; /* with no text */
}

struct constant {
    const char *text;
    bool is_quoted;
};

static struct constant invent_constant(struct buffer *query, const char *name)
{
    uint32_t type = random_below(&seed, strcmp(name, "key") == 0 ? 2 : 3);
    struct constant constant = {type == 0   ? PICK(texts)
                                : type == 1 ? PICK(times)
                                            : PICK(numbers),
                                type < 2};
    if (constant.is_quoted)
        buffer_append_quoted(query, slice_of(constant.text), '\'');
    else
        buffer_append_text(query, constant.text);
    return constant;
}

/* `signs` has those of <, = and > that will do. */
static int compare(struct meta_item item, const char *signs, struct constant constant)
{
    int64_t time = 0;
    int order = 0;
    bool is_range = !strchr(signs, '<') != !strchr(signs, '>');
    if (item.type == META_NUMBER && !constant.is_quoted)
        order = COMPARE(item.number, strtod(constant.text, NULL));
    else if (item.type == META_TIME && timestamp_parse(slice_of(constant.text), &time, &(bool){0}))
        order = COMPARE(item.time, time);
    else if (item.text && constant.is_quoted && (item.type == META_TEXT || !is_range))
        order = COMPARE(strcmp(item.text, constant.text), 0);
    else
        return UNKNOWN;
    return strchr(signs, "<=>"[order + 1]) ? YES : NO;
}

/* Each of these writes a condition, and sets its truth for every object. */
typedef void inventor(struct buffer *query, const char *name, int *truths);

static void invent_comparison(struct buffer *query, const char *name, int *truths)
{
    static const char *const signs[][2] = {{"=", "="},   {"=", "="},   {"<>", "<>"}, {"<", ">"},
                                           {"<=", ">="}, {">=", "<="}, {">", "<"}};
    const char *const *sign = PICK(signs);
    bool is_reversed = random_below(&seed, 4) == 0;
    if (!is_reversed)
        buffer_printf(query, "%s %s ", name, sign[0]);
    struct constant constant = invent_constant(query, name);
    if (is_reversed)
        buffer_printf(query, " %s %s", sign[1], name);
    for (int i = 0; i < OBJECTS; i++)
        truths[i] = compare(item_of(&model[i], name), sign[0], constant);
}

static void invent_pair(struct buffer *query, const char *name, int *truths)
{
    bool is_list = random_below(&seed, 2);
    buffer_printf(query, is_list ? "%s in (" : "%s between ", name);
    struct constant first = invent_constant(query, name);
    buffer_append_text(query, is_list ? ", " : " and ");
    struct constant second = invent_constant(query, name);
    buffer_append_text(query, is_list ? ")" : "");
    for (int i = 0; i < OBJECTS; i++) {
        int a = compare(item_of(&model[i], name), is_list ? "=" : ">=", first);
        int b = compare(item_of(&model[i], name), is_list ? "=" : "<=", second);
        truths[i] = is_list ? MAX(a, b) : MIN(a, b);
    }
}

static void invent_prefix(struct buffer *query, const char *name, int *truths)
{
    static const char *const prefixes[] = {"", "a", "ab", "2", "2027", "-", "é"};
    const char *prefix = PICK(prefixes);
    buffer_printf(query, random_below(&seed, 2) ? "%s like '%s%%'" : "starts_with(%s, '%s')", name,
                  prefix);
    for (int i = 0; i < OBJECTS; i++) {
        struct meta_item item = item_of(&model[i], name);
        truths[i] = !item.text                                        ? UNKNOWN
                    : strncmp(item.text, prefix, strlen(prefix)) == 0 ? YES
                                                                      : NO;
    }
}

static void invent_box(struct buffer *query, const char *name, int *truths)
{
    double one = PICK(latitudes);
    double other = PICK(latitudes);
    double west = PICK(longitudes);
    double east = PICK(longitudes);
    buffer_printf(query, "within(%s, %f, %f, %f, %f)", name, MIN(one, other), west, MAX(one, other),
                  east);
    for (int i = 0; i < OBJECTS; i++) {
        struct meta_item item = item_of(&model[i], name);
        int sides = (item.longitude >= west) + (item.longitude <= east) + (west > east);
        bool is_in = sides == 2 && item.number >= MIN(one, other) && item.number <= MAX(one, other);
        truths[i] = item.type != META_POSITION || !item.text ? UNKNOWN : is_in ? YES : NO;
    }
}

static void invent_absence(struct buffer *query, const char *name, int *truths)
{
    buffer_printf(query, "%s is null", name);
    for (int i = 0; i < OBJECTS; i++)
        truths[i] = item_of(&model[i], name).text ? NO : YES;
}

static void invent_arithmetic(struct buffer *query, const char *name, int *truths)
{
    (void)name;
    buffer_append_text(query, "abs(a) < b + 1");
    for (int i = 0; i < OBJECTS; i++) {
        struct meta_item a = item_of(&model[i], "a");
        struct meta_item b = item_of(&model[i], "b");
        truths[i] = a.type != META_NUMBER || b.type != META_NUMBER ? UNKNOWN
                    : fabs(a.number) < b.number + 1                ? YES
                                                                   : NO;
    }
}

static void invent_condition(struct buffer *query, int depth, int *truths)
{
    static inventor *const inventors[] = {invent_comparison, invent_comparison, invent_pair,
                                          invent_prefix,     invent_box,        invent_absence,
                                          invent_arithmetic};
    bool is_negated = random_below(&seed, 4) == 0;
    buffer_append_text(query, is_negated ? "not (" : "(");
    if (depth == 0 || random_below(&seed, 4) == 0) {
        const char *name = random_below(&seed, 6) == 0 ? "key" : PICK(names);
        PICK(inventors)(query, name, truths);
    } else {
        int others[OBJECTS];
        bool is_and = random_below(&seed, 2);
        invent_condition(query, depth - 1, truths);
        buffer_append_text(query, is_and ? " and " : " or ");
        invent_condition(query, depth - 1, others);
        for (int i = 0; i < OBJECTS; i++)
            truths[i] = is_and ? MIN(truths[i], others[i]) : MAX(truths[i], others[i]);
    }
    buffer_append_byte(query, ')');
    for (int i = 0; is_negated && i < OBJECTS; i++)
        truths[i] = YES - truths[i];
}

/* With earlier versions, a deleted object, and another bucket, none of which may show. */
static void fill_model(void)
{
    for (int i = 0; i < OBJECTS; i++)
        invent_object(&model[i], i);
    struct object others[OBJECTS];
    for (int i = 0; i < OBJECTS; i++) {
        others[i] = model[i];
        others[i].meta = model[(i + 1) % OBJECTS].meta;
        others[i].bucket = 1 + (uint64_t)i % 2;
    }
    others[0].key = "gone#0";
    SUCCEEDS(object_index_put(objects, others, OBJECTS, &err));
    SUCCEEDS(object_index_put(objects, model, OBJECTS, &err));
    SUCCEEDS(object_index_delete(objects, 1, "gone#0", &err));
}

TEST(pages_hold_each_match_once_and_nothing_else)
{
    static const size_t limits[] = {7, 64, 1000};
    static const int64_t works[] = {1, 3000, SEARCH_PAGE_WORK};
    seed = 9;
    fill_model();
    int matches = 0;
    for (int round = 0; round < QUERIES; round++) {
        struct buffer query = {0};
        int truths[OBJECTS];
        int seen[OBJECTS] = {0};
        invent_condition(&query, round % 4, truths);
        size_t limit = PICK(limits);
        run(buffer_text(&query), limit, PICK(works), seen);
        for (int i = 0; i < OBJECTS; i++) {
            CHECK(seen[i] == (truths[i] == YES), "%s gave %s %d times", buffer_text(&query),
                  model[i].key, seen[i]);
            matches += seen[i];
        }
        buffer_free(&query);
    }
    assert_in_range(matches, QUERIES * OBJECTS / 10, QUERIES * OBJECTS / 2);
    for (int i = 0; i < OBJECTS; i++)
        object_free(&model[i]);
}

#define MANY 13000

static void fill_many(void)
{
    struct object *many = memory_new(MANY, sizeof *many);
    for (int i = 0; i < MANY; i++) {
        many[i] = (struct object){.bucket = 1, .key = memory_printf("#%05d", i)};
        char *place = memory_printf("%d,%d", i / 360, i % 360 - 180);
        set(&many[i].meta, "kind", "photo");
        set(&many[i].meta, "third", i % 3 == 0 ? "yes" : "no");
        set(&many[i].meta, "n", many[i].key + 1 + MIN(strspn(many[i].key + 1, "0"), 4));
        set(&many[i].meta, "place", place);
        free(place);
    }
    SUCCEEDS(object_index_put(objects, many, MANY, &err));
    for (int i = 0; i < MANY; i++)
        object_free(&many[i]);
    free(many);
}

TEST(the_work_follows_the_narrowest_term_in_any_order)
{
    static const struct {
        const char *query;
        int matches, objects_worth;
    } cases[] = {
        {"kind = 'photo' and n = 9000", 1, 20},
        {"n = 9000 and kind = 'photo'", 1, 20},
        {"n >= 5000 and kind = 'photo' and not n >= 5010", 10, 30},
        {"kind = 'photo' and n = '9000'", 1, 20},
        {"n like '900%'", 11, 20},
        {"third = 'no' and (n < 3 or key like '#0900%')", 8, 40},
        {"kind = 'photo' and within(place, 10, 178, 12, -179)", 12, 150},
        {"bucket = 'other' or d = 1 or n in (1, 12000)", 2, 10},
        {"kind = 'photo' and third = 'yes'", 4334, 5500},
        {"third = 'yes' and kind = 'photo'", 4334, 5500},
    };
    fill_many();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int *seen = memory_new(MANY, sizeof *seen);
        int64_t work = run(cases[i].query, 1000, SEARCH_PAGE_WORK, seen) / SEARCH_OBJECT_WORK;
        int matches = 0;
        for (int j = 0; j < MANY; j++)
            matches += seen[j];
        free(seen);
        CHECK(matches == cases[i].matches && work <= cases[i].objects_worth,
              "%s: %d matches for the work of %d objects", cases[i].query, matches, (int)work);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_form_of_a_value_tells_its_type),
        cmocka_unit_test(bad_metadata_is_refused),
        cmocka_unit_test(a_mistake_in_a_search_is_named),
        cmocka_unit_test_setup_teardown(pages_hold_each_match_once_and_nothing_else, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_work_follows_the_narrowest_term_in_any_order, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
