#include "contract/quality/assay.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/card.h"

#include <utlist.h>

void closed_windows_free(struct closed_window *list)
{
    for (struct closed_window *next; list; list = next) {
        next = list->next;
        buffer_free(&list->window.card);
        legend_free(&list->legend);
        free(list);
    }
}

struct gauge *assay_ground_gauge(struct assay_ground *ground, uint64_t id)
{
    struct gauge *gauge = map_find(&ground->gauges, MAP_KEY(id));
    if (!gauge)
        gauge_open(gauge = map_add(&ground->gauges, MAP_KEY(id), sizeof *gauge), id);
    return gauge;
}

void assay_ground_chain(struct assay_ground *ground, struct gauge *gauge)
{
    struct gauge *last = assay_ground_gauge(ground, gauge->stream);
    while (last != gauge && last->next)
        last = last->next;
    if (last != gauge)
        last->next = gauge;
}

struct gauge *assay_ground_gauge_for(struct assay_ground *ground, struct subject subject)
{
    struct gauge *gauge = assay_ground_gauge(ground, subject.gauge);
    gauge->stream = subject.stream;
    assay_ground_chain(ground, gauge);
    return gauge;
}

void assay_open(struct assay *assay, struct assay_ground *ground, const struct charter *charter)
{
    *assay = (struct assay){ground, charter_hold(charter), .succeeds_at = NEVER};
}

static void seat_roll(struct assay *assay, size_t index)
{
    struct subject subject = charter_subject(&assay->charter, index);
    struct gauge *gauge = assay_ground_gauge_for(assay->ground, subject);
    struct roll *roll = &assay->rolls[index];
    roll->gauge = gauge;
    roll->view = subject.view;
    roll->width = charter_width(&assay->charter);
    roll->claim = gauge_has_purpose(gauge) ? charter_claim(&assay->charter, index) : 0;
    gauge->claims += roll->claim;
    gauge->users++;
}

static void free_rolls(struct roll *rolls, size_t count)
{
    for (size_t i = 0; rolls && i < count; i++) {
        roll_leave(&rolls[i]);
        buffer_free(&rolls[i].entries);
        rolls[i].gauge->claims -= rolls[i].claim;
        rolls[i].gauge->users--;
    }
    free(rolls);
}

void assay_close(struct assay *assay)
{
    free_rolls(assay->rolls, assay->charter.stream_count);
    charter_release(&assay->charter);
    if (assay->succeeds_at != NEVER)
        charter_release(&assay->successor);
}

/* `takes` is as in a turn. */
static struct legend legend_of(const struct assay *assay, bool takes)
{
    struct legend legend = {.charter = charter_hold(&assay->charter)};
    if (!assay->rolls || !assay->charter.streams)
        return legend;
    legend.pages = memory_new(assay->charter.stream_count, sizeof *legend.pages);
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        legend_add_page(&legend, i, assay->rolls[i].gauge, roll_list_seen(&assay->rolls[i], takes));
    return legend;
}

struct legend assay_legend(const struct assay *assay)
{
    return legend_of(assay, false);
}

static struct sum read_usage(const struct assay *assay)
{
    struct sum usage = {0};
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        sum_add(&usage, roll_read_usage(&assay->rolls[i]));
    return usage;
}

static void take_usage(struct assay *assay, int64_t now)
{
    struct sum usage = read_usage(assay);
    sum_add(&assay->usage_withheld, sum_since(usage, assay->usage_mark));
    assay->usage_mark = usage;
    if (assay->charter.is_suspended || !schedule_may_cut(&assay->charter, now))
        return;
    sum_add(&assay->usage, assay->usage_withheld);
    assay->usage_withheld = (struct sum){0};
}

static struct buffer *add_closed_window(struct assay *assay, const struct roll_turn *turn)
{
    struct closed_window *closed = memory_new(1, sizeof *closed);
    closed->window =
        (struct window){++assay->closed_windows, assay->schedule.window_from, .until = turn->now};
    closed->legend = legend_of(assay, turn->takes);
    card_begin(&closed->window.card, assay->charter.quality);
    DL_APPEND(assay->ground->closed, closed);
    return &closed->window.card;
}

/* A window in which no time was measured leaves no trace. */
static void end_span(struct assay *assay, int64_t now, bool must_close)
{
    const struct charter *charter = &assay->charter;
    struct schedule *schedule = &assay->schedule;
    bool is_full = now >= schedule->window_until;
    struct roll_turn turn = {
        .now = now,
        .takes = schedule->is_measuring && schedule_may_cut(charter, now),
        .closes = is_full || must_close,
        .forgets = is_full && !charter->streams,
    };
    assay->window_has_time |= turn.takes && now > schedule->span_from;
    if (turn.closes && assay->window_has_time && charter->streams)
        turn.card = add_closed_window(assay, &turn);
    assay->window_has_time &= !turn.closes;
    for (size_t i = 0; i < charter->stream_count; i++)
        roll_turn(&assay->rolls[i], &turn);
    take_usage(assay, now);
    if (!charter->streams && now % HOUR == 0)
        showcase_take(&assay->showcase, assay->rolls, now);
    schedule->span_from = now;
}

static void stop(struct assay *assay, int64_t now)
{
    end_span(assay, now, true);
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        roll_leave(&assay->rolls[i]);
    assay->is_running = false;
}

/* A metric's total goes on if it means the same as before. */
static struct roll_heritage place_sums(const struct quality_terms *terms,
                                       const struct quality_terms *old)
{
    struct roll_heritage heritage = {0};
    for (int i = 0; i < CHARTER_SUMS_MAX; i++)
        heritage.places[i] = i < QUALITY_MEASURES ? i : -1;
    for (size_t i = 0; i < terms->metric_count; i++)
        for (size_t j = 0; j < old->metric_count; j++)
            if (strcmp(terms->metrics[i].expression, old->metrics[j].expression) == 0)
                heritage.places[QUALITY_MEASURES + i] = QUALITY_MEASURES + (int)j;
    return heritage;
}

/* Any rolls that it has are those of `old`, and have left. */
static void begin(struct assay *assay, const struct charter *old, int64_t now)
{
    const struct charter *charter = &assay->charter;
    struct roll *old_rolls = assay->rolls;
    struct roll_heritage heritage = place_sums(charter->quality, old->quality);
    heritage.has_same_where =
        charter->where && old->where && strcmp(charter->where, old->where) == 0;
    assay->rolls = memory_new(charter->stream_count, sizeof *assay->rolls);
    for (size_t i = 0; i < charter->stream_count; i++) {
        seat_roll(assay, i);
        struct gauge *gauge = assay->rolls[i].gauge;
        heritage.roll = NULL;
        for (size_t j = 0; old_rolls && j < old->stream_count; j++) {
            if (old_rolls[j].gauge == gauge)
                heritage.roll = &old_rolls[j];
            /* What a crash has replayed must not count again in another gauge. */
            if (old_rolls[j].gauge->stream == gauge->stream)
                gauge->position = MAX(gauge->position, old_rolls[j].gauge->position);
        }
        roll_begin(&assay->rolls[i], charter, charter_subject(charter, i),
                   heritage.roll ? &heritage : NULL, now);
    }
    free_rolls(old_rolls, old->stream_count);
    assay->usage_mark = read_usage(assay);
    assay->is_running = true;
    schedule_begin(&assay->schedule, charter, now);
}

static void succeed(struct assay *assay, int64_t now)
{
    struct charter old = assay->charter;
    assay->succeeds_at = NEVER;
    if (charter_measures_alike(&assay->successor, &old)) {
        if (assay->is_running)
            end_span(assay, now, false);
        assay->charter.is_suspended = assay->successor.is_suspended;
        charter_release(&assay->successor);
        return;
    }
    if (assay->is_running)
        stop(assay, now);
    assay->charter = assay->successor;
    assay->is_charter_saved = false;
    begin(assay, &old, now);
    charter_release(&old);
}

int64_t assay_due(const struct assay *assay)
{
    const struct charter *charter = &assay->charter;
    if (!assay->rolls)
        return charter->starts < charter->ends ? charter->starts : NEVER;
    int64_t due = assay->is_running ? MIN(assay->schedule.span_until, charter->ends) : NEVER;
    return MIN(due, assay->succeeds_at);
}

/* A change that is heard of late takes effect at once: what has been closed stays so. */
void assay_advance(struct assay *assay, int64_t now)
{
    for (int64_t due; (due = assay_due(assay)) <= now; assay->is_saved = false) {
        int64_t time = MAX(due, assay->schedule.span_from);
        if (!assay->rolls)
            begin(assay, &assay->charter, time);
        else if (due == assay->succeeds_at)
            succeed(assay, time);
        else if (due == assay->charter.ends)
            stop(assay, time);
        else
            end_span(assay, time, false);
        if (assay->is_running)
            schedule_plan(&assay->schedule, &assay->charter, time,
                          MIN(now, MIN(assay->succeeds_at, assay->charter.ends)));
    }
}

const struct charter *assay_latest(const struct assay *assay)
{
    return assay->succeeds_at != NEVER ? &assay->successor : &assay->charter;
}

bool assay_is_personal(const struct assay *assay)
{
    const struct charter *latest = assay_latest(assay);
    bool is_personal = assay->charter.rider || latest->rider;
    for (size_t i = 0; latest->streams && i < latest->stream_count; i++) {
        uint64_t stream = charter_subject(latest, i).stream;
        const struct gauge *own = map_find(&assay->ground->gauges, MAP_KEY(stream));
        is_personal |= own && own->is_sealed;
    }
    return is_personal;
}

/* A rider has no date, so it holds from the first message that has not been counted. */
static int64_t time_of_change(const struct assay *assay, const struct charter *charter)
{
    if (charter->revision != assay->charter.revision)
        return charter->agreed_at;
    if (rider_equal(charter->rider, assay->charter.rider))
        return charter->switched_at;
    int64_t reached = 0;
    for (size_t i = 0; assay->rolls && i < charter->stream_count; i++)
        reached = MAX(reached, assay->rolls[i].gauge->time);
    return reached;
}

void assay_follow(struct assay *assay, const struct charter *charter)
{
    struct charter *own = &assay->charter;
    if (!assay->rolls && !(charter->agreed_at > own->starts && own->starts < own->ends)) {
        struct charter old = *own;
        *own = charter_hold(charter);
        charter_release(&old);
        return;
    }
    const struct charter *latest = assay_latest(assay);
    /* One that ends while it is suspended never shows what was withheld. */
    bool is_suspended = charter->has_ended ? latest->is_suspended : charter->is_suspended;
    if (charter_measures_alike(charter, latest) && charter->ends == latest->ends &&
        is_suspended == latest->is_suspended)
        return;
    if (assay->succeeds_at != NEVER)
        assay_advance(assay, assay->succeeds_at);
    assay->is_saved = false;
    if (charter->revision == own->revision)
        own->ends = charter->ends;
    if (charter_measures_alike(charter, own) && is_suspended == own->is_suspended)
        return;
    assay->successor = charter_hold(charter);
    assay->successor.is_suspended = is_suspended;
    assay->succeeds_at = time_of_change(assay, charter);
}

void assay_read(const struct assay *assay, int64_t now, struct assay_reading *reading)
{
    const struct schedule *schedule = &assay->schedule;
    bool takes =
        assay->is_running && schedule->is_measuring && !schedule_is_coarse(&assay->charter);
    *reading = (struct assay_reading){
        .legend = legend_of(assay, takes),
        .latest = {assay->closed_windows + 1, schedule->window_from,
                   .until = MIN(schedule->window_until, assay->charter.ends)},
        .is_open = assay->is_running && schedule->window_from < assay->charter.ends,
    };
    card_begin(&reading->total, assay->charter.quality);
    card_begin(&reading->latest.card, assay->charter.quality);
    for (size_t i = 0; assay->rolls && i < assay->charter.stream_count; i++)
        roll_read(&assay->rolls[i], MAX(now, schedule->span_from), takes, &reading->latest.card,
                  &reading->total);
}

void assay_reading_free(struct assay_reading *reading)
{
    legend_free(&reading->legend);
    buffer_free(&reading->total);
    buffer_free(&reading->latest.card);
}

struct sum assay_usage(const struct assay *assay)
{
    struct sum usage = assay->usage;
    if (assay->is_running && !assay->charter.is_suspended && !schedule_is_coarse(&assay->charter)) {
        sum_add(&usage, assay->usage_withheld);
        sum_add(&usage, sum_since(read_usage(assay), assay->usage_mark));
    }
    return usage;
}

void assay_glimpse(struct assay *assay, int64_t now)
{
    struct showcase *showcase = &assay->showcase;
    if (!assay->rolls || !showcase_may_glimpse(showcase, assay->rolls, now) ||
        (!showcase->first_shown && showcase->takes == assay->rolls->gauge->takes))
        return;
    showcase_take(showcase, assay->rolls, MAX(now, assay->schedule.span_from));
    assay->is_saved &= !showcase->first_shown;
}

/* All that is stored of an assay but its rolls, in order. */
#define STORED_NUMBERS(assay)                                                        \
    {                                                                                \
        &(assay)->charter.ends, &(assay)->closed_windows, &(assay)->schedule.origin, \
            &(assay)->schedule.window_from, &(assay)->schedule.window_until,         \
            &(assay)->schedule.span_from, &(assay)->schedule.span_until,             \
            &(assay)->schedule.rest_until                                            \
    }
#define STORED_FLAGS(assay)                                                              \
    {                                                                                    \
        &(assay)->charter.is_suspended, &(assay)->is_running, &(assay)->window_has_time, \
            &(assay)->schedule.is_measuring                                              \
    }

void assay_pack(struct buffer *out, const struct assay *assay)
{
    const int64_t *const numbers[] = STORED_NUMBERS(assay);
    const bool *const flags[] = STORED_FLAGS(assay);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        integer_pack(out, *numbers[i]);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        buffer_append_byte(out, *flags[i]);
    sums_pack(out, &assay->usage, 1);
    sums_pack(out, &assay->usage_withheld, 1);
    sums_pack(out, &assay->usage_mark, 1);
    if (!assay->charter.streams)
        showcase_pack(out, &assay->showcase);
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        roll_pack(out, &assay->rolls[i]);
    if (assay->charter.rider)
        buffer_append_sized(out, slice_of(assay->charter.rider->text));
}

/* That by which it was measuring, whatever has become of the purpose since. */
static void unpack_rider(struct reader *reader, struct charter *charter)
{
    rider_release(charter->rider);
    charter->rider = NULL;
    if (!reader_has_more(reader))
        return;
    struct rider *rider = rider_parse(reader_sized(reader));
    reader->failed |= !rider || rider->count != charter->stream_count;
    if (reader->failed)
        rider_release(rider);
    else
        charter->rider = rider;
}

void assay_unpack(struct reader *reader, struct assay *assay)
{
    int64_t *const numbers[] = STORED_NUMBERS(assay);
    bool *const flags[] = STORED_FLAGS(assay);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = integer_unpack(reader);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *flags[i] = reader_byte(reader);
    sums_unpack(reader, &assay->usage, 1);
    sums_unpack(reader, &assay->usage_withheld, 1);
    sums_unpack(reader, &assay->usage_mark, 1);
    if (!assay->charter.streams)
        showcase_unpack(reader, &assay->showcase);
    assay->rolls = memory_new(assay->charter.stream_count, sizeof *assay->rolls);
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        roll_unpack(reader, &assay->rolls[i]);
    unpack_rider(reader, &assay->charter);
    for (size_t i = 0; i < assay->charter.stream_count; i++) {
        seat_roll(assay, i);
        if (assay->is_running)
            roll_join(&assay->rolls[i], &assay->charter, charter_subject(&assay->charter, i));
    }
    assay->is_saved = assay->is_charter_saved = true;
}
