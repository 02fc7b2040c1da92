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

struct gauge *assay_ground_gauge(struct assay_ground *ground, uint64_t stream)
{
    struct gauge *gauge = map_find(&ground->gauges, MAP_KEY(stream));
    if (!gauge)
        gauge_open(gauge = map_add(&ground->gauges, MAP_KEY(stream), sizeof *gauge), stream);
    return gauge;
}

static struct charter hold(const struct charter *charter)
{
    if (charter->document)
        document_retain(charter->document);
    return *charter;
}

static void release(const struct charter *charter)
{
    document_release((struct document *)charter->document);
}

void assay_open(struct assay *assay, struct assay_ground *ground, const struct charter *charter)
{
    *assay = (struct assay){ground, hold(charter), .succeeds_at = NEVER};
}

static void make_rolls(struct assay *assay)
{
    const struct charter *charter = &assay->charter;
    assay->rolls = memory_new(charter->stream_count, sizeof *assay->rolls);
    for (size_t i = 0; i < charter->stream_count; i++) {
        struct subject subject = charter_subject(charter, i);
        assay->rolls[i] = (struct roll){assay_ground_gauge(assay->ground, subject.stream),
                                        subject.view, .width = charter_width(charter)};
        assay->rolls[i].gauge->users++;
    }
}

static void free_rolls(struct roll *rolls, size_t count)
{
    for (size_t i = 0; rolls && i < count; i++) {
        roll_leave(&rolls[i]);
        buffer_free(&rolls[i].entries);
        rolls[i].gauge->users--;
    }
    free(rolls);
}

void assay_close(struct assay *assay)
{
    free_rolls(assay->rolls, assay->charter.stream_count);
    release(&assay->charter);
    if (assay->succeeds_at != NEVER)
        release(&assay->successor);
}

/* `takes` is as in a turn. */
static struct legend legend_of(const struct assay *assay, bool takes)
{
    struct legend legend = {hold(&assay->charter), NULL};
    if (!assay->rolls || !assay->charter.streams)
        return legend;
    legend.pages = memory_new(assay->charter.stream_count, sizeof *legend.pages);
    for (size_t i = 0; i < assay->charter.stream_count; i++)
        legend.pages[i] = (struct legend_page){gauge_names(assay->rolls[i].gauge),
                                               roll_list_seen(&assay->rolls[i], takes)};
    return legend;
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
    make_rolls(assay);
    for (size_t i = 0; i < charter->stream_count; i++) {
        heritage.roll = NULL;
        for (size_t j = 0; old_rolls && j < old->stream_count; j++)
            if (old_rolls[j].gauge == assay->rolls[i].gauge)
                heritage.roll = &old_rolls[j];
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
    if (assay->successor.revision == old.revision) {
        if (assay->is_running)
            end_span(assay, now, false);
        assay->charter.is_suspended = assay->successor.is_suspended;
        release(&assay->successor);
        return;
    }
    if (assay->is_running)
        stop(assay, now);
    assay->charter = assay->successor;
    assay->is_charter_saved = false;
    begin(assay, &old, now);
    release(&old);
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

void assay_follow(struct assay *assay, const struct charter *charter)
{
    struct charter *own = &assay->charter;
    if (!assay->rolls && !(charter->agreed_at > own->starts && own->starts < own->ends)) {
        struct charter old = *own;
        *own = hold(charter);
        release(&old);
        return;
    }
    const struct charter *latest = assay->succeeds_at != NEVER ? &assay->successor : own;
    /* One that ends while it is suspended never shows what was withheld. */
    bool is_suspended = charter->has_ended ? latest->is_suspended : charter->is_suspended;
    if (charter->revision == latest->revision && charter->ends == latest->ends &&
        is_suspended == latest->is_suspended)
        return;
    if (assay->succeeds_at != NEVER)
        assay_advance(assay, assay->succeeds_at);
    assay->is_saved = false;
    if (charter->revision == own->revision)
        own->ends = charter->ends;
    if (charter->revision == own->revision && is_suspended == own->is_suspended)
        return;
    assay->successor = hold(charter);
    assay->successor.is_suspended = is_suspended;
    assay->succeeds_at =
        charter->revision == own->revision ? charter->switched_at : charter->agreed_at;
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
    make_rolls(assay);
    for (size_t i = 0; i < assay->charter.stream_count; i++) {
        roll_unpack(reader, &assay->rolls[i]);
        if (assay->is_running)
            roll_join(&assay->rolls[i], &assay->charter, charter_subject(&assay->charter, i));
    }
    assay->is_saved = assay->is_charter_saved = true;
}
