/* An erasure that is cut short at each point in turn, on a hub with everything but sockets. */
#include "access/subject.h"
#include "base/clock.h"
#include "base/report.h"
#include "catalog/keys.h"
#include "erasure/order.h"
#include "refine/reprocess.h"
#include "refine/stream.h"
#include "support/unit.h"
#include "support/world.h"

static struct world world;
static struct eraser_options hub;
static _Atomic log_position needed;

static void ignore_progress(void *context, log_position resume)
{
    (void)context, (void)resume;
}

static void start(void)
{
    struct error err;
    hub.catalog = world.catalog;
    hub.audit = audit_open(&(struct audit_options){world.directory, DAY, 64 * MIB}, &err);
    CHECK(hub.audit, "%s", err.message);
    hub.lake = lake_open(&(struct lake_options){fs_system(), world.database,
                                                PATH_JOIN(world.directory, "lake"),
                                                .flush_interval = HOUR},
                         &err);
    CHECK(hub.lake, "%s", err.message);
    hub.log = log_open(&(struct log_options){fs_system(), PATH_JOIN(world.directory, "log"),
                                             .keep_age = DAY, .keep_bytes = 64 * MIB,
                                             .segment_bytes = 256 * KIB, .reserve_bytes = KIB},
                       &err);
    CHECK(hub.log, "%s", err.message);
    hub.courier = courier_open(hub.catalog);
    hub.monitor = monitor_open(&(struct monitor_options){hub.catalog, hub.lake, hub.courier}, &err);
    hub.refinery = refinery_start(
        &(struct refinery_options){hub.log, hub.catalog, hub.lake, .workers = 1}, &err);
    CHECK(hub.monitor && hub.refinery, "%s", err.message);
    lake_start(hub.lake, ignore_progress, NULL);
    monitor_start(hub.monitor, hub.refinery);
    hub.listener = listener_start(&(struct listener_options){.log = hub.log,
                                                             .catalog = hub.catalog,
                                                             .lake = hub.lake,
                                                             .refinery = hub.refinery,
                                                             .log_age = DAY,
                                                             .needed = &needed},
                                  &err);
    CHECK(hub.listener, "%s", err.message);
}

static void stop(void)
{
    listener_stop(hub.listener);
    monitor_stop(hub.monitor);
    refinery_stop(hub.refinery);
    lake_close(hub.lake);
    monitor_close(hub.monitor);
    courier_close(hub.courier);
    log_close(hub.log);
    audit_close(hub.audit);
}

static void publish(const char *payload)
{
    struct error err;
    struct log_record record = {LOG_MESSAGE, .party = WORLD_ESTATE_ID, .time = clock_now(),
                                .topic = SLICE("estate/gateway"), .payload = slice_of(payload)};
    SUCCEEDS(log_append(hub.log, &record, &record.position, &err));
    SUCCEEDS(log_sync(hub.log, LOG_AFTER(record.position), &err));
}

static void check_log(const char *expected)
{
    struct error err;
    struct buffer seen = {0};
    struct log_cursor *cursor = log_cursor_open(hub.log, LOG_START);
    for (struct log_batch batch; log_cursor_next(cursor, &batch, &err) > 0;)
        for (size_t i = 0; i < batch.count; i++)
            if (batch.records[i].type == LOG_MESSAGE)
                buffer_append_slice(&seen, batch.records[i].payload);
    log_cursor_close(cursor);
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
}

static uint64_t count_rows(const char *table, uint64_t stream)
{
    struct lake_snapshot snapshot;
    CHECK(lake_snapshot(hub.lake, table, stream, &snapshot), "there is no table %s", table);
    uint64_t rows = lake_snapshot_rows(&snapshot);
    lake_snapshot_free(&snapshot);
    return rows;
}

/* Nothing is removed until the order has been stored with its counts. */
static int count_down(void *checks_left, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(hub.catalog);
    const json_t *order = snapshot_shelf(snapshot, &erasure_kind)->documents[0]->spec;
    bool is_counted = json_object_size(keys_get(order, "counts")) > 0;
    snapshot_release(snapshot);
    return is_counted && (*(int *)checks_left)-- == 0 ? error_set(err, ERROR_IO, "it is cut short")
                                                      : 0;
}

static char *place_order(void)
{
    struct error err;
    struct snapshot *snapshot = catalog_snapshot(hub.catalog);
    struct erasure_request request = {.subject =
                                          snapshot_find(snapshot, &subject_kind, "resident")};
    json_t *order = order_draft(&hub, &request, &err);
    char *name = order ? order_place(&hub, &request, order, &err) : NULL;
    CHECK(name, "%s", err.message);
    json_decref(order);
    snapshot_release(snapshot);
    return name;
}

static void check_receipt(json_t *order)
{
    json_t *receipt = order_receipt(order);
    assert_string_equal(keys_get_text(receipt, "state"), "done");
    assert_int_equal(json_integer_value(keys_get(receipt, "readings")), 2);
    assert_int_equal(json_integer_value(keys_get(receipt, "messages")), 2);
    assert_int_equal(json_integer_value(keys_get(receipt, "rejects")), 1);
    json_decref(receipt);
    json_decref(order);
}

static void count_texts(void *count, const struct audit_entry *entry)
{
    *(int *)count += keys_get(entry->detail, "sql") != NULL;
}

static void ask(void)
{
    json_t *detail = json_pack("{ss}", "sql", "FROM heat WHERE v = 1");
    audit_record(hub.audit, &(struct audit_entry){clock_now() - 1, .action = "query",
                                                  .resource = "stream/heat", .detail = detail});
    json_decref(detail);
}

/* Returns the stream's id. */
static uint64_t set_scene(void)
{
    world_make(&world);
    uint64_t stream = world_put(&world, &stream_kind, "heat", WORLD_ESTATE_ID,
                                "{topic: estate/gateway, device: id, fields: {v: float}}");
    world_put(&world, &subject_kind, "resident", WORLD_ESTATE_ID,
              "devices: [{stream: heat, device: a}]");
    start();
    ask();
    publish("[{\"id\":\"a\",\"v\":1},{\"id\":\"b\",\"v\":2},{\"id\":\"b\",\"v\":\"x\"}]");
    publish(
        "{\"id\":\"a\",\"data\":[{\"ts\":1700000000,\"v\":3},{\"ts\":1700000001,\"v\":\"y\"}]}");
    ask();
    return stream;
}

/* Takes the order. */
static void check_and_clear_up(json_t *order, uint64_t stream)
{
    struct error err;
    check_receipt(order);
    check_log("[{\"id\":\"b\",\"v\":2},{\"id\":\"b\",\"v\":\"x\"}]");
    assert_int_equal(count_rows("heat", stream), 1);
    assert_int_equal(count_rows("heat_rejects", stream), 1);
    int texts = 0;
    SUCCEEDS(audit_each(hub.audit, &(struct audit_search){0}, count_texts, &texts, &err));
    assert_int_equal(texts, 1);
    stop();
    world_remove(&world);
}

/* Returns whether there were that many checks. */
static bool resumes_after(int checks)
{
    struct error err;
    uint64_t stream = set_scene();
    char *name = place_order();
    json_t *order = order_carry_out(&hub, name, count_down, &checks, &err);
    bool was_cut_short = !order;
    if (was_cut_short) {
        assert_contains(err.message, "cut short");
        stop();
        start();
        order = order_carry_out(&hub, name, count_down, &checks, &err);
    }
    CHECK(order, "%s", err.message);
    check_and_clear_up(order, stream);
    free(name);
    return was_cut_short;
}

TEST(it_ends_the_same_wherever_it_was_cut_short)
{
    int checks = 0;
    while (resumes_after(checks))
        checks++;
    assert_true(checks >= 10);
}

static int check_excluded(void *context, struct error *err)
{
    (void)context, (void)err;
    assert_false(reprocess_exclude(hub.refinery));
    return 0;
}

TEST(it_takes_turns_with_reprocessing)
{
    struct error err;
    uint64_t stream = set_scene();
    char *name = place_order();
    assert_true(reprocess_exclude(hub.refinery));
    assert_null(order_carry_out(&hub, name, check_excluded, NULL, &err));
    assert_int_equal(err.code, ERROR_BUSY);
    reprocess_allow(hub.refinery);
    json_t *order = order_carry_out(&hub, name, check_excluded, NULL, &err);
    CHECK(order, "%s", err.message);
    check_and_clear_up(order, stream);
    free(name);
}

int main(void)
{
    report_set_threshold(REPORT_WARNING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_ends_the_same_wherever_it_was_cut_short),
        cmocka_unit_test(it_takes_turns_with_reprocessing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
