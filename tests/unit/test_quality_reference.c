/* Random contracts and messages: the shared sums must give each contract exactly what it would get
 * if it were measured alone, second by second. Under consent, tenants also move, change their minds
 * and are erased. */
#include "contract/quality/purge.h"
#include "support/measuring.h"

#include <math.h>

#define SEEDS 40
#define CONTRACTS 24
#define DEVICES 3
#define TENANTS (2 * DEVICES)
#define SPELLS 100
#define AGREES_ALL (AGREES_TEMP | AGREES_LEVEL)
#define SECONDS 600
#define EVERY 10
#define MEAN_TEMP QUALITY_MEASURES
#define WIDTH (MEAN_TEMP + 1)

static const char *const devices[DEVICES] = {"a", "b", "c"};
static const char *const conditions[] = {NULL, "temp > 30", "temp > 60"};
static struct metric_term mean_temp = {"mean", "temp", -HUGE_VAL, HUGE_VAL};

/* The first three have the devices until they move out, and then the others come. */
struct tenant {
    struct grant grant;
    bool consents;
};

/* A device's time with one tenant and one consent. With no consent to heed, each device has one. */
struct spell {
    int device, tenant;
    uint64_t agreed;
    bool is_over;
};

struct lone_device {
    bool has_clock, has_passed, is_seen;
    int end;
    struct sum window[WIDTH], total[WIDTH];
};

struct lone_contract {
    int starts, ends, window, sample_for, sample_every, from;
    int named;     /* a device, or -1 for all */
    int threshold; /* which temp must pass */
    bool is_suspended, has_time;
    int64_t usage, withheld;
    struct lone_device devices[SPELLS];
};

static uint64_t seed;
static struct lone_contract lone[CONTRACTS];
static bool is_personal;
static struct tenant tenants[TENANTS];
static struct spell spells[SPELLS];
static int spell_count;

static int draw(int bound)
{
    return (int)random_below(&seed, (uint32_t)bound);
}

static void draw_contract(struct lone_contract *contract)
{
    int condition = draw(COUNT_OF(conditions));
    *contract = (struct lone_contract){.starts = draw(300), .window = 5 + draw(200)};
    contract->ends = contract->starts + 1 + draw(500);
    contract->from = contract->starts - draw(2) * draw(40);
    contract->named = draw(2) ? draw(DEVICES) : -1;
    contract->threshold = condition ? 30 * condition : -1;
    contract->sample_every = draw(4) ? 0 : 2 + draw(40);
    contract->sample_for = contract->sample_every ? 1 + draw(contract->sample_every) : 0;
    json_t *view = json_pack("{sIss*}", "from", (json_int_t)AT(contract->from), "where",
                             conditions[condition]);
    if (contract->named >= 0) {
        json_object_set_new(view, "devices", json_pack("[s]", devices[contract->named]));
        contract->devices[contract->named].has_clock = !is_personal;
    }
    struct quality_terms terms = {.window = contract->window * SECOND,
                                  .sample_for = contract->sample_for * SECOND,
                                  .sample_every = contract->sample_every * SECOND,
                                  .metrics = &mean_temp,
                                  .metric_count = 1};
    size_t id = measuring_agree(AT(contract->starts), terms, view);
    measuring.contracts[id].charter.ends = AT(contract->ends);
    measuring_change(id, AT(0));
}

static bool runs(const struct lone_contract *contract, int now)
{
    return now >= contract->starts && now < contract->ends;
}

static bool measures(const struct lone_contract *contract, int now)
{
    return runs(contract, now) && !contract->is_suspended &&
           (!contract->sample_every ||
            (now - contract->starts) % contract->sample_every < contract->sample_for);
}

static bool is_on_clock(const struct spell *spell, int now)
{
    return !spell->is_over && AT(now) < tenants[spell->tenant].grant.until;
}

static bool may_be_shown(const struct spell *spell)
{
    const struct tenant *tenant = &tenants[spell->tenant];
    return tenant->consents && !(spell->agreed & ~tenant->grant.agreed);
}

/* -1 if the message has no consent. */
static int find_spell(int device, int64_t time)
{
    int who = time < tenants[device].grant.until ? device : device + DEVICES;
    if (!tenants[who].consents || time < tenants[who].grant.from)
        return -1;
    for (int i = 0; i < spell_count; i++)
        if (spells[i].tenant == who && !spells[i].is_over)
            return i;
    assert_in_range(spell_count, 0, SPELLS - 1);
    spells[spell_count] = (struct spell){device, who, tenants[who].grant.agreed, false};
    return spell_count++;
}

static void hear(struct lone_contract *contract, int index, const struct sent *sent, int now)
{
    struct lone_device *device = &contract->devices[index];
    const struct spell *spell = &spells[index];
    bool has_temp = spell->agreed & AGREES_TEMP;
    if (!runs(contract, now) || (contract->named >= 0 && contract->named != spell->device))
        return;
    bool is_fed = !sent->is_duplicate && !sent->is_rejected;
    bool is_shown = is_fed && sent->own_time >= AT(contract->from) &&
                    (contract->threshold < 0 || (has_temp && sent->temp > contract->threshold));
    contract->withheld += is_shown;
    device->has_passed |= is_shown;
    if (!sent->is_duplicate && is_on_clock(spell, now)) {
        device->has_clock = true;
        device->end = MIN(MAX(device->end, now) + EVERY, now + 2 * EVERY);
    }
    if (!measures(contract, now))
        return;
    sum_note(&device->window[QUALITY_COMPLETENESS],
             sent->lacks_level && spell->agreed & AGREES_LEVEL);
    sum_note(&device->window[QUALITY_CONFORMITY], sent->is_rejected && spell->agreed == AGREES_ALL);
    sum_note(&device->window[QUALITY_AGE], sent->arrival - sent->own_time);
    if (is_fed)
        sum_note(&device->window[QUALITY_CURRENCY], sent->arrival + SECOND - sent->own_time);
    if (is_shown && has_temp)
        sum_note(&device->window[MEAN_TEMP], (wide)sent->temp * METER_SCALE);
}

static void let_second_pass(struct lone_contract *contract, int now)
{
    contract->has_time |= measures(contract, now);
    for (int i = 0; measures(contract, now) && i < spell_count; i++) {
        struct lone_device *device = &contract->devices[i];
        device->is_seen |= device->has_passed;
        if (device->has_clock && is_on_clock(&spells[i], now))
            sum_add(&device->window[QUALITY_AVAILABILITY],
                    (struct sum){device->end > now ? 0 : SECOND, SECOND});
    }
    if (runs(contract, now) && !contract->is_suspended) {
        contract->usage += contract->withheld;
        contract->withheld = 0;
    }
}

static void check_sum(struct sum actual, struct sum expected, size_t id, size_t measure)
{
    CHECK(actual.count == expected.count && actual.total == expected.total,
          "contract %zu, measure %zu: %g of %g, and not %g of %g", id, measure,
          (double)actual.total, (double)actual.count, (double)expected.total,
          (double)expected.count);
}

static struct sum expect(const struct lone_contract *contract, int device, size_t measure,
                         bool with_total)
{
    struct sum sum = {0};
    for (int i = 0; i < spell_count; i++) {
        if (spells[i].device != device || !may_be_shown(&spells[i]))
            continue;
        sum_add(&sum, contract->devices[i].window[measure]);
        if (with_total)
            sum_add(&sum, contract->devices[i].total[measure]);
    }
    return sum;
}

static void check_window(size_t id, int now)
{
    struct lone_contract *contract = &lone[id];
    const struct closed_window *closed = measuring.board.ground.closed;
    while (closed && closed->legend.charter.quality != &measuring.contracts[id].quality)
        closed = closed->next;
    bool is_due = now == contract->ends || (now - contract->starts) % contract->window == 0;
    assert_int_equal(closed != NULL, is_due && contract->has_time);
    if (!closed)
        return;
    assert_int_equal(closed->window.until, AT(now));
    contract->has_time = false;
    for (int i = 0; i < DEVICES; i++) {
        struct sum sums[CHARTER_SUMS_MAX];
        measuring_find(&closed->window, &closed->legend, devices[i], sums);
        for (size_t measure = 0; measure < WIDTH; measure++)
            check_sum(sums[measure], expect(contract, i, measure, false), id, measure);
    }
    for (int i = 0; i < spell_count; i++) {
        for (size_t measure = 0; measure < WIDTH; measure++) {
            sum_add(&contract->devices[i].total[measure], contract->devices[i].window[measure]);
            contract->devices[i].window[measure] = (struct sum){0};
        }
    }
}

static void check_name(size_t id, int index, int now)
{
    const struct lone_contract *contract = &lone[id];
    const struct lone_device *device = &contract->devices[index];
    if (is_personal || contract->named >= 0 || !device->has_clock)
        return;
    bool is_seen = device->is_seen || (device->has_passed && measures(contract, now));
    assert_int_equal(measuring_names(id, AT(now), devices[index]),
                     contract->threshold < 0 || is_seen);
}

static void check_totals(size_t id, int now)
{
    int index = draw(DEVICES);
    for (size_t measure = 0; measure < WIDTH; measure++)
        check_sum(measuring_total(id, AT(now), devices[index], measure),
                  expect(&lone[id], index, measure, true), id, measure);
    check_name(id, index, now);
    assert_int_equal(assay_usage(board_find(&measuring.board, id)).count, lone[id].usage);
}

static void send_some(int now)
{
    /* One is too slow, one is in time on the whole, and one keeps the cover that it has. */
    bool sends[DEVICES] = {draw(25) == 0, draw(EVERY) == 0, now % EVERY == 0 || draw(150) == 0};
    for (int i = 0; i < DEVICES; i++) {
        if (!sends[i])
            continue;
        struct sent sent = {devices[i],
                            AT(now),
                            AT(now - draw(2) * draw(60)),
                            draw(100),
                            .lacks_level = draw(5) == 0,
                            .is_rejected = draw(6) == 0};
        sent.is_duplicate = !sent.is_rejected && draw(8) == 0;
        measuring_send(sent);
        int spell = find_spell(i, sent.own_time);
        for (size_t id = 0; spell >= 0 && id < CONTRACTS; id++)
            hear(&lone[id], spell, &sent, now);
    }
}

static void tell_consents(int now)
{
    struct grants_draft grants = {0};
    struct grants_draft tenancies = {0};
    grants_draft_add(&grants, SLICE("porter"), (struct grant){INT64_MIN, NEVER, 0});
    for (int who = 0; who < TENANTS; who++) {
        struct grant grant = tenants[who].grant;
        if (tenants[who].consents)
            grants_draft_add(&grants, slice_of(devices[who % DEVICES]), grant);
        grant.agreed = (uint64_t)who;
        grants_draft_add(&tenancies, slice_of(devices[who % DEVICES]), grant);
    }
    measuring_grant(&grants, &tenancies, AT(now));
}

static void erase(int who)
{
    struct grants_draft draft = {0};
    grants_draft_add(&draft, slice_of(devices[who % DEVICES]), tenants[who].grant);
    struct grants *readings = grants_make(&draft);
    struct purge purge = {.stream = measuring.stream, .readings = readings};
    purge_board(&purge, &measuring.board);
    purge_free(&purge);
    grants_release(readings);
    for (int i = 0; i < spell_count; i++)
        for (size_t id = 0; spells[i].tenant == who && id < CONTRACTS; id++)
            lone[id].devices[i] = (struct lone_device){0};
}

/* A clock stops at the last message of any device, so the porter sends one that costs nothing. */
static void change_a_mind(int now)
{
    int who = draw(TENANTS);
    measuring_send((struct sent){"porter", AT(now), .is_duplicate = true});
    for (int i = 0; i < spell_count; i++)
        spells[i].is_over |= spells[i].tenant == who;
    int change = draw(5);
    if (change == 0)
        erase(who);
    else if (change < 3)
        tenants[who].consents ^= true;
    else
        tenants[who].grant.agreed ^= draw(2) ? AGREES_TEMP : AGREES_LEVEL;
    tell_consents(now);
}

static void move_in(void)
{
    for (spell_count = 0; !is_personal && spell_count < DEVICES; spell_count++)
        spells[spell_count] = (struct spell){spell_count, spell_count, AGREES_ALL, false};
    for (int i = 0; i < DEVICES; i++) {
        int64_t moves = is_personal ? AT(draw(SECONDS)) : NEVER;
        tenants[i] = (struct tenant){{INT64_MIN, moves, AGREES_ALL}, true};
        if (is_personal)
            tenants[i + DEVICES] = (struct tenant){
                {moves + draw(2) * 50 * SECOND, NEVER, AGREES_ALL - (uint64_t)draw(2)}, draw(4)};
    }
    if (is_personal)
        tell_consents(0);
}

static void run_second(int now)
{
    board_advance(&measuring.board, AT(now));
    for (size_t id = 0; id < CONTRACTS; id++)
        check_window(id, now);
    closed_windows_free(measuring.board.ground.closed);
    measuring.board.ground.closed = NULL;
    check_totals((size_t)draw(CONTRACTS), now);
    if (draw(40) == 0)
        measuring_restart();
    size_t id = (size_t)draw(10 * CONTRACTS);
    if (id < CONTRACTS && runs(&lone[id], now)) {
        measuring.contracts[id].charter.is_suspended = lone[id].is_suspended ^= true;
        measuring_change(id, AT(now));
    }
    if (is_personal && draw(40) == 0)
        change_a_mind(now);
    send_some(now);
    for (id = 0; id < CONTRACTS; id++)
        let_second_pass(&lone[id], now);
}

static void run_seeds(void)
{
    for (uint64_t first = 1; first <= SEEDS; first++) {
        seed = first;
        measuring_set_up(NULL);
        move_in();
        for (size_t id = 0; id < CONTRACTS; id++)
            draw_contract(&lone[id]);
        for (int now = 0; now < SECONDS; now++)
            run_second(now);
        measuring_tear_down(NULL);
    }
}

TEST(each_contract_gets_what_it_would_alone)
{
    is_personal = false;
    run_seeds();
}

TEST(each_contract_gets_only_what_its_tenants_allow)
{
    is_personal = true;
    run_seeds();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_contract_gets_what_it_would_alone),
        cmocka_unit_test(each_contract_gets_only_what_its_tenants_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
