/* Random views of random readings, in files and in the tail, against plain arithmetic. */
#include "base/report.h"
#include "lake/internal.h"
#include "lake/sight/sight.h"
#include "lake/upkeep/upkeep.h"
#include "support/unit.h"
#include "support/world.h"

#include <inttypes.h>

#define START (INT64_C(1743120000) * SECOND) /* two days before London's clocks go forward */
#define STEP (10 * MINUTE + 20 * SECOND)
#define STEPS 560
#define END (START + STEPS * STEP)
#define READINGS_MAX 400
#define DEVICES 4
#define TENANCIES_MAX 5
#define ROUNDS 4

/* The stream's fields. A view has the first two, four or six, in another order. */
enum {
    ENERGY,
    LEVEL,
    GPS_LAT,
    GPS_LON,
    LAT,
    LON,
    FIELDS,
};

static const char *const field_names[FIELDS] = {"energy",  "level", "gps_lat",
                                                "gps_lon", "lat",   "lon"};

struct reading {
    int64_t device, time, position;
    double values[FIELDS]; /* NULL where negative */
};

static struct {
    struct world world;
    struct lake *lake;
    struct lake_table *table;
    struct workshop workshop;
    struct stash stash;
    struct reading readings[READINGS_MAX];
    size_t count;
    bool wants_only_deltas;
    int64_t whole_from; /* older readings may have been removed */
} hub;

/* A view, and what the model needs to know of it. */
struct terms {
    struct view *view;
    bool hides_device, needs_level, disguises_level;
    size_t field_count;
    int64_t now;

    bool is_personal;
    uint64_t needs[FIELDS];
    struct grant tenancies[DEVICES][TENANCIES_MAX]; /* the unused ones are empty */
};

struct bucket {
    int64_t device, n, count, level_count;
    double sum, min, last;
    double lat;                  /* plus one, so that zero is none */
    double delta, delta_of_kept; /* over all visible readings, and over those that are not gone */
};

static void open_hub(const struct table_rules *rules)
{
    struct error err;
    memset(&hub, 0, sizeof hub);
    report_set_threshold(REPORT_NOTHING);
    world_make(&hub.world);
    hub.workshop.reader.directory = hub.world.directory;
    hub.stash = (struct stash){PTHREAD_MUTEX_INITIALIZER, .bytes_max = 8 * MIB};
    hub.lake = lake_open(&(struct lake_options){fs_system(), hub.world.database,
                                                hub.world.directory, .flush_interval = HOUR},
                         &err);
    CHECK(hub.lake, "%s", err.message);
    struct schema *schema = schema_for_readings();
    for (size_t i = 0; i < FIELDS; i++)
        schema_add(schema, field_names[i], COLUMN_FLOAT, field_names[i]);
    hub.table = lake_table_define(hub.lake, "t", 1, schema, rules, &err);
    CHECK(hub.table, "%s", err.message);
    schema_release(schema);
}

static void close_hub(void)
{
    workshop_close(&hub.workshop);
    stash_free(&hub.stash);
    lake_close(hub.lake);
    world_remove(&hub.world);
}

static void add_random_row(uint64_t *seed, struct batch *batch, uint32_t step)
{
    static const double energies[] = {-1, 0, 0, 4, 95, 100, 120, 3000};
    struct reading *reading = &hub.readings[hub.count++];
    *reading = (struct reading){random_below(seed, DEVICES), START + step * STEP,
                                .position = (int64_t)hub.count};
    reading->values[ENERGY] = energies[random_below(seed, COUNT_OF(energies))];
    for (size_t i = LEVEL; i < FIELDS; i++)
        reading->values[i] = (double)random_below(seed, 10) - 1;
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, reading->time);
    batch_set_text(batch, READING_DEVICE, (struct slice){&"abcd"[reading->device], 1});
    batch_set_integer(batch, READING_RECEIVED, reading->position);
    batch_set_integer(batch, READING_POSITION, reading->position);
    for (size_t i = 0; i < FIELDS; i++)
        if (reading->values[i] >= 0)
            batch_set(batch, READING_FIRST_FIELD + i, (union cell){.real = reading->values[i]});
    batch_keep_row(batch);
}

static int compare_readings(const void *first, const void *second)
{
    const struct reading *a = first;
    const struct reading *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

/* Three files and a tail. A fifth of the readings are late. */
static void fill(uint64_t *seed)
{
    struct error err;
    for (uint32_t round = 1; round <= 20; round++) {
        struct batch batch = {0};
        uint32_t now = round * STEPS / 20;
        for (int i = 0; i < READINGS_MAX / 20; i++)
            add_random_row(seed, &batch,
                           now - 1 - random_below(seed, random_below(seed, 5) ? STEPS / 20 : now));
        lake_append(hub.table, &batch, hub.count - batch.rows + 1, hub.count + 1);
        lake_advance(hub.lake, hub.count + 1);
        batch_free(&batch);
        if (round % 5 == 0 && round < 20)
            SUCCEEDS(lake_flush(hub.lake, &err));
    }
    qsort(hub.readings, hub.count, sizeof *hub.readings, compare_readings);
}

static int64_t random_time(uint64_t *seed)
{
    return START + random_below(seed, STEPS) * STEP;
}

/* On a reading, just after one, or on the edge of an hour or a day. */
static int64_t random_edge(uint64_t *seed, int64_t after)
{
    int64_t time = after + random_below(seed, random_below(seed, 3) ? STEPS / 3 : 8) * STEP;
    time = START + (time - START) / STEP * STEP;
    const int64_t edges[] = {time, time, time + 1, clock_floor(time, HOUR), clock_floor(time, DAY)};
    int64_t edge = edges[random_below(seed, COUNT_OF(edges))];
    return MAX(edge, after + 1);
}

static struct grants *random_grants(uint64_t *seed, struct terms *terms)
{
    struct grants_draft draft = {0};
    for (size_t device = 0; device < DEVICES; device++) {
        size_t count = random_below(seed, TENANCIES_MAX + 1);
        int64_t time = START;
        for (size_t i = 0; i < count; i++) {
            struct grant *grant = &terms->tenancies[device][i];
            grant->from = time = random_below(seed, 2) ? time : random_edge(seed, time);
            grant->until = time = random_edge(seed, time);
            grant->agreed = random_below(seed, 8);
            grant->from = i == 0 && random_below(seed, 3) == 0 ? INT64_MIN : grant->from;
            grant->until = i == count - 1 && random_below(seed, 2) ? NEVER : grant->until;
            grants_draft_add(&draft, (struct slice){&"abcd"[device], 1}, *grant);
        }
    }
    return grants_make(&draft);
}

static json_t *random_fields(uint64_t *seed, struct terms *terms, bool may_be_stored)
{
    static const size_t order[FIELDS] = {LEVEL, ENERGY, GPS_LAT, GPS_LON, LAT, LON};
    terms->field_count = random_below(seed, 2)                    ? GPS_LAT
                         : may_be_stored || random_below(seed, 2) ? FIELDS
                                                                  : LAT;
    terms->disguises_level = terms->is_personal && !terms->needs_level && !random_below(seed, 4);
    json_t *fields = json_array();
    for (const size_t *each = order; each < order + terms->field_count; each++) {
        bool is_disguised = *each == LEVEL && terms->disguises_level;
        json_t *field = json_pack("{sssssbsb}", "name", field_names[*each], "type",
                                  is_disguised ? "text" : "float", "counter", *each == ENERGY,
                                  "disguised", is_disguised);
        uint64_t *needs = &terms->needs[*each];
        if (may_be_stored && *each >= LAT)
            *needs = terms->needs[*each == LAT ? GPS_LON : GPS_LAT];
        else if (terms->is_personal && random_below(seed, 2))
            *needs = UINT64_C(1) << random_below(seed, 2);
        if (*needs)
            json_object_set_new(field, "needs", json_integer(__builtin_ctzll(*needs)));
        json_array_append_new(fields, field);
    }
    return fields;
}

static struct terms random_terms(uint64_t *seed, bool may_be_stored, bool is_personal)
{
    static const char *const zones[] = {"Europe/London", "Europe/London", "UTC", "Asia/Kolkata"};
    struct terms terms = {.is_personal = is_personal};
    terms.hides_device = random_below(seed, 2);
    terms.needs_level = !may_be_stored && random_below(seed, 2);
    terms.now = END - random_below(seed, 50) * STEP;
    json_t *fields = random_fields(seed, &terms, may_be_stored);
    const char *key = random_below(seed, 2) ? "secret" : NULL;
    bool by_where = terms.hides_device && !terms.needs_level && !key && random_below(seed, 2);
    json_t *description = json_pack(
        "{sisssossssss*ss*so*}", "stream", 1, "stream_name", "t", "fields", fields, "zone",
        zones[random_below(seed, may_be_stored ? 2 : 4)], "resolution",
        tier_names[random_below(seed, 2) * random_below(seed, 4)], "key", key, "where",
        terms.needs_level ? "level > 3"
        : by_where        ? "device != 'b'"
                          : NULL,
        "devices", terms.hides_device && !by_where ? json_pack("[sss]", "a", "c", "d") : NULL);
    int64_t from = START + (random_time(seed) - START) / 2;
    if (is_personal)
        json_object_set_new(description, "consent", json_string("other secret"));
    if (random_below(seed, is_personal ? 2 : 4))
        json_object_set_new(description, "from", json_integer(from));
    if (random_below(seed, 2))
        json_object_set_new(description, "until", json_integer(from + random_time(seed) - START));
    struct error err;
    terms.view = view_parse(description, &err);
    CHECK(terms.view, "%s", err.message);
    json_decref(description);
    struct grants *grants = is_personal ? random_grants(seed, &terms) : NULL;
    if (grants)
        view_grant(terms.view, grants);
    grants_release(grants);
    return terms;
}

/* A bit for each field that the device's tenant of that time shares; or -1 if none consents. */
static int shared_fields(const struct terms *terms, int64_t device, int64_t time)
{
    const struct grant *grant = terms->tenancies[device];
    while (grant < terms->tenancies[device] + TENANCIES_MAX &&
           (time < grant->from || time >= grant->until))
        grant++;
    bool has_tenant = grant < terms->tenancies[device] + TENANCIES_MAX;
    int fields = 0;
    for (size_t i = 0; i < terms->field_count; i++)
        fields |= (!terms->needs[i] || (has_tenant && terms->needs[i] & grant->agreed)) << i;
    return has_tenant || !terms->is_personal ? fields : -1;
}

/* Takes out the values that the view withholds, and says whether it shows the rest. */
static bool show(const struct terms *terms, struct reading *reading)
{
    const struct view *view = terms->view;
    int fields = shared_fields(terms, reading->device, reading->time);
    for (size_t i = 0; i < FIELDS; i++)
        reading->values[i] = (unsigned)fields >> i & 1 ? reading->values[i] : -1;
    bool is_closed = view->resolution == TIER_RAW ||
                     reading->time < bucket_start(view->resolution, view->zone, terms->now);
    return fields >= 0 && reading->time >= view->from && reading->time < view->until && is_closed &&
           !(terms->hides_device && reading->device == 1) &&
           !(terms->needs_level && reading->values[LEVEL] <= 3);
}

/* The visible values of one device's counter so far. */
struct meter {
    double last, earlier;
    int count;
};

static double rise_to(struct meter *meter, double value)
{
    double from = meter->last;
    if (meter->count > 1 && from == 0 && meter->earlier > 0 && value >= meter->earlier / 10)
        from = meter->earlier;
    *meter = (struct meter){value, meter->last, meter->count + 1};
    return meter->count == 1 ? 0 : value >= from ? value - from : value < from / 10 ? value : 0;
}

static void count_reading(struct bucket *bucket, struct meter meters[2],
                          const struct reading *reading)
{
    bucket->n++;
    bucket->level_count += reading->values[LEVEL] >= 0;
    for (size_t lat = GPS_LAT; lat <= LAT; lat += 2)
        if (reading->values[lat] >= 0 && reading->values[lat + 1] >= 0)
            bucket->lat = reading->values[lat] + 1;
    double value = reading->values[ENERGY];
    if (value < 0)
        return;
    bucket->min = bucket->count++ > 0 ? MIN(bucket->min, value) : value;
    bucket->sum += bucket->last = value;
    bucket->delta += rise_to(&meters[0], value);
    if (reading->time >= hub.whole_from)
        bucket->delta_of_kept += rise_to(&meters[1], value);
}

static struct slice key_of(struct buffer *key, int64_t time, struct slice device)
{
    key->length = 0;
    buffer_printf(key, "%" PRId64 " %.*s", time, SLICE_ARGS(device));
    return buffer_slice(key);
}

/* By time and shown device. With TIER_RAW, a bucket is the readings of one time. */
static struct map model(const struct terms *terms, enum tier tier, struct sight_request request)
{
    const struct view *view = terms->view;
    struct map buckets = {0};
    struct meter meters[DEVICES][2] = {0};
    struct buffer key = {0};
    for (const struct reading *each = hub.readings; each < hub.readings + hub.count; each++) {
        struct reading shown = *each;
        if (!show(terms, &shown))
            continue;
        int64_t time = view->resolution == TIER_HOUR ? clock_floor(each->time, HOUR) : each->time;
        time = tier == TIER_RAW ? time : bucket_start(tier, view->zone, time);
        char room[VIEW_PSEUDONYM_SIZE];
        key_of(&key, time, view_name_device(view, (struct slice){&"abcd"[each->device], 1}, room));
        struct bucket unwanted = {0};
        struct bucket *bucket = map_find(&buckets, buffer_slice(&key));
        if (time < request.from || time >= request.until)
            bucket = &unwanted;
        else if (!bucket)
            bucket = map_add(&buckets, buffer_slice(&key), sizeof *bucket);
        bucket->device = each->device;
        count_reading(bucket, meters[each->device], &shown);
    }
    buffer_free(&key);
    return buckets;
}

static bool has(const struct scene *scene, const struct batch *rows, size_t row, const char *name)
{
    int column = schema_find(scene_schema(scene), name);
    return column >= 0 && batch_has(rows, (size_t)column, row);
}

static double number_in(const struct scene *scene, const struct batch *rows, size_t row,
                        const char *name)
{
    size_t column = (size_t)schema_find(scene_schema(scene), name);
    return has(scene, rows, row, name) ? cell_number(batch_cell(rows, column, row),
                                                     scene_schema(scene)->columns[column].type)
                                       : 0;
}

/* Once readings are gone, a delta that cannot be vouched for is NULL, and one that is computed
 * cannot rise from them. */
static bool delta_agrees(const struct scene *scene, const struct bucket *bucket,
                         const struct batch *rows, size_t row)
{
    bool is_gone = batch_cell(rows, BUCKET_TS, row).integer < hub.whole_from;
    bool hides_past = scene->view->from != INT64_MIN || scene->view->grants;
    if (!has(scene, rows, row, "energy_delta"))
        return bucket->count == 0 || (is_gone && hides_past);
    double delta = number_in(scene, rows, row, "energy_delta");
    return bucket->count > 0 && (delta == bucket->delta || (!is_gone && scene->view->grants &&
                                                            delta == bucket->delta_of_kept));
}

static bool agrees(const struct scene *scene, const struct bucket *bucket, const struct batch *rows,
                   size_t row)
{
    if (hub.wants_only_deltas)
        return delta_agrees(scene, bucket, rows, row);
    bool measures_level = schema_find(scene_schema(scene), "level_count") >= 0;
    double lat = has(scene, rows, row, "lat") ? number_in(scene, rows, row, "lat") + 1 : 0;
    return number_in(scene, rows, row, "n") == (double)bucket->n &&
           number_in(scene, rows, row, "energy_count") == (double)bucket->count &&
           number_in(scene, rows, row, "energy_sum") == bucket->sum &&
           number_in(scene, rows, row, "energy_min") == bucket->min &&
           number_in(scene, rows, row, "energy_last") == bucket->last &&
           has(scene, rows, row, "energy_max") == (bucket->count > 0) &&
           delta_agrees(scene, bucket, rows, row) &&
           (!measures_level ||
            number_in(scene, rows, row, "level_count") == (double)bucket->level_count) &&
           (scene->layout.place.count == 0 || lat == bucket->lat);
}

static void check_off(const struct scene *scene, struct map *expected, const struct batch *rows,
                      size_t row)
{
    struct buffer key = {0};
    key_of(&key, batch_cell(rows, BUCKET_TS, row).integer, batch_text(rows, BUCKET_DEVICE, row));
    struct bucket *bucket = map_find(expected, buffer_slice(&key));
    CHECK(bucket && (scene->tier == TIER_RAW || agrees(scene, bucket, rows, row)),
          "%s %s is %s in %s", tier_names[scene->tier], buffer_text(&key),
          bucket ? "wrong" : "not to be seen", scene->view->description);
    if (scene->tier == TIER_RAW)
        bucket->sum -= number_in(scene, rows, row, "energy");
    if (scene->tier != TIER_RAW || (--bucket->n == 0 && bucket->sum == 0))
        map_remove(expected, bucket);
    buffer_free(&key);
}

/* Returns the rows that should have come but did not. */
static struct map read_and_check(const struct terms *terms, enum tier tier,
                                 struct sight_request request)
{
    struct error err;
    struct map expected = model(terms, tier, request);
    struct scene scene;
    scene_make(&scene, terms->view, tier);
    SUCCEEDS(scene_take(&scene, hub.lake, terms->now, &err));
    bool wanted[BUCKET_FIRST_MEASURE + FIELDS * MEASURE_COLUMNS] = {0};
    if (hub.wants_only_deltas && tier != TIER_RAW) {
        wanted[schema_find(scene_schema(&scene), "energy_delta")] = true;
        request.wanted = wanted;
    }
    struct sight *sight = sight_open(&hub.workshop.reader, &scene, &request);
    const struct batch *rows = NULL;
    int found = 0;
    while ((found = sight_next(sight, &rows, &err)) > 0)
        for (size_t row = 0; row < rows->rows; row++)
            check_off(&scene, &expected, rows, row);
    SUCCEEDS(found);
    sight_close(sight);
    scene_free(&scene);
    return expected;
}

static struct sight_request random_request(uint64_t *seed)
{
    static const size_t weights[] = {0, 0, 0, 0, 0, 0, 4 * KIB, 2 * KIB};
    struct sight_request request = {.stash = &hub.stash};
    request.from = random_below(seed, 2) ? random_time(seed) : INT64_MIN;
    request.until = random_below(seed, 4) ? NEVER : random_time(seed);
    request.weight = weights[random_below(seed, COUNT_OF(weights))];
    return request;
}

static const char *const counters[] = {"energy"};

static void check_random_views(uint64_t seed, bool has_counter, bool is_personal)
{
    open_hub(&(struct table_rules){"Europe/London", counters, .counter_count = has_counter});
    fill(&seed);
    for (int i = 0; i < 20; i++) {
        struct terms terms = random_terms(&seed, i % (is_personal ? 4 : 2), is_personal);
        for (enum tier tier = terms.view->resolution; tier <= TIER_DAY; tier++) {
            struct sight_request request = random_request(&seed);
            struct map missing = read_and_check(&terms, tier, request);
            /* Again, with other columns or else from the stash. */
            hub.wants_only_deltas = random_below(&seed, 4);
            if (is_personal && request.weight == 0 && map_count(&missing) == 0)
                missing = read_and_check(&terms, tier, request);
            hub.wants_only_deltas = false;
            CHECK(map_count(&missing) == 0, "%s %s is missing from %s", tier_names[tier],
                  map_key(map_first(&missing)).data, terms.view->description);
        }
        view_free(terms.view);
    }
    close_hub();
}

TEST(a_views_tables_are_plain_arithmetic_over_its_visible_readings)
{
    /* In the last round the stream has no counter, though its views have. */
    for (uint64_t round = 0; round < 3; round++)
        check_random_views(round + 1, round < 2, false);
}

TEST(under_consent_they_hold_only_what_each_tenant_shares)
{
    for (uint64_t round = 0; round < ROUNDS; round++)
        check_random_views(round + 11, round % 4 < 3, true);
}

static bool is_shared_alike(const struct terms *terms, int64_t device, int64_t start, int64_t end)
{
    int fields = shared_fields(terms, device, start);
    for (size_t i = 0; i < TENANCIES_MAX; i++) {
        const int64_t edges[] = {terms->tenancies[device][i].from,
                                 terms->tenancies[device][i].until};
        for (size_t j = 0; j < COUNT_OF(edges); j++)
            if (edges[j] > start && edges[j] < end &&
                shared_fields(terms, device, edges[j]) != fields)
                return false;
    }
    return true;
}

/* A bucket is there if the view shows all of it, or none of its visible readings is gone. */
static void check_may_be_missing(const struct terms *terms, enum tier tier,
                                 const struct bucket *bucket)
{
    const struct view *view = terms->view;
    int64_t start = strtoll(map_key(bucket).data, NULL, 10);
    int64_t end = bucket_start_from(tier, view->zone, start + 1);
    bool is_whole = !terms->needs_level && start >= view->from &&
                    end <= view_until(view, terms->now) &&
                    is_shared_alike(terms, bucket->device, start, end);
    CHECK(!is_whole && MAX(start, view->from) < hub.whole_from, "%s %s is missing from %s",
          tier_names[tier], map_key(bucket).data, view->description);
}

static void remove_old_readings(void)
{
    struct error err;
    struct upkeep_time now = {END, clock_steady() + HOUR};
    SUCCEEDS(lake_flush(hub.lake, &err));
    for (int64_t due = 0; due <= now.steady;)
        SUCCEEDS(upkeep_tend(hub.table, &hub.workshop, now, &due, &err));
    hub.whole_from = hub.table->horizon.readings;
    assert_true(hub.whole_from > START + DAY);
}

TEST(stored_buckets_outlive_their_readings_and_no_other_is_given_in_part)
{
    uint64_t seed = 7;
    open_hub(&(struct table_rules){"Europe/London", counters, 1, {[TIER_RAW] = 2 * DAY}});
    fill(&seed);
    remove_old_readings();
    for (int i = 0; i < 30 + 10 * ROUNDS; i++) {
        struct terms terms = random_terms(&seed, true, i >= 30);
        for (enum tier tier = MAX(terms.view->resolution, TIER_MINUTE); tier <= TIER_DAY; tier++) {
            struct map missing = read_and_check(&terms, tier, random_request(&seed));
            for (const void *each = map_first(&missing); each; each = map_next(each))
                check_may_be_missing(&terms, tier, each);
            map_clear(&missing);
        }
        view_free(terms.view);
    }
    close_hub();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_views_tables_are_plain_arithmetic_over_its_visible_readings),
        cmocka_unit_test(under_consent_they_hold_only_what_each_tenant_shares),
        cmocka_unit_test(stored_buckets_outlive_their_readings_and_no_other_is_given_in_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
