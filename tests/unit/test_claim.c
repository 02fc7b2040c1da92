/* Whose a message or a reject is. */
#include "base/clock.h"
#include "erasure/claim.h"
#include "refine/stream.h"
#include "support/unit.h"
#include "support/world.h"

/* The subject has the device "a" from the first of these until the second. */
#define MOVED_IN (1700000000 * SECOND)
#define MOVED_OUT (1700001000 * SECOND)
#define DURING (MOVED_IN + SECOND)
#define MARK 99
#define BY_TOPIC "{topic: 'estate/{device}', fields: {v: float}}"
#define BY_PAYLOAD "{topic: estate/+, device: id, fields: {v: float}}"
#define CLAIM_TEST(name) cmocka_unit_test_teardown(name, tear_down)

static struct world world;
static struct snapshot *snapshot;
static struct footprint_part part;
static struct claim *claim;
static struct buffer text;

static void declare(const char *yaml)
{
    world_make(&world);
    world_put(&world, &stream_kind, "s", WORLD_ESTATE_ID, yaml);
    world_put(&world, &stream_kind, "narrower", WORLD_ESTATE_ID, "topic: estate/taken");
    snapshot = catalog_snapshot(world.catalog);
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){MOVED_IN, MOVED_OUT, 0});
    part = (struct footprint_part){document_retain(snapshot_find(snapshot, &stream_kind, "s")),
                                   grants_make(&draft)};
    claim = claim_new(snapshot, &part);
}

static int tear_down(void **state)
{
    (void)state;
    claim_free(claim);
    grants_release(part.readings);
    document_release(part.stream);
    snapshot_release(snapshot);
    world_remove(&world);
    buffer_free(&text);
    return 0;
}

/* Backticks stand for quotes. */
static struct slice quoted(struct buffer *out, const char *payload)
{
    out->length = 0;
    for (const char *at = payload; *at; at++)
        buffer_append_byte(out, *at == '`' ? '"' : *at);
    return buffer_slice(out);
}

static struct log_record message(const char *topic, int64_t arrival, const char *payload)
{
    return (struct log_record){LOG_MESSAGE,
                               .party = WORLD_ESTATE_ID,
                               .time = arrival,
                               .topic = slice_of(topic),
                               .payload = quoted(&text, payload),
                               .position = 1};
}

static bool covers(const char *topic, int64_t arrival, const char *payload)
{
    struct log_record record = message(topic, arrival, payload);
    return claim_covers_message(claim, &record);
}

static bool covers_reject(const char *topic, int64_t arrival, const char *payload)
{
    struct batch rejects = {0};
    batch_open_row(&rejects);
    batch_set_integer(&rejects, REJECT_RECEIVED, arrival);
    batch_set_text(&rejects, REJECT_TOPIC, slice_of(topic));
    batch_set_text(&rejects, REJECT_PAYLOAD, quoted(&text, payload));
    batch_keep_row(&rejects);
    bool is_covered = claim_covers_reject(claim, &rejects, 0);
    batch_free(&rejects);
    return is_covered;
}

/* With NULL, nothing may be left. */
static void check_left(const char *payload, const char *left)
{
    struct log_record record = message("estate/gateway", DURING, payload);
    assert_int_equal(claim_judge(claim, &record, MARK), left ? LOG_REPLACE : LOG_REDACT);
    if (left)
        assert_slice_equal(record.payload, (quoted(&text, left), buffer_text(&text)));
}

TEST(a_readings_own_time_counts_before_its_arrival)
{
    declare(BY_TOPIC);
    assert_true(covers("estate/a", MOVED_OUT + DAY, "{`ts`:1700000999,`v`:1}"));
    assert_true(covers("estate/a", MOVED_OUT + DAY, "{`ts`:1700000000,`v`:`bad`}"));
    assert_true(covers("estate/a", MOVED_OUT + DAY, "{`ts`:1700000000,`v`:"));
    assert_false(covers("estate/a", DURING, "{`ts`:1700001000,`v`:1}"));
    assert_false(covers("estate/a", DURING, "{`ts`:1699999999,`v`:"));
    assert_true(covers("estate/a", DURING, "\x01\x02"));
    assert_false(covers("estate/a", MOVED_OUT, "\x01\x02"));
    assert_false(covers("estate/b", DURING, "{`a`"));
}

static bool covers_delayed(int64_t first_seen, int64_t arrival, const char *payload)
{
    struct log_record record = message("estate/a", arrival, payload);
    record.origin_time = first_seen;
    return claim_covers_message(claim, &record);
}

TEST(a_message_that_waited_in_a_link_is_of_the_time_when_it_was_sent)
{
    declare(BY_TOPIC);
    assert_true(covers_delayed(DURING, MOVED_OUT, "{`v`:1}"));
    assert_true(covers_delayed(DURING, MOVED_OUT, "[{`n`:`v`,`t`:-1,`v`:1}]"));
    assert_false(covers_delayed(DURING, MOVED_OUT, "{`ts`:1700001000,`v`:1}"));

    assert_true(covers_delayed(DURING, MOVED_OUT, "{`v`:`bad`}"));
    assert_true(covers_reject("estate/a", MOVED_OUT, "{`v`:`bad`}"));
    assert_true(covers_delayed(DURING, MOVED_OUT, "\x01\xff"));
    assert_true(covers_reject("estate/a", MOVED_OUT, "\\x01\\xFF"));
    assert_false(covers_delayed(MOVED_IN - 1, DURING, "{`v`:`bad`}"));
    assert_false(covers_reject("estate/a", DURING, "{`v`:`bad`}"));
}

TEST(only_the_streams_own_messages_count)
{
    declare(BY_PAYLOAD);
    assert_true(covers("estate/gateway", DURING, "{`id`:`a`}"));
    assert_false(covers("estate/taken", DURING, "{`id`:`a`}"));
    assert_false(covers("estate/gateway/deeper", DURING, "{`id`:`a`}"));
    struct log_record record = message("estate/gateway", DURING, "{`id`:`a`}");
    record.party++;
    assert_false(claim_covers_message(claim, &record));
    record = (struct log_record){LOG_READING, .time = DURING, .stream = part.stream->id,
                                 .payload = SLICE("{\"_device\":\"a\"}")};
    assert_true(claim_covers_message(claim, &record));
    record.stream++;
    assert_false(claim_covers_message(claim, &record));
}

TEST(a_broken_payload_counts_if_it_has_the_device_as_a_word)
{
    declare(BY_PAYLOAD);
    assert_true(covers("estate/gateway", DURING, "[{`id`:`b`},{`id`:`a`"));
    assert_true(covers("estate/gateway", DURING, "{`meter`:`a`}"));
    assert_false(covers("estate/gateway", DURING, "[{`id`:`a-1`},{`id`:`ba`"));
    assert_false(covers("estate/gateway", DURING, "{`id`:`b`,`next_to`:`a`}"));
    assert_true(covers_reject("estate/gateway", DURING, "\\x01a\\x02"));
}

TEST(others_readings_stay_in_a_shared_message)
{
    declare(BY_PAYLOAD);
    check_left("{`data`:[{`id`:`a`,`v`:1}, {`id`:`b`,`v`:2}]}", "{`data`:[{`id`:`b`,`v`:2}]}");
    check_left("id,v\r\nb,1\r\na,2\r\n", "id,v\r\nb,1\r\n");
    check_left("m,id=a v=1\nm,id=b v=2\nm,id=a v=3", "m,id=b v=2");
    check_left("{`id`:`a`,`data`:[{`ts`:1700000999,`v`:1},{`ts`:1700001000,`v`:2}]}",
               "{`id`:`a`,`data`:[{`ts`:1700001000,`v`:2}]}");
    check_left("[{`n`:`id`,`vs`:`a`,`t`:1700000001},{`n`:`id`,`vs`:`b`,`t`:1700000002}]", NULL);
}

TEST(any_choice_of_items_can_be_cut_out)
{
    declare(BY_PAYLOAD);
    for (unsigned theirs = 1; theirs < 31; theirs++) {
        struct buffer all = {0};
        struct buffer left = {0};
        for (unsigned i = 0; i < 5; i++) {
            bool is_theirs = theirs >> i & 1;
            buffer_printf(&all, "%c{`id`:`%c`,`v`:%u}", i ? ',' : '[', is_theirs ? 'a' : 'b', i);
            if (!is_theirs)
                buffer_printf(&left, "%c{`id`:`b`,`v`:%u}", left.length ? ',' : '[', i);
        }
        buffer_append_byte(&all, ']');
        buffer_append_byte(&left, ']');
        check_left(buffer_text(&all), buffer_text(&left));
        buffer_free(&all);
        buffer_free(&left);
    }
}

TEST(a_row_that_the_document_cannot_find_takes_its_whole_message_unless_it_was_cut_out)
{
    declare(BY_PAYLOAD);
    claim_note_row(claim, 1);
    claim_note_row(claim, 1);
    check_left("[{`id`:`a`},{`id`:`b`}]", NULL);
    struct log_record record = message("estate/gateway", DURING, "[{`id`:`b`}]");
    record.reference = MARK;
    assert_int_equal(claim_judge(claim, &record, MARK), LOG_KEEP);
    assert_int_equal(claim_judge(claim, &record, MARK + 1), LOG_REDACT);
}

TEST(a_reject_is_known_by_its_message)
{
    declare(BY_PAYLOAD);
    assert_false(covers_reject("estate/gateway", DURING, "{`ts`:1700000002,`v`:`x`}"));
    assert_true(covers("estate/gateway", DURING,
                       "{`id`:`a`,`data`:[{`ts`:1700000001,`v`:1},{`ts`:1700000002,`v`:`x`}]}"));
    assert_true(covers_reject("estate/gateway", DURING, "{`ts`:1700000002,`v`:`x`}"));
    assert_false(covers_reject("estate/gateway", DURING + 1, "{`ts`:1700000002,`v`:`x`}"));
    assert_true(covers_reject("$weir/stream/s/a", DURING, "{`v`:`x`}"));
    assert_false(covers_reject("$weir/stream/s/b", DURING, "{`v`:`x`}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLAIM_TEST(a_readings_own_time_counts_before_its_arrival),
        CLAIM_TEST(a_message_that_waited_in_a_link_is_of_the_time_when_it_was_sent),
        CLAIM_TEST(only_the_streams_own_messages_count),
        CLAIM_TEST(a_broken_payload_counts_if_it_has_the_device_as_a_word),
        CLAIM_TEST(others_readings_stay_in_a_shared_message),
        CLAIM_TEST(any_choice_of_items_can_be_cut_out),
        CLAIM_TEST(
            a_row_that_the_document_cannot_find_takes_its_whole_message_unless_it_was_cut_out),
        CLAIM_TEST(a_reject_is_known_by_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
