/* The measures and their windows, case by case. */
#include "contract/quality/verdict.h"
#include "reading/render.h"
#include "support/measuring.h"

#include <math.h>
#include <stdio.h>

#define YEARS_AROUND_1970 (500000 * DAY)

static const struct quality_terms hourly = {.window = HOUR};

static json_t *naming(const char *device)
{
    return json_pack("{s[s]}", "devices", device);
}

static void send_at(int second)
{
    measuring_send((struct sent){"a", .arrival = AT(second)});
}

static double availability(size_t id, int second)
{
    return card_mean(measuring_total(id, AT(second), "a", QUALITY_AVAILABILITY),
                     QUALITY_AVAILABILITY);
}

static int64_t samples(size_t id, int second)
{
    return measuring_total(id, AT(second), "a", QUALITY_COMPLETENESS).count;
}

static size_t count_closed(void)
{
    size_t count = 0;
    for (struct closed_window *each = measuring.board.ground.closed; each; each = each->next)
        count++;
    return count;
}

TEST(every_11_seconds_against_10_scores_90_9)
{
    size_t id = measuring_agree(AT(0), hourly, NULL);
    for (int second = 500; second < 11500; second += 11)
        send_at(second);
    assert_int_equal(lround(availability(id, 11500) * 1000), 90909);
}

TEST(the_clock_of_a_named_device_runs_from_the_start)
{
    size_t named = measuring_agree(AT(0), hourly, naming("a"));
    size_t any = measuring_agree(AT(0), hourly, NULL);
    assert_true(availability(named, 30) == 0 && isnan(availability(any, 30)));
    send_at(30);
    assert_true(availability(named, 40) == 25 && availability(any, 40) == 100);
    assert_true(availability(any, 130) == 10);
}

TEST(a_burst_covers_two_periods_and_a_duplicate_none)
{
    size_t id = measuring_agree(AT(0), hourly, NULL);
    for (int i = 0; i < 9; i++)
        send_at(0);
    measuring_send((struct sent){"a", AT(50), .is_duplicate = true});
    assert_true(availability(id, 100) == 20);
    assert_int_equal(samples(id, 100), 10);
}

TEST(own_times_wait_one_window_for_a_batch)
{
    struct quality_terms terms = {.window = 100 * SECOND, .uses_own_times = true};
    size_t id = measuring_agree(AT(0), terms, naming("a"));
    for (int upload = 70; upload <= 700; upload += 70)
        for (int own = upload - 70; own < upload; own += 10)
            measuring_send((struct sent){"a", AT(upload), .own_time = AT(own)});
    assert_true(availability(id, 800) == 100);
    measuring_send((struct sent){"a", AT(1400), .own_time = AT(1000)});
    assert_true(availability(id, 1500) == 50);
}

TEST(a_level_that_is_just_met_is_no_violation)
{
    struct quality_terms terms = {.window = HOUR};
    terms.is_promised[QUALITY_COMPLETENESS] = terms.is_promised[QUALITY_AGE] = true;
    terms.levels[QUALITY_COMPLETENESS] = 99.9;
    terms.levels[QUALITY_AGE] = 2 * SECOND;
    measuring_agree(AT(0), terms, NULL);
    for (int i = 0; i < 1000; i++) {
        measuring_send((struct sent){"a", AT(9), AT(7), .lacks_level = i < 1});
        measuring_send((struct sent){"b", AT(9), AT(7) - 1, .lacks_level = i < 2});
    }
    board_advance(&measuring.board, AT(3600));
    const struct closed_window *closed = measuring.board.ground.closed;
    size_t count = 0;
    json_t *violations = verdict_violations(&closed->window, &closed->legend, &count);
    char *text = keys_to_text(violations);
    assert_string_equal(
        text, "[{\"term\":\"completeness\",\"device\":\"b\",\"promised\":99.9,\"measured\":99.8},"
              "{\"term\":\"age\",\"device\":\"b\",\"promised\":2000.0,\"measured\":2000.001}]");
    free(text);
    json_decref(violations);
}

TEST(a_year_of_downtime_takes_few_windows_and_is_all_counted)
{
    const int year = 365 * 86400;
    struct quality_terms brief = {.window = SECOND};
    struct quality_terms sampled = {
        .window = DAY, .sample_for = SECOND, .sample_every = 4 * SECOND};
    size_t whole = measuring_agree(AT(0), brief, naming("a"));
    size_t part = measuring_agree(AT(0), sampled, naming("a"));
    size_t coarse = measuring_agree(AT(0), (struct quality_terms){.window = MINUTE},
                                    json_pack("{s[s]ss}", "devices", "a", "resolution", "minute"));
    assert_true(measuring_total(whole, AT(year), "a", QUALITY_AVAILABILITY).total == year * SECOND);
    assert_true(measuring_total(coarse, AT(year), "a", QUALITY_AVAILABILITY).total ==
                year * SECOND);
    assert_int_equal(measuring_total(part, AT(year), "a", QUALITY_AVAILABILITY).count,
                     year * SECOND / 4);
    assert_int_equal(count_closed(), 9);
}

TEST(a_coarse_contract_counts_only_whole_buckets)
{
    size_t id = measuring_agree(AT(30), hourly, json_pack("{ss}", "resolution", "minute"));
    struct charter *charter = &measuring.contracts[id].charter;
    for (int second = 30; second < 390; second++) {
        send_at(second);
        if (second == 190 || second == 200) {
            charter->is_suspended = second == 190;
            measuring_change(id, AT(second));
        }
        int64_t whole_buckets =
            (second >= 120) + (second >= 180) + (second >= 300) + (second >= 360);
        assert_int_equal(samples(id, second), 60 * whole_buckets);
        assert_int_equal(assay_usage(board_find(&measuring.board, id)).count,
                         MAX(second / 60 * 60 - 30, 0));
    }
    charter->ends = AT(390);
    measuring_change(id, AT(390));
    assert_int_equal(samples(id, 1000), 240);
    assert_int_equal(assay_usage(board_find(&measuring.board, id)).count, 330);
    assert_int_equal(measuring.board.ground.closed->window.from, AT(60));
}

TEST(cover_outlasts_an_amendment)
{
    size_t id = measuring_agree(AT(0), hourly, NULL);
    send_at(0);
    measuring.contracts[id].charter.revision++;
    measuring.contracts[id].charter.agreed_at = AT(4);
    measuring_change(id, AT(5));
    assert_true(availability(id, 20) == 50);
    assert_int_equal(measuring.board.ground.closed->window.until, AT(4));
}

TEST(contracts_share_meters_and_a_device_keeps_few_stretches)
{
    for (int i = 0; i < MEASURING_CONTRACTS_MAX; i++) {
        measuring_agree(AT(11 * i), hourly, json_pack("{ss}", "where", "temp > 1"));
        send_at(11 * i + 1);
    }
    struct gauge *gauge = map_first(&measuring.board.ground.gauges);
    assert_int_equal(map_count(&gauge->meters), 3);
    assert_in_range(gauge_device(gauge, SLICE("a"))->dials[METER_COVER].each->cover.count, 1, 65);
    for (size_t id = 0; id < MEASURING_CONTRACTS_MAX; id++)
        assert_int_equal(lround(availability(id, 11 * MEASURING_CONTRACTS_MAX + 1) * 1000), 90909);
}

TEST(contracts_that_move_on_keep_their_cover_and_leave_the_older_ones_alone)
{
    for (uint64_t first = 1; first <= 20; first++) {
        uint64_t seed = first;
        int ends[MEASURING_CONTRACTS_MAX];
        int gaps[MEASURING_CONTRACTS_MAX] = {0};
        int now = 0;
        for (size_t count = 0; count < MEASURING_CONTRACTS_MAX;) {
            now += 1 + (int)random_below(&seed, 14 + first);
            if (random_below(&seed, 3) == 0) {
                ends[count++] = now;
                measuring_agree(AT(now), (struct quality_terms){.window = DAY}, naming("a"));
            }
            send_at(now);
            for (size_t id = 0; id < count; id++) {
                gaps[id] += MAX(now - ends[id], 0);
                ends[id] = MIN(MAX(ends[id], now) + 10, now + 20);
            }
        }
        for (size_t id = 0; id < MEASURING_CONTRACTS_MAX; id++)
            assert_int_equal(measuring_total(id, AT(now), "a", QUALITY_AVAILABILITY).total,
                             gaps[id] * SECOND);
        const struct rhythm *rhythm = &board_find(&measuring.board, 0)->rolls->cover->rhythm;
        assert_true(rhythm->anchors[0].users == 65 && rhythm->anchors[1].users == 64);
        measuring_tear_down(NULL);
        measuring_set_up(NULL);
    }
}

TEST(devices_past_the_limit_count_together_unless_they_are_named)
{
    size_t any = measuring_agree(AT(0), hourly, NULL);
    size_t named = measuring_agree(AT(0), hourly, naming("a"));
    char device[16];
    for (int i = 0; i < GAUGE_DEVICES_MAX; i++) {
        snprintf(device, sizeof device, "d%d", i);
        measuring_send((struct sent){device, .arrival = AT(1)});
    }
    measuring_restart();
    measuring_send((struct sent){"late", AT(2), .lacks_level = true});
    measuring_send((struct sent){"later", AT(2), .is_rejected = true});
    send_at(3);
    assert_int_equal(measuring_total(any, AT(9), device, QUALITY_COMPLETENESS).count, 1);
    assert_int_equal(measuring_total(any, AT(9), "late", QUALITY_COMPLETENESS).count, 0);
    struct sum others = measuring_total(any, AT(9), "", QUALITY_COMPLETENESS);
    assert_true(others.count == 2 && others.total == 1);
    assert_int_equal(samples(named, 9), 1);
    assert_int_equal(assay_usage(board_find(&measuring.board, any)).count, GAUGE_DEVICES_MAX + 2);
}

#define THE_OFFER 1000

static void make_offer(int second)
{
    static const struct quality_terms terms = {.window = 12 * HOUR};
    board_put(&measuring.board, THE_OFFER,
              &(struct charter){measuring.stream, .starts = AT(second), .ends = NEVER,
                                .quality = &terms, .stream_count = 1});
}

static int64_t offered_samples(int second)
{
    struct assay *offer = board_find(&measuring.board, THE_OFFER);
    board_advance(&measuring.board, AT(second));
    assay_glimpse(offer, AT(second));
    return offer->showcase.sums[QUALITY_COMPLETENESS].count;
}

TEST(an_offers_figures_change_ever_more_seldom_and_then_on_the_hour)
{
    make_offer(1000);
    assert_int_equal(offered_samples(5000), 0);
    int64_t shown = 0;
    int early_changes = 0;
    for (int second = 5001; second < 40000; second++) {
        send_at(second);
        bool has_changed = offered_samples(second) != shown;
        shown = offered_samples(second);
        if (second % 3600 == 0)
            assert_int_equal(shown, second - 5001);
        else if (has_changed)
            early_changes++;
        assert_true(shown > 0 && (!has_changed || second < 5001 + 3600 || second % 3600 == 0));
    }
    assert_in_range(early_changes, 10, 14);
    assert_int_equal(offered_samples(1000 + 25 * 3600), 0);
}

TEST(a_coarse_contract_learns_nothing_by_watching_a_new_offer)
{
    make_offer(0);
    measuring_agree(AT(0), hourly, json_pack("{ss}", "resolution", "hour"));
    for (int second = 1; second < 3600; second++) {
        send_at(second);
        assert_int_equal(offered_samples(second), 1);
    }
    assert_int_equal(offered_samples(3700), 3599);
}

TEST(a_values_size_is_that_of_its_rendering)
{
    static const char *const texts[] = {"",   "plain", "a\"b",     "\\",
                                        "\n", "\x7f",  "\xc3\xa9", "\xff"};
    uint64_t seed = 1;
    struct buffer text = {0};
    for (int i = 0; i < 20000; i++) {
        enum column_type type = i % COLUMN_JSON;
        int64_t number = (int64_t)random_next(&seed) >> random_below(&seed, 64);
        double power = pow(10, random_below(&seed, 8));
        union cell cell = {.integer = number};
        if (type == COLUMN_FLOAT)
            cell.real = (double)number / power;
        if (type == COLUMN_TIME)
            cell.integer = number % (YEARS_AROUND_1970 / (int64_t)power) * (int64_t)power;
        struct schema *schema = schema_new(false);
        schema_add(schema, "v", type, NULL);
        struct batch batch = {0};
        batch_open_row(&batch);
        batch_set(&batch, 0, cell);
        if (type == COLUMN_TEXT)
            batch_set_text(&batch, 0, slice_of(texts[random_below(&seed, COUNT_OF(texts))]));
        batch_keep_row(&batch);
        uint32_t size = 0;
        render_value_sizes(&text, type, &batch, 0, 0, 1, &size);
        text.length = 0;
        render_reading(&text, schema, &batch, 0);
        CHECK(size + strlen("{\"v\":}") == text.length, "%u for %s", size, buffer_text(&text));
        batch_free(&batch);
        schema_release(schema);
    }
    buffer_free(&text);
}

TEST(sums_survive_packing)
{
    const struct sum sums[] = {
        {0, 0}, {-1, 1}, {INT64_MIN, 2}, {(wide)INT64_MAX + 1, 3}, {-((wide)1 << 120) + 5, DAY}};
    struct sum again[COUNT_OF(sums)];
    struct buffer bytes = {0};
    sums_pack(&bytes, sums, COUNT_OF(sums));
    sums_unpack(&(struct reader){.rest = buffer_slice(&bytes)}, again, COUNT_OF(sums));
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        assert_true(again[i].total == sums[i].total && again[i].count == sums[i].count);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MEASURING_TEST(every_11_seconds_against_10_scores_90_9),
        MEASURING_TEST(the_clock_of_a_named_device_runs_from_the_start),
        MEASURING_TEST(a_burst_covers_two_periods_and_a_duplicate_none),
        MEASURING_TEST(own_times_wait_one_window_for_a_batch),
        MEASURING_TEST(a_level_that_is_just_met_is_no_violation),
        MEASURING_TEST(a_year_of_downtime_takes_few_windows_and_is_all_counted),
        MEASURING_TEST(a_coarse_contract_counts_only_whole_buckets),
        MEASURING_TEST(cover_outlasts_an_amendment),
        MEASURING_TEST(contracts_share_meters_and_a_device_keeps_few_stretches),
        MEASURING_TEST(contracts_that_move_on_keep_their_cover_and_leave_the_older_ones_alone),
        MEASURING_TEST(devices_past_the_limit_count_together_unless_they_are_named),
        MEASURING_TEST(an_offers_figures_change_ever_more_seldom_and_then_on_the_hour),
        MEASURING_TEST(a_coarse_contract_learns_nothing_by_watching_a_new_offer),
        cmocka_unit_test(a_values_size_is_that_of_its_rendering),
        cmocka_unit_test(sums_survive_packing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
