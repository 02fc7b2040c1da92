/* Which of a device's windows outlast a late change of its tenancy, or an erasure. */
#include "contract/quality/purge.h"
#include "support/measuring.h"

#include <math.h>

#define WINDOWS 4

static struct metric_term mean_temp = {"mean", "temp", -HUGE_VAL, HUGE_VAL};
static const struct quality_terms by_the_minute = {
    .window = MINUTE, .metrics = &mean_temp, .metric_count = 1};

static struct grants_draft draft_of(int64_t from, int64_t until)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){from, until, AGREES_TEMP});
    grants_draft_add(&draft, SLICE("b"), (struct grant){AT(0), NEVER, AGREES_TEMP});
    return draft;
}

static void let_a(int64_t from, int64_t until, int now)
{
    struct grants_draft grants = draft_of(from, until);
    measuring_grant(&grants, &(struct grants_draft){0}, AT(now));
}

/* Four minutes, in which b always reports, and a does until it falls silent. */
static size_t measure(int silent_from)
{
    let_a(AT(0), NEVER, 0);
    size_t id = measuring_agree(AT(0), by_the_minute, NULL);
    for (int second = 0; second < WINDOWS * 60; second += 10) {
        if (second < silent_from)
            measuring_send((struct sent){"a", AT(second), .temp = 7});
        measuring_send((struct sent){"b", AT(second), .temp = 9});
    }
    board_advance(&measuring.board, AT(WINDOWS * 60));
    return id;
}

/* A letter for each closed window: m if it shows messages, c the clock, B both, and - neither. */
static void check_windows(size_t id, const char *device, const char *expected)
{
    struct legend legend = assay_legend(board_find(&measuring.board, id));
    char shown[WINDOWS + 1] = "";
    size_t count = 0;
    for (struct closed_window *closed = measuring.board.ground.closed; closed && count < WINDOWS;
         closed = closed->next) {
        struct sum sums[CHARTER_SUMS_MAX];
        measuring_find(&closed->window, &legend, device, sums);
        shown[count++] = "-mcB"[(sums[QUALITY_COMPLETENESS].count > 0) +
                                2 * (sums[QUALITY_AVAILABILITY].count > 0)];
    }
    legend_free(&legend);
    assert_string_equal(shown, expected);
}

static int64_t total(size_t id, const char *device, size_t measure)
{
    return measuring_total(id, AT(WINDOWS * 60), device, measure).count;
}

TEST(silence_after_a_move_that_is_told_late_is_taken_back)
{
    size_t id = measure(90);
    check_windows(id, "a", "BBcc");
    let_a(AT(0), AT(90), 240);
    check_windows(id, "a", "Bm--");
    assert_int_equal(total(id, "a", QUALITY_COMPLETENESS), 9);
    assert_int_equal(total(id, "a", QUALITY_AVAILABILITY), 0);
}

TEST(windows_with_readings_from_outside_a_shortened_tenancy_are_hidden)
{
    size_t id = measure(240);
    let_a(AT(30), AT(200), 240);
    measuring_restart();
    check_windows(id, "a", "-BB-");
    check_windows(id, "b", "BBBB");
    assert_int_equal(total(id, "a", QUALITY_COMPLETENESS), 0);
    assert_int_equal(total(id, "b", QUALITY_COMPLETENESS), 24);
}

TEST(the_time_until_a_lapsed_tenancy_is_renewed_is_no_silence)
{
    let_a(AT(0), AT(10), 0);
    size_t id = measuring_agree(AT(0), by_the_minute, NULL);
    measuring_send((struct sent){"a", .arrival = AT(0)});
    let_a(AT(0), NEVER, 30);
    measuring_send((struct sent){"a", .arrival = AT(40)});
    struct sum clock = measuring_total(id, AT(50), "a", QUALITY_AVAILABILITY);
    assert_true(clock.count >= 10 * SECOND && clock.total == 0);
}

static uint64_t erase_a(int64_t from, int64_t until, bool is_rehearsal)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, SLICE("a"), (struct grant){from, until, 0});
    struct grants *readings = grants_make(&draft);
    struct purge purge = {measuring.stream, readings, .is_rehearsal = is_rehearsal};
    purge_board(&purge, &measuring.board);
    for (struct closed_window *each = measuring.board.ground.closed; each; each = each->next) {
        struct window *window = &each->window;
        struct buffer card = {0};
        purge.figures +=
            purge_card(&purge, buffer_slice(&window->card), window->from, window->until, &card);
        buffer_free(is_rehearsal ? &card : &window->card);
        if (!is_rehearsal)
            window->card = card;
    }
    purge_free(&purge);
    grants_release(readings);
    return purge.figures;
}

TEST(an_erasure_takes_the_windows_of_its_times_and_leaves_usage)
{
    size_t id = measure(240);
    assert_int_equal(erase_a(AT(70), AT(130), true), 3);
    assert_int_equal(total(id, "a", QUALITY_MEASURES), 24);
    assert_int_equal(erase_a(AT(70), AT(130), false), 3);
    assert_int_equal(erase_a(AT(70), AT(130), false), 0);
    measuring_restart();
    check_windows(id, "a", "B--B");
    check_windows(id, "b", "BBBB");
    assert_int_equal(total(id, "a", QUALITY_MEASURES), 0);
    assert_int_equal(total(id, "b", QUALITY_MEASURES), 24);
    assert_int_equal(assay_usage(board_find(&measuring.board, id)).count, 48);
}

static struct reader read_hex(struct buffer *bytes, const char *hex)
{
    bytes->length = 0;
    for (; *hex; hex += 2)
        buffer_append_byte(bytes, (uint8_t)strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
    return (struct reader){.rest = buffer_slice(bytes)};
}

/* Of a contract that got temp 10 at 0 s and 30 at 70 s, as stored in catalogue format 3. */
TEST(what_was_stored_before_there_was_consent_goes_on_counting)
{
    static const char names[] = "000161";
    static const char assay[] =
        "feffffffffffffffff01028080e0a2ebe69106809cfcdbebe6910680b89895ece69106809cfcdbebe6910680"
        "b89895ece6910600000100010400048080e0a2ebe69106024c00000000000000000000000000000000000000"
        "000000000100000000040481b8b87280c2d72f040580897a058090dfc04a000000000000040481b8b87280c2"
        "d72f040580897a058090dfc04a";
    static const char sums[] =
        "0080f6c0e5ebe69106041023c3b3b8e93ddce67dfe30f9a48a68b300107f6eafe3d13628203aad48f7e348ce"
        "1a0110cce5fb02792632b9c2480fcdac25cc7203100cb205c01983f143f63701489f1f54de02000000030800"
        "000408098092f4010102000280f6c0e5ebe691063000002c5a9b23060000002c5a9b2306008096c45a9b2306"
        "0080f0fa020000000000b4f05e9b23060000b4f05e9b230600040980c0fc82aa020000";
    size_t id = measuring_agree(AT(0), by_the_minute, NULL);
    struct gauge *gauge = assay_ground_gauge(&measuring.board.ground, measuring.stream->id);
    struct buffer bytes = {0};
    struct reader reader = read_hex(&bytes, names);
    gauge_unpack_names(&reader, gauge, 0);
    reader = read_hex(&bytes, assay);
    assay_unpack(&reader, board_find(&measuring.board, id));
    assert_true(!reader.failed && reader.rest.length == 0);
    reader = read_hex(&bytes, sums);
    gauge_unpack(&reader, gauge);
    assert_true(!reader.failed && reader.rest.length == 0);
    buffer_free(&bytes);

    measuring_send((struct sent){"a", AT(80), .temp = 50});
    struct sum temps = measuring_total(id, AT(100), "a", QUALITY_MEASURES);
    assert_true(temps.count == 3 && temps.total == (wide)90 * METER_SCALE);
    assert_true(measuring_total(id, AT(100), "a", QUALITY_COMPLETENESS).total == 1);
    assert_true(measuring_total(id, AT(100), "a", QUALITY_AVAILABILITY).total == 70 * SECOND);
    assert_int_equal(assay_usage(board_find(&measuring.board, id)).count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MEASURING_TEST(silence_after_a_move_that_is_told_late_is_taken_back),
        MEASURING_TEST(windows_with_readings_from_outside_a_shortened_tenancy_are_hidden),
        MEASURING_TEST(the_time_until_a_lapsed_tenancy_is_renewed_is_no_silence),
        MEASURING_TEST(an_erasure_takes_the_windows_of_its_times_and_leaves_usage),
        MEASURING_TEST(what_was_stored_before_there_was_consent_goes_on_counting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
