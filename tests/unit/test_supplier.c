/* The supplier's contract, over a real log, refinery and lake. */
#include "access/party.h"
#include "base/clock.h"
#include "base/report.h"
#include "broker/supply/draft.h"
#include "broker/supply/supplier.h"
#include "mqtt/topic.h"
#include "refine/stream.h"
#include "support/memory_fs.h"
#include "support/small_log.h"
#include "support/unit.h"
#include "support/world.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>

#define ARRIVAL (1741944600 * SECOND)

static struct {
    struct world world;
    struct fs *log_fs;
    struct log *log;
    struct lake *lake;
    struct refinery *refinery;
    struct supplier *supplier;
    sem_t woken;
    struct buffer live; /* all that has been taken */
} hub;

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

static void ignore_resume(void *context, log_position resume)
{
    (void)context;
    (void)resume;
}

static void start_supplier(void)
{
    hub.supplier = supplier_start(&(struct supplier_options){hub.log, hub.world.catalog, hub.lake,
                                                             hub.refinery, wake, &hub.woken});
}

static int set_up(void **state)
{
    (void)state;
    struct error err;
    world_make(&hub.world);
    world_put(&hub.world, &stream_kind, "heat", PARTY_ADMIN_ID,
              "topic: 'heat/{device}'\nfields: {v: float, n: int, on: bool, s: text, at: time}");
    world_put(&hub.world, &stream_kind, "flats", WORLD_ESTATE_ID,
              "topic: estate/all\ndevice: id\nfields: {n: int}");
    hub.log_fs = memory_fs_new();
    struct log_options options = small_log_options(hub.log_fs);
    options.segment_bytes = options.group_bytes = 512 * KIB;
    options.sync_interval = HOUR;
    hub.log = small_log_open(options);
    hub.lake = lake_open(&(struct lake_options){fs_system(), hub.world.database,
                                                hub.world.directory, .flush_interval = HOUR},
                         &err);
    CHECK(hub.lake, "%s", err.message);
    hub.refinery = refinery_start(
        &(struct refinery_options){hub.log, hub.world.catalog, hub.lake, .workers = 2}, &err);
    CHECK(hub.refinery, "%s", err.message);
    lake_start(hub.lake, ignore_resume, NULL);
    sem_init(&hub.woken, 0, 0);
    start_supplier();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    assert_null(supplier_stop(hub.supplier));
    refinery_stop(hub.refinery);
    lake_close(hub.lake);
    log_close(hub.log);
    memory_fs_free(hub.log_fs);
    world_remove(&hub.world);
    buffer_free(&hub.live);
    return 0;
}

static log_position append(struct log_record record)
{
    struct error err;
    log_position position = 0;
    while (log_append(hub.log, &record, &position, &err) < 0)
        CHECK(err.code == ERROR_BUSY && log_wait_for_room(hub.log, &record, 1, NEVER), "%s",
              err.message);
    return position;
}

/* Each arrives a second after the last. */
static log_position publish(const char *topic, const char *payload)
{
    bool is_estates = slice_starts_with(slice_of(topic), SLICE("estate/"));
    return append((struct log_record){LOG_MESSAGE, .qos = 1,
                                      .party = is_estates ? WORLD_ESTATE_ID : PARTY_ADMIN_ID,
                                      .time = ARRIVAL + (int64_t)log_status(hub.log).end * SECOND,
                                      .topic = slice_of(topic), .payload = slice_of(payload)});
}

static log_position last_position(struct slice records)
{
    struct log_record record = {0};
    for (struct reader reader = {.rest = records}; log_record_unpack(&reader, &record);)
        continue;
    return record.position;
}

/* Takes live readings, as the event loop would, until all that was appended is refined. */
static void refine_all(void)
{
    struct error err;
    log_position end = log_status(hub.log).end;
    SUCCEEDS(log_sync(hub.log, end, &err));
    for (bool is_done = false; !is_done;) {
        is_done = refinery_wait(hub.refinery, end, clock_steady() + MILLISECOND);
        struct reader taken = {.rest = supplier_take_readings(hub.supplier)};
        log_position before = taken.rest.length > 0 ? last_position(buffer_slice(&hub.live)) : 0;
        assert_true(taken.rest.length < 6 * MIB);
        buffer_append_slice(&hub.live, taken.rest);
        struct log_record first;
        assert_true(!log_record_unpack(&taken, &first) || first.position > before);
    }
}

static void flush(void)
{
    struct error err;
    refine_all();
    SUCCEEDS(lake_flush(hub.lake, &err));
}

/* `filters` are parted by spaces. */
static struct fetch fetch_of(enum fetch_kind kind, const char *filters, size_t bytes_max)
{
    struct fetch fetch = {kind, .bytes_max = bytes_max, .from = 1};
    for (struct slice rest = slice_of(filters), filter; slice_split(&rest, ' ', &filter);)
        buffer_append_sized(&fetch.filters, filter);
    return fetch;
}

static void fetch_free(struct fetch *fetch)
{
    buffer_free(&fetch->filters);
    buffer_free(&fetch->positions);
    buffer_free(&fetch->records);
}

/* Looks only when woken, so it fails if it is not. */
static struct fetch *next_answer(void)
{
    struct timespec deadline = {.tv_sec = clock_now() / SECOND + 60};
    struct fetch *answer = NULL;
    while (!answer) {
        CHECK(sem_timedwait(&hub.woken, &deadline) == 0, "no answer came");
        answer = supplier_take_answer(hub.supplier);
    }
    return answer;
}

static void ask(struct fetch *fetch)
{
    supplier_ask(hub.supplier, fetch);
    assert_ptr_equal(next_answer(), fetch);
}

/* Only its last position may take an answer past `bytes_max`. */
static void check_answer(const struct fetch *fetch)
{
    struct reader reader = {.rest = buffer_slice(&fetch->records)};
    log_position last = last_position(reader.rest);
    struct log_record record;
    while (log_record_unpack(&reader, &record)) {
        assert_true(record.position >= fetch->from && record.position < fetch->end);
        assert_true(record.position == last ||
                    fetch->records.length - reader.rest.length < fetch->bytes_max);
    }
    assert_int_equal(fetch->start, fetch->from);
}

/* Fetches until an answer is complete, and frees the fetch. */
static struct buffer catch_up(struct fetch *fetch)
{
    struct buffer all = {0};
    for (fetch->is_complete = false; !fetch->is_complete; fetch->from = fetch->end) {
        ask(fetch);
        check_answer(fetch);
        buffer_append_slice(&all, buffer_slice(&fetch->records));
    }
    fetch_free(fetch);
    return all;
}

static size_t count_and_free(struct buffer records)
{
    size_t count = 0;
    struct log_record record;
    for (struct reader reader = {.rest = buffer_slice(&records)};
         log_record_unpack(&reader, &record);)
        count++;
    buffer_free(&records);
    return count;
}

static size_t count_all(enum fetch_kind kind, const char *filters)
{
    struct fetch fetch = fetch_of(kind, filters, 8 * KIB);
    return count_and_free(catch_up(&fetch));
}

TEST(a_fetch_sees_what_was_appended_before_it_though_nobody_synced)
{
    publish("heat/a", "{\"n\":1}");
    publish("heat/b", "{\"n\":2}");
    append((struct log_record){LOG_NOTICE, .topic = SLICE("heat/a")});
    append((struct log_record){LOG_RETAINED, .topic = SLICE("heat/a")});
    assert_int_equal(count_all(FETCH_MESSAGES, "heat/a"), 2);
    publish("heat/a", "{\"n\":3}");
    assert_int_equal(count_all(FETCH_READINGS, "$weir/stream/heat/a"), 2);
}

TEST(positions_come_as_asked_and_absent_ones_as_redacted)
{
    publish("heat/a", "first");
    append((struct log_record){LOG_RETAINED, .topic = SLICE("a"), .payload = SLICE("second")});
    const log_position positions[] = {2, 99, 1, 2};
    const enum log_record_type types[] = {LOG_RETAINED, LOG_REDACTED, LOG_MESSAGE, LOG_RETAINED};
    struct fetch fetch = {FETCH_POSITIONS, .bytes_max = KIB};
    buffer_append(&fetch.positions, positions, sizeof positions);
    ask(&fetch);
    struct reader reader = {.rest = buffer_slice(&fetch.records)};
    struct log_record record;
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        assert_true(log_record_unpack(&reader, &record));
        assert_true(record.position == positions[i] && record.type == types[i]);
    }
    assert_true(fetch.is_complete && !reader_has_more(&reader));

    fetch.bytes_max = 1;
    ask(&fetch);
    assert_false(fetch.is_complete);
    assert_int_equal(count_and_free(fetch.records), 1);
    buffer_free(&fetch.positions);
}

TEST(a_failed_log_still_supplies_what_was_synced)
{
    publish("heat/a", "{\"n\":1}");
    refine_all();
    memory_fs_set_faults(hub.log_fs, (struct memory_faults){.fails_next_sync = true});
    publish("heat/a", "{\"n\":2}");
    assert_int_equal(count_all(FETCH_MESSAGES, "#"), 1);
    assert_int_equal(count_all(FETCH_READINGS, "$weir/#"), 1);
}

TEST(a_read_error_delays_only_its_own_fetch)
{
    publish("heat/a", "{\"n\":1}");
    refine_all();
    memory_fs_set_faults(hub.log_fs, (struct memory_faults){.unreadable_offset = 100});
    struct fetch failing = fetch_of(FETCH_MESSAGES, "#", KIB);
    struct fetch other = {FETCH_POSITIONS, .bytes_max = KIB};
    buffer_append(&other.positions, &(log_position){99}, sizeof(log_position));
    supplier_ask(hub.supplier, &failing);
    ask(&other);
    memory_fs_set_faults(hub.log_fs, (struct memory_faults){0});
    assert_ptr_equal(next_answer(), &failing);
    assert_true(failing.is_complete);
    assert_int_equal(last_position(buffer_slice(&failing.records)), 1);
    fetch_free(&failing);
    fetch_free(&other);
}

static void publish_array(uint64_t *seed)
{
    struct buffer payload = {0};
    for (uint32_t i = 0, count = 1 + random_below(seed, 9); i < count; i++)
        buffer_printf(&payload, "%c{\"id\":\"%c'+\",\"ts\":%u,\"n\":%u}", i ? ',' : '[',
                      'a' + random_below(seed, 3), 1700000000 + random_below(seed, 3),
                      (unsigned)random_next(seed));
    buffer_append_byte(&payload, ']');
    publish("estate/all", buffer_text(&payload));
    buffer_free(&payload);
}

static void publish_at_random(uint64_t *seed)
{
    static const char *const payloads[] = {
        "{\"v\":-0.0,\"on\":true}", "{\"v\":0.0,\"s\":\"\\u0000\\\"é\"}", "not a reading",
        "{\"v\":1e-300,\"at\":\"2025-01-01T00:00:00.000001Z\",\"more\":1}"};
    char topic[32];
    char payload[32];
    uint32_t kind = random_below(seed, 10);
    snprintf(topic, sizeof topic, "%s/d%u", kind < 2 ? "free" : "heat", random_below(seed, 5));
    /* A stream that is made for these gains fields as it goes. */
    snprintf(payload, sizeof payload, "{\"f%u\":1}", (unsigned)log_status(hub.log).end / 700);
    if (kind == 9)
        append((struct log_record){LOG_SESSION, .session = 1, .topic = slice_of(topic)});
    else if (kind == 8)
        publish_array(seed);
    else
        publish(topic, kind < 2 ? payload : payloads[random_below(seed, COUNT_OF(payloads))]);
}

static bool is_wanted(const struct fetch *fetch, const struct log_record *record)
{
    bool matches = false;
    for (struct reader filters = {.rest = buffer_slice(&fetch->filters)};
         reader_has_more(&filters);)
        matches |= topic_matches(reader_sized(&filters), record->topic);
    return matches && record->position >= fetch->from && record->time >= fetch->since &&
           (!fetch->party || record->party == fetch->party);
}

/* Returns how many readings there were. */
static size_t check_against_live(struct fetch fetch)
{
    struct buffer expected = {0};
    struct log_record record;
    for (struct reader live = {.rest = buffer_slice(&hub.live)}; log_record_unpack(&live, &record);)
        if (is_wanted(&fetch, &record))
            log_record_pack(&record, &expected);
    struct buffer fetched = catch_up(&fetch);
    assert_int_equal(fetched.length, expected.length);
    assert_true(slice_equal(buffer_slice(&fetched), buffer_slice(&expected)));
    buffer_free(&expected);
    return count_and_free(fetched);
}

TEST(readings_from_files_and_tails_are_those_that_went_out_live)
{
    static const char *const filters[] = {
        "$weir/stream/#",
        "$weir/stream/heat/d1 $weir/stream/heat/d3 $weir/stream/heat",
        "$weir/stream/+/d2 $weir/stream/flats/a'%2B",
        "$weir/stream/flats/# # $weir/stream/heat/it's",
    };
    uint64_t seed = 1;
    supplier_want_readings(hub.supplier, true);
    for (int i = 1; i <= 3000; i++) {
        publish_at_random(&seed);
        if (i % 400 == 0)
            (i % 800 == 0 ? flush : refine_all)();
    }
    refine_all();
    assert_int_equal(check_against_live(fetch_of(FETCH_READINGS, filters[0], 64 * KIB)),
                     refinery_status(hub.refinery).stored);
    for (size_t i = 0; i < 24; i++) {
        struct fetch fetch = fetch_of(FETCH_READINGS, filters[i % 4], 1 << random_below(&seed, 16));
        fetch.from = random_below(&seed, 2900);
        fetch.party = i % 4 == 0 ? random_below(&seed, 3) : 0;
        fetch.since = i % 3 == 0 ? ARRIVAL + random_below(&seed, 2900) * SECOND : 0;
        assert_true(check_against_live(fetch) > 0);
    }
}

TEST(readings_are_not_kept_while_nobody_wants_them)
{
    publish("heat/a", "{\"n\":1}");
    refine_all();
    assert_int_equal(hub.live.length, 0);
    supplier_want_readings(hub.supplier, true);
    log_position position = publish("heat/a", "{\"n\":2}");
    refine_all();
    assert_int_equal(sem_trywait(&hub.woken), 0);

    struct reader reader = {.rest = buffer_slice(&hub.live)};
    struct log_record record;
    assert_true(log_record_unpack(&reader, &record) && !reader_has_more(&reader));
    assert_true(record.type == LOG_NOTICE && record.qos == 1 && record.party == PARTY_ADMIN_ID);
    assert_true(record.position == position && record.time == ARRIVAL + 2 * SECOND);
    assert_slice_equal(record.topic, "$weir/stream/heat/a");
    assert_slice_equal(record.payload,
                       "{\"ts\":\"2025-03-14T09:30:02Z\",\"device\":\"a\",\"n\":2}");
}

/* About 9 MB once they are rendered: more than the supplier holds. */
static void publish_many_arrays(void)
{
    struct buffer payload = {0};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&payload, "%c{\"n\":%d}", i ? ',' : '[', i);
    buffer_append_byte(&payload, ']');
    for (int i = 0; i < 100; i++)
        publish(i % 2 ? "heat/odd" : "heat/even", buffer_text(&payload));
    buffer_free(&payload);
}

TEST(many_live_readings_come_in_bounded_takes_of_whole_positions)
{
    supplier_want_readings(hub.supplier, true);
    publish_many_arrays();
    flush();
    assert_int_equal(check_against_live(fetch_of(FETCH_READINGS, "$weir/#", 256 * KIB)), 100000);
}

TEST(refining_waits_for_the_loop_and_stopping_returns_every_fetch)
{
    supplier_want_readings(hub.supplier, true);
    publish_many_arrays();
    struct fetch fetches[6];
    fetches[0] = fetch_of(FETCH_READINGS, "$weir/stream/none/#", KIB);
    ask(&fetches[0]);
    assert_false(fetches[0].is_complete);
    assert_true(fetches[0].end <= MAX(refinery_status(hub.refinery).refined, 1));
    fetch_free(&fetches[0]);

    for (size_t i = 0; i < COUNT_OF(fetches); i++) {
        fetches[i] = fetch_of(i % 2 ? FETCH_READINGS : FETCH_MESSAGES, "# $weir/#", KIB);
        supplier_ask(hub.supplier, &fetches[i]);
    }
    size_t count = 0;
    for (struct fetch *fetch = supplier_stop(hub.supplier); fetch; fetch = fetch->next, count++)
        fetch_free(fetch);
    assert_int_equal(count, COUNT_OF(fetches));
    start_supplier();
}

static int delete_heat(void *context, struct error *err)
{
    (void)context;
    (void)err;
    world_delete(&hub.world, &stream_kind, "heat");
    return 0;
}

TEST(a_stream_may_be_deleted_under_a_fetch_and_its_name_taken)
{
    struct error err;
    publish("heat/a", "{\"n\":1}");
    publish("heat/a", "{\"n\":2}");
    flush();
    struct fetch overtaken = fetch_of(FETCH_READINGS, "$weir/#", KIB);
    supplier_ask(hub.supplier, &overtaken);
    SUCCEEDS(
        refinery_change(hub.refinery, &(struct refinery_change){delete_heat, NULL, true, 0}, &err));
    assert_ptr_equal(next_answer(), &overtaken);
    assert_true(overtaken.is_complete);
    fetch_free(&overtaken);
    assert_int_equal(count_all(FETCH_READINGS, "$weir/#"), 0);
    world_put(&hub.world, &stream_kind, "heat", WORLD_ESTATE_ID, "topic: 'estate/{device}/heat'");
    publish("estate/a/heat", "{\"n\":3}");
    flush();
    assert_int_equal(count_all(FETCH_READINGS, "$weir/stream/heat/#"), 1);
}

TEST(the_brokers_own_records_make_no_rows_and_hold_nothing_back)
{
    /* More than the log lets its pacing reader fall behind. */
    static const char filler[100 * KIB];
    for (int i = 0; i < 400; i++)
        append((struct log_record){LOG_OUTPUT + i % (LOG_NOTICE - LOG_OUTPUT + 1), .party = 1,
                                   .topic = SLICE("heat/a"), .payload = {filler, sizeof filler}});
    flush();
    struct refinery_status status = refinery_status(hub.refinery);
    assert_int_equal(status.stored + status.rejected, 0);
    assert_int_equal(lake_status(hub.lake).resume, log_status(hub.log).end);
}

/* Of admin's stream `heat`, for estate. `terms` are its view's. */
static void add_share(const char *name, const char *terms)
{
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    char *yaml = memory_printf("{contract: %s, provider: %d, consumer: %d, view: {%s, stream: "
                               "%" PRIu64 ", stream_name: heat, "
                               "fields: [{name: 'n', type: int, needs: 0}]}}",
                               name, PARTY_ADMIN_ID, WORLD_ESTATE_ID, terms,
                               snapshot_find(snapshot, &stream_kind, "heat")->id);
    world_put(&hub.world, &share_kind, name, PARTY_ADMIN_ID, yaml);
    free(yaml);
    snapshot_release(snapshot);
}

TEST(of_a_thousand_contracts_only_the_one_with_a_subscriber_is_rendered)
{
    for (int i = 0; i < 1000; i++) {
        char name[16];
        char terms[32];
        snprintf(name, sizeof name, "c%d", i);
        snprintf(terms, sizeof terms, "from: %d", i);
        add_share(name, terms);
    }
    publish("heat/a", "{\"n\":1}");
    refine_all();
    assert_int_equal(supplier_renderings(hub.supplier), 0);

    struct readership readership = {0};
    readership_add(&readership, WORLD_ESTATE_ID, SLICE("$weir/feed/c500/#"));
    readership_add(&readership, WORLD_ESTATE_ID + 1, SLICE("$weir/feed/#"));
    supplier_set_readership(hub.supplier, &readership);
    publish("heat/a", "{\"n\":2}");
    refine_all();
    assert_int_equal(supplier_renderings(hub.supplier), 1);
    struct reader reader = {.rest = buffer_slice(&hub.live)};
    struct log_record message;
    assert_true(log_record_unpack(&reader, &message) && !reader_has_more(&reader));
    assert_true(slice_is(message.topic, "$weir/feed/c500/a"));
}

/* Both times are in seconds after ARRIVAL, which is the start of a minute. */
static void arrive_with(const char *topic, int64_t arrival, int64_t own_time, int n)
{
    char payload[64];
    snprintf(payload, sizeof payload, "{\"ts\":%" PRId64 ",\"n\":%d}", ARRIVAL / SECOND + own_time,
             n);
    append((struct log_record){LOG_MESSAGE, .qos = 1, .party = PARTY_ADMIN_ID,
                               .time = ARRIVAL + arrival * SECOND, .topic = slice_of(topic),
                               .payload = slice_of(payload)});
}

/* Those that go out from one minute after ARRIVAL to another, as "<minute>:<device>=<sum>". */
static void check_buckets(int from, int to, int64_t late_since, const char *expected)
{
    struct fetch fetch = fetch_of(FETCH_BUCKETS, "$weir/feed/#", 1);
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    struct buffer records = {0};
    struct buffer got = {0};
    share_list_add(&fetch.shares, snapshot_find(snapshot, &share_kind, "c"));
    fetch.late_since = late_since;
    fetch.until = LOG_AFTER(fetch_position_at(ARRIVAL + to * MINUTE));
    for (fetch.from = fetch_position_at(ARRIVAL + from * MINUTE); !fetch.is_complete;
         fetch.from = fetch.end) {
        ask(&fetch);
        check_answer(&fetch);
        buffer_append_slice(&records, buffer_slice(&fetch.records));
    }
    struct reader reader = {.rest = buffer_slice(&records)};
    for (struct log_record bucket; log_record_unpack(&reader, &bucket);) {
        json_t *row = json_loadb(bucket.payload.data, bucket.payload.length, 0, NULL);
        buffer_printf(&got, "%" PRId64 ":%s=%g ",
                      (fetch_time_at(bucket.position) - ARRIVAL) / MINUTE,
                      json_string_value(json_object_get(row, "device")),
                      json_number_value(json_object_get(row, "n_sum")));
        json_decref(row);
    }
    assert_string_equal(buffer_text(&got), expected);
    buffer_free(&got);
    buffer_free(&records);
    share_list_free(&fetch.shares);
    snapshot_release(snapshot);
    fetch_free(&fetch);
}

TEST(a_bucket_goes_out_when_it_closes_and_again_after_a_late_reading_that_the_view_shows)
{
    world_put(&hub.world, &stream_kind, "heat", PARTY_ADMIN_ID,
              "topic: 'heat/{device}'\ntime: {from: ts}\nfields: {n: int}");
    add_share("c", "resolution: minute, where: n > 0");
    arrive_with("heat/a", 10, 10, 1);
    arrive_with("heat/b", 20, 20, 2);
    arrive_with("heat/a", 60, 59, 4);
    arrive_with("heat/a", 70, 70, 8);
    check_buckets(1, 1, 0, "1:a=5 1:b=2 ");
    check_buckets(2, 3, 0, "2:a=8 ");
    arrive_with("heat/b", 200, 30, 16);
    arrive_with("heat/a", 210, 30, -1);
    arrive_with("heat/a", 320, 320, 32);
    for (int round = 0; round < 2; round++, flush()) {
        check_buckets(3, 3, 0, "");
        check_buckets(4, 5, 0, "4:b=18 ");
        check_buckets(-99, 99, ARRIVAL + HOUR, "1:a=5 1:b=18 2:a=8 6:a=32 ");
    }
}

TEST(a_late_reading_sends_its_bucket_again_only_if_its_own_tenant_consents)
{
    world_put(&hub.world, &stream_kind, "heat", PARTY_ADMIN_ID,
              "topic: 'heat/{device}'\ntime: {from: ts}\nfields: {n: int}");
    add_share("c", "resolution: minute, consent: secret");
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("left"), (struct grant){0, ARRIVAL + 30 * SECOND, 1});
    grants_draft_add(&draft, SLICE("withholds"), (struct grant){0, NEVER, 0});
    struct grants *grants = grants_make(&draft);
    struct snapshot *snapshot = catalog_snapshot(hub.world.catalog);
    view_grant(((struct share *)snapshot_find(snapshot, &share_kind, "c")->spec)->view, grants);
    snapshot_release(snapshot);
    grants_release(grants);

    arrive_with("heat/left", 10, 10, 1);
    arrive_with("heat/left", 30, 30, 2);
    arrive_with("heat/withholds", 40, 40, 4);
    arrive_with("heat/refuses", 50, 50, 8);
    arrive_with("heat/left", 70, 70, 16);
    check_buckets(1, 2, 0, "1:left=1 1:withholds=0 ");
    arrive_with("heat/left", 130, 31, 32);
    arrive_with("heat/refuses", 140, 20, 64);
    arrive_with("heat/left", 200, 29, 128);
    for (int round = 0; round < 2; round++, flush())
        check_buckets(2, 5, 0, "4:left=129 ");
}

TEST(a_draft_with_one_long_position_is_copied_only_as_it_doubles)
{
    struct draft draft = {.bytes_max = 1, .end = 2};
    size_t copies = 0;
    for (size_t i = 0; i < 4096; i++) {
        buffer_append_byte(&draft.records, 'x');
        draft_note(&draft, 1, i);
        uintptr_t before = (uintptr_t)draft.records.data;
        draft_tidy(&draft);
        copies += (uintptr_t)draft.records.data != before;
    }
    assert_in_range(copies, 1, 12);
    struct buffer answer = {0};
    draft_finish(&draft, &answer);
    assert_int_equal(answer.length, 4096);
    buffer_free(&answer);
}

#define HUB_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    report_set_threshold(REPORT_NOTHING);
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_fetch_sees_what_was_appended_before_it_though_nobody_synced),
        HUB_TEST(positions_come_as_asked_and_absent_ones_as_redacted),
        HUB_TEST(a_failed_log_still_supplies_what_was_synced),
        HUB_TEST(a_read_error_delays_only_its_own_fetch),
        HUB_TEST(readings_from_files_and_tails_are_those_that_went_out_live),
        HUB_TEST(readings_are_not_kept_while_nobody_wants_them),
        HUB_TEST(many_live_readings_come_in_bounded_takes_of_whole_positions),
        HUB_TEST(refining_waits_for_the_loop_and_stopping_returns_every_fetch),
        HUB_TEST(a_stream_may_be_deleted_under_a_fetch_and_its_name_taken),
        HUB_TEST(the_brokers_own_records_make_no_rows_and_hold_nothing_back),
        cmocka_unit_test(a_draft_with_one_long_position_is_copied_only_as_it_doubles),
        HUB_TEST(of_a_thousand_contracts_only_the_one_with_a_subscriber_is_rendered),
        HUB_TEST(
            a_bucket_goes_out_when_it_closes_and_again_after_a_late_reading_that_the_view_shows),
        HUB_TEST(a_late_reading_sends_its_bucket_again_only_if_its_own_tenant_consents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
