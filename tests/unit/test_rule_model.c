/* Rules on seeded random readings: against models that keep every reading and look through them
 * all, and against themselves across restarts. */
#include "support/ruling.h"

#include <math.h>
#include <stdio.h>

enum {
    SEEDS = 20,
    STEPS = 300,
    DEVICES = 3,
    MISSING = -1, /* for a temp, which is otherwise a digit, so that sums are exact */
};

static int draw(uint64_t *seed, int bound)
{
    return (int)random_below(seed, (uint32_t)bound);
}

static int draw_temp(uint64_t *seed)
{
    return draw(seed, 11) - 1;
}

static const char *play_temp(int time, int arrival, int device, int temp)
{
    if (temp == MISSING)
        return ruling_play("%d@%d device=%d", time, arrival, device);
    return ruling_play("%d@%d device=%d temp=%d", time, arrival, device, temp);
}

static void restart_sometimes(uint64_t *seed)
{
    if (draw(seed, 20) > 0)
        return;
    ruling_restart();
    assert_int_equal(ruling.dropped, 0);
}

/* Windows. */

struct sample {
    int time, temp;
    bool is_overtaken;
    int lateness;
};

struct past {
    struct sample samples[STEPS];
    int count, clock, stale_run;
    int turned_from; /* the clock before a backlog */
};

struct reach {
    int length;
    bool is_count;
};

/* False if the reading is left out. */
static bool remember(struct past *past, int time, int temp, int tolerance, bool is_grouped)
{
    if (past->count > 0 && past->clock - time > tolerance) {
        if (++past->stale_run < (is_grouped ? 100 : 3))
            return false;
        past->turned_from = MAX(past->turned_from, past->clock);
        past->count = 0;
    } else if (past->clock < past->turned_from && time >= past->turned_from &&
               time - past->clock > tolerance) {
        past->count = 0;
    }
    past->stale_run = 0;
    past->clock = past->count > 0 ? MAX(past->clock, time) : time;
    past->samples[past->count++] =
        (struct sample){time, temp, !is_grouped && time < past->clock, past->clock - time};
    return true;
}

/* Those in the window whose temp is at least `least`, each at the time with which it will leave. */
static int select_samples(const struct past *past, struct reach reach, int least,
                          bool takes_overtaken, struct sample *chosen)
{
    int count = 0;
    for (int i = 0; i < past->count; i++) {
        struct sample sample = past->samples[i];
        if (sample.temp < least || (sample.is_overtaken && (reach.is_count || !takes_overtaken)) ||
            (!reach.is_count && sample.lateness >= reach.length))
            continue;
        sample.time = count > 0 ? MAX(sample.time, chosen[count - 1].time) : sample.time;
        chosen[count++] = sample;
    }
    int first = reach.is_count ? MAX(count - reach.length, 0) : 0;
    while (!reach.is_count && first < count && chosen[first].time <= past->clock - reach.length)
        first++;
    memmove(chosen, chosen + first, (size_t)(count - first) * sizeof *chosen);
    return count - first;
}

static void expect_windows(struct buffer *out, const struct past *past, struct reach reach)
{
    struct sample chosen[STEPS];
    int count = select_samples(past, reach, 0, true, chosen);
    int sum = 0;
    int least = 9;
    int greatest = 0;
    for (int i = 0; i < count; i++) {
        sum += chosen[i].temp;
        least = MIN(least, chosen[i].temp);
        greatest = MAX(greatest, chosen[i].temp);
    }
    if (count > 0)
        buffer_printf(out, " avg=%.12g sum=%d min=%d max=%d", (double)sum / count, sum, least,
                      greatest);
    buffer_printf(out, " count=%d warm=%d", count, select_samples(past, reach, 6, true, chosen));
    count = select_samples(past, reach, MISSING, true, chosen);
    buffer_printf(out, " all=%d", count);
    bool has_nine = false;
    for (int i = 0; i < count; i++)
        has_nine |= chosen[i].temp == 9;
    has_nine = reach.is_count ? has_nine : select_samples(past, reach, 9, true, chosen) > 0;
    buffer_printf(out, " nine=%s", has_nine ? "true" : "false");
    if ((count = select_samples(past, reach, 0, false, chosen)) == 0)
        return;
    int change = chosen[count - 1].temp - chosen[0].temp;
    int elapsed = chosen[count - 1].time - chosen[0].time;
    buffer_printf(out, " oldest=%d change=%d", chosen[0].temp, change);
    if (elapsed > 0)
        buffer_printf(out, " rate=%.12g", (double)change / elapsed);
}

static void begin_windows(struct reach reach, bool is_grouped)
{
    static const char *const calls[] = {
        "avg: 'avg(temp",       "sum: 'sum(temp",           "min: 'min(temp",
        "max: 'max(temp",       "count: 'count(temp",       "warm: 'count(temp > 5",
        "all: 'count(ts",       "nine: 'happened(temp = 9", "oldest: 'oldest(temp",
        "change: 'change(temp", "rate: 'rate(temp"};
    struct buffer fields = {0};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        buffer_printf(&fields, "%s, %d%s)', ", calls[i], reach.length, reach.is_count ? "" : "s");
    ruling_begin("each: true, when: 'true', group: %s, fields: {%s}", is_grouped ? "all" : "device",
                 buffer_text(&fields));
    buffer_free(&fields);
}

static void check_windows(uint64_t seed, bool is_count, bool is_grouped)
{
    struct reach reach = {1 + draw(&seed, is_count ? 20 : 100), is_count};
    int tolerance = is_count ? 60 : MAX(reach.length, 60);
    struct past pasts[DEVICES] = {0};
    struct buffer expected = {0};
    begin_windows(reach, is_grouped);
    for (int step = 0, now = 1000; step < STEPS; step++) {
        now += draw(&seed, 50) == 0 ? draw(&seed, 200) : draw(&seed, 4);
        int time = draw(&seed, 3) == 0 ? now - draw(&seed, draw(&seed, 2) ? 10 : 250) : now;
        int device = draw(&seed, DEVICES);
        int temp = draw_temp(&seed);
        struct past *past = &pasts[is_grouped ? 0 : device];
        const char *told = play_temp(time, now, device, temp);
        if (!remember(past, time, temp, tolerance, is_grouped)) {
            CHECK(!*told || strstr(told, "left it out"), "step %d gave %s", step, told);
            continue;
        }
        expected.length = 0;
        buffer_printf(&expected, "%d %d raised%s%s", time, device,
                      now - time > 60 ? " historical" : "", is_grouped ? " group=all" : "");
        expect_windows(&expected, past, reach);
        assert_string_equal(told, buffer_text(&expected));
        restart_sometimes(&seed);
    }
    buffer_free(&expected);
}

TEST(windows_agree_with_a_search_of_all_readings)
{
    for (uint64_t seed = 0; seed < 2 * SEEDS; seed++)
        check_windows(seed, seed & 1, seed & 2);
}

/* With a reading each millisecond, whose temp is its time, a pane is 3 ms. */
TEST(a_crowded_window_is_out_by_at_most_a_pane)
{
    ruling_begin("each: true, when: ok, fields: {min: 'min(temp, 20s)', n: 'count(20s)', "
                 "oldest: 'oldest(temp, 20s)', max: 'max(temp, 20s)'}");
    for (int time = 0; time < 60000; time++) {
        bool is_checked = time > 20000 && time % 101 == 0;
        const char *told = ruling_play("%de-3 temp=%d ok=%d", time, time, is_checked);
        if (!is_checked)
            continue;
        const int exact[] = {time - 19999, 20000, time - 19999, time};
        const int slack[] = {2, 2, 2, 0};
        for (size_t i = 0; i < COUNT_OF(exact); i++) {
            CHECK((told = strchr(told, '=')), "a field is missing at %d", time);
            CHECK(fabs(strtod(++told, NULL) - exact[i]) <= slack[i], "%s at %d", told, time);
        }
    }
    assert_true(ruling_bytes() < 4 * 16384 * 32 + 2000);
}

/* For and clear. */

static const char *hold_key(int hold)
{
    static char key[32];
    (void)snprintf(key, sizeof key, "for: %ds", hold);
    return hold > 0 ? key : "";
}

/* Whether a temp over 3 has held for so long at the last sample. */
static bool has_held(const struct past *past, int hold)
{
    const struct sample *last = &past->samples[past->count - 1];
    for (int i = past->count - 1; last->temp > 3 && i >= 0; i--) {
        if (past->samples[i].temp != MISSING && past->samples[i].temp <= 3)
            return false;
        if (past->samples[i].temp > 3 && last->time - past->samples[i].time >= hold)
            return true;
    }
    return false;
}

TEST(for_and_clear_agree_with_a_search_of_all_readings)
{
    int alerts = 0;
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint64_t seed = round;
        int hold = draw(&seed, 12);
        int below = 1 + draw(&seed, 4);
        struct past pasts[DEVICES] = {0};
        bool is_raised[DEVICES] = {0};
        ruling_begin("when: temp > 3, clear: temp < %d, %s", below, hold_key(hold));
        for (int step = 0, now = 0; step < STEPS; step++, now += draw(&seed, 3)) {
            int device = draw(&seed, DEVICES);
            int temp = draw_temp(&seed);
            remember(&pasts[device], now, temp, 0, false);
            bool turns = is_raised[device] ? temp != MISSING && temp < below
                                           : has_held(&pasts[device], hold);
            is_raised[device] ^= turns;
            alerts += turns;
            char *alert =
                memory_printf("%d %d %s", now, device, is_raised[device] ? "raised" : "cleared");
            assert_string_equal(play_temp(now, now, device, temp), turns ? alert : "");
            free(alert);
            restart_sometimes(&seed);
        }
    }
    assert_true(alerts > 10 * SEEDS);
}

/* Silence. */

/* Readings come at even seconds, and silences ripen at odd ones. */
static void check_silences(uint64_t seed)
{
    int quiet = 1 + 2 * draw(&seed, 20);
    int hold = 2 * draw(&seed, 3);
    int heard[10] = {0};
    struct buffer expected = {0};
    ruling_begin("when: silent(%ds), %s", quiet, hold_key(hold));
    for (int now = 1; now < 2 * STEPS; now++) {
        expected.length = 0;
        for (int device = 0; device < (int)COUNT_OF(heard); device++)
            if (heard[device] && now - heard[device] == quiet + hold)
                buffer_printf(&expected, "%s%d %d raised", expected.length ? "; " : "", now,
                              device);
        assert_string_equal(ruling_play("until %d", now), buffer_text(&expected));
        for (int readings = now % 2 ? 0 : draw(&seed, 3); readings > 0; readings--) {
            int device = draw(&seed, COUNT_OF(heard));
            expected.length = 0;
            if (heard[device] && now - heard[device] > quiet + hold)
                buffer_printf(&expected, "%d %d cleared", now, device);
            assert_string_equal(play_temp(now, now, device, 0), buffer_text(&expected));
            heard[device] = now;
        }
        restart_sometimes(&seed);
    }
    buffer_free(&expected);
}

TEST(silences_agree_with_a_look_at_every_device_every_second)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_silences(seed);
}

/* Saved states. */

static void begin_everything(bool is_grouped)
{
    ruling_begin("group: %s, for: 2s, clear: temp < 2, "
                 "when: \"avg(temp, 20s) > 5 or silent(15s) or after(ok, door = 'x1', 9s)\", "
                 "fields: {a: 'sum(temp, 7)', b: 'min(temp, 1m)', c: previous(door), "
                 "d: 'rate(n, 30s)', e: 'happened(ok, 3)', f: 'happened(ok, 5s)', g: latest(ts), "
                 "h: 'silent(9s, ok)', i: latest(ok), j: 'oldest(temp, 4)'}",
                 is_grouped ? "site" : "device");
}

/* Some are late, and some from the future. */
static const char *play_anything(uint64_t *seed, int *now)
{
    *now += draw(seed, draw(seed, 10) ? 3 : 40);
    if (draw(seed, 10) == 0)
        return ruling_play("until %d", *now);
    int skew = draw(seed, 8) ? 0 : draw(seed, 400) - 300;
    int traits = draw(seed, 1 << 16);
    return ruling_play("%d@%d device=%d site=%d temp=%.17g n=%d door=x%d ok=%d", *now + skew, *now,
                       traits % 3, traits / 3 % 2, traits % 71 / 7.0, traits, traits / 7 % 4,
                       traits / 29 % 2);
}

static struct buffer transcribe(uint64_t seed, bool restarts)
{
    struct buffer alerts = {0};
    begin_everything(seed & 1);
    for (int step = 0, now = 0; step < STEPS; step++) {
        const char *told = play_anything(&seed, &now);
        /* When it last complained is not part of a rule's state. */
        const char *complaint = strchr(told, '!');
        size_t length = strlen(told);
        if (complaint) {
            const char *last = strrchr(told, ';');
            length = last ? (size_t)(last - told) : 0;
        }
        buffer_printf(&alerts, "%.*s\n", (int)length, told);
        if (restarts)
            ruling_restart();
        assert_int_equal(ruling.dropped, 0);
    }
    return alerts;
}

TEST(a_restart_after_every_step_changes_no_alert)
{
    for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
        struct buffer unbroken = transcribe(seed, false);
        struct buffer broken = transcribe(seed, true);
        assert_contains(buffer_text(&unbroken), "cleared");
        assert_string_equal(buffer_text(&broken), buffer_text(&unbroken));
        buffer_free(&unbroken);
        buffer_free(&broken);
    }
}

/* Whatever it makes of the bytes, its alerts must be JSON. Returns whether it dropped them. */
static bool start_from(struct slice damaged, uint64_t seed, int now)
{
    begin_everything(false);
    buffer_append_slice(map_add(&ruling.saved, SLICE("0"), sizeof(struct buffer)), damaged);
    ruling_restart();
    if (ruling.dropped)
        assert_int_equal(ruling_bytes(), 0);
    ruling_play("until %d", now + 20);
    ruling_play("%d device=0 temp=0", now + 20);
    for (int step = 0; step < 3; step++)
        play_anything(&seed, &now);
    return ruling.dropped;
}

TEST(damaged_states_are_dropped_or_harmless)
{
    uint64_t seed = 1;
    begin_everything(false);
    ruling_play("0 device=0 temp=1.5 n=1 door=x1 ok=1; 1 device=0 temp=1.5 n=2 door=x2 ok=0");
    ruling_save();
    struct buffer bytes = {0};
    buffer_append_slice(&bytes, buffer_slice(map_find(&ruling.saved, SLICE("0"))));
    assert_false(start_from(buffer_slice(&bytes), seed, 1));
    size_t accepted_cuts = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        accepted_cuts += !start_from((struct slice){bytes.data, at}, seed, 1);
        char sound = bytes.data[at];
        const int damages[] = {0x7f, 0xff, draw(&seed, 256)};
        for (size_t i = 0; i < COUNT_OF(damages); i++) {
            bytes.data[at] = (char)damages[i];
            start_from(buffer_slice(&bytes), seed, 1);
        }
        bytes.data[at] = sound;
    }
    /* A cut before one of its 13 calls looks like an edit that added the rest. */
    assert_int_equal(accepted_cuts, 13);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULING_TEST(windows_agree_with_a_search_of_all_readings),
        RULING_TEST(a_crowded_window_is_out_by_at_most_a_pane),
        RULING_TEST(for_and_clear_agree_with_a_search_of_all_readings),
        RULING_TEST(silences_agree_with_a_look_at_every_device_every_second),
        RULING_TEST(a_restart_after_every_step_changes_no_alert),
        RULING_TEST(damaged_states_are_dropped_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
