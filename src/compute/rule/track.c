#include "compute/rule/track.h"

#include "base/memory.h"

/* How far ahead of its arrival a reading's time is believed, as when a stream looks for it. */
#define LEAD_MAX DAY
/* So many readings in a row that are too late are a backlog, or show that the clock is wrong. It
 * takes more in a group, which one device with a slow clock must not keep turning back. */
#define STALE_RUN_MAX 3
#define GROUP_STALE_RUN_MAX 100

static size_t recalls_bytes(const struct rule *rule)
{
    return TIMER_BYTES + rule->outline->term_count * sizeof(union recall);
}

static void start(struct track *track, const struct rule *rule, int64_t time, struct states *states)
{
    const struct program *outline = rule->outline;
    if (!track->recalls) {
        track->recalls = memory_new(MAX(outline->term_count, 1), sizeof *track->recalls);
        states_account(states, (ptrdiff_t)recalls_bytes(rule));
    }
    for (size_t i = 0; i < outline->term_count; i++)
        recall_reset(&track->recalls[i], &outline->terms[i], time, states);
    track->clock = track->judged = track->since = track->turned_from = time;
    track->is_holding = track->is_standing = false;
}

static int64_t believe(const struct track *track, int64_t time, int64_t received)
{
    if (time - received <= (track->doubts_future ? TRACK_SKEW_MAX : LEAD_MAX))
        return MAX(time, TIMESTAMP_MIN);
    return track->recalls ? track->clock + MAX(received - track->arrived, 0) : received;
}

/* Whether the clock is in the future, and this reading, which is not, is well behind it. */
static bool is_misled(const struct track *track, int64_t time, int64_t received)
{
    int64_t horizon = received + TRACK_SKEW_MAX;
    return track->clock > horizon && time <= horizon && track->clock - time > TRACK_SKEW_MAX;
}

/* Whether the reading leaps from a backlog to where the clock had been. What lies between has been
 * judged already: it is no silence, and `for` has not held through it. */
static bool ends_backlog(const struct track *track, int64_t time, int64_t tolerance)
{
    return track->clock < track->turned_from && time >= track->turned_from &&
           time - track->clock > tolerance;
}

bool track_place(struct track *track, const struct rule *rule, int64_t *time, int64_t received,
                 struct states *states)
{
    int64_t tolerance = MAX(rule->outline->reach, TRACK_SKEW_MAX);
    *time = believe(track, *time, received);
    if (!track->recalls) {
        start(track, rule, *time, states);
    } else if (is_misled(track, *time, received)) {
        track->doubts_future = true;
        start(track, rule, *time, states);
    } else if (track->clock - *time > tolerance) {
        if (++track->stale_run <
            (rule->computation.mixes_devices ? GROUP_STALE_RUN_MAX : STALE_RUN_MAX))
            return false;
        int64_t newest = MAX(track->clock, track->turned_from);
        start(track, rule, *time, states);
        track->turned_from = newest;
    } else if (ends_backlog(track, *time, tolerance)) {
        start(track, rule, track->turned_from, states);
    }
    track->stale_run = 0;
    return true;
}

void track_note_device(struct track *track, struct slice device, struct states *states)
{
    size_t before = track->device.capacity;
    track->device.length = 0;
    buffer_append_slice(&track->device, device);
    states_account(states, (ptrdiff_t)(track->device.capacity - before));
}

int64_t track_next_instant(const struct track *track, const struct rule *rule)
{
    const struct program *outline = rule->outline;
    int64_t next = NEVER;
    bool is_silent = false;
    for (size_t i = 0; i < outline->term_count; i++) {
        if (outline->terms[i].function->keeps != KEEPS_SILENCE)
            continue;
        const struct mark *heard = &track->recalls[i].mark;
        is_silent |= heard->is_set;
        if (!heard->is_set)
            next = MIN(next, heard->at + outline->terms[i].span.length);
    }
    int64_t ripe = track->since + rule->hold;
    if ((is_silent || track->is_standing) && track->is_holding && !track->is_raised &&
        ripe > track->judged)
        next = MIN(next, ripe);
    return next;
}

int64_t track_due(const struct track *track, const struct rule *rule)
{
    int64_t next = track_next_instant(track, rule);
    return next == NEVER ? NEVER : track->arrived + (next - track->clock);
}

static bool is_cleared(const struct program *program, bool fails)
{
    return program->clear ? expr_holds(program->clear, program->values) : fails;
}

enum verdict track_judge(struct track *track, const struct rule *rule,
                         const struct program *program, const struct instant *instant)
{
    struct expr_value when = expr_evaluate(program->when, program->values);
    bool stands = track->is_standing && !instant->has_reading;
    bool holds = stands || (when.type == EXPR_BOOL && when.integer);
    bool fails = !holds && when.type == EXPR_BOOL;
    track->is_standing = instant->is_steady && holds && !is_cleared(program, fails);
    track->judged = instant->now;
    if (holds && !track->is_holding)
        track->since = instant->now;
    track->is_holding = holds || (track->is_holding && !fails);
    if (rule->is_for_each && instant->has_reading)
        track->is_raised = false;
    bool is_ripe = holds && (rule->hold == 0 || instant->now - track->since >= rule->hold);
    if (track->is_raised ? rule->is_for_each : !is_ripe)
        return VERDICT_NONE;
    /* What would be cleared at once is not raised, or it would flap with every reading. */
    bool clears = !stands && is_cleared(program, fails);
    if (clears != track->is_raised)
        return VERDICT_NONE;
    track->is_raised = !clears && !(rule->is_for_each && instant->has_reading);
    track->is_holding &= !clears;
    return clears ? VERDICT_CLEARED : VERDICT_RAISED;
}

void track_clear(struct track *track, const struct rule *rule, struct states *states)
{
    if (track->recalls) {
        start(track, rule, 0, states);
        states_account(states, -(ptrdiff_t)recalls_bytes(rule));
    }
    states_account(states, -(ptrdiff_t)track->device.capacity);
    buffer_free(&track->device);
    free(track->recalls);
    track->recalls = NULL;
}

/* 5 varints  clock, arrived, judged, since and turned_from, in microseconds from the year 1
 * u8         1: holding, 2: raised, 4: doubts the future, 8: standing
 * u8         the run of readings that were too late
 * u32        the rule's `condition`
 * a varint length and the bytes of a group's last device
 * then to the end, for each term that remembers:
 * u64        its identity
 * u32        the length of what follows, which recall_pack writes */
void track_pack(const struct track *track, const struct rule *rule, struct buffer *out)
{
    const int64_t times[] = {track->clock, track->arrived, track->judged, track->since,
                             track->turned_from};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        span_pack_time(out, &(int64_t){TIMESTAMP_MIN}, times[i]);
    buffer_append_byte(out, track->is_holding | track->is_raised << 1 | track->doubts_future << 2 |
                                track->is_standing << 3);
    buffer_append_byte(out, track->stale_run);
    buffer_append(out, &rule->condition, sizeof rule->condition);
    buffer_append_sized(out, buffer_slice(&track->device));
    for (size_t i = 0; i < rule->outline->term_count; i++) {
        const struct term *term = &rule->outline->terms[i];
        if (!term_remembers(term))
            continue;
        uint32_t length = 0;
        buffer_append(out, &term->identity, sizeof term->identity);
        buffer_append(out, &length, sizeof length);
        size_t first = out->length;
        recall_pack(&track->recalls[i], term, out);
        length = (uint32_t)(out->length - first);
        memcpy(out->data + first - sizeof length, &length, sizeof length);
    }
}

/* One for a term that the rule no longer has is passed over. */
static void unpack_recall(struct track *track, const struct program *outline, struct reader *reader,
                          struct states *states)
{
    uint64_t identity = 0;
    uint32_t length = 0;
    reader_copy(reader, &identity, sizeof identity);
    reader_copy(reader, &length, sizeof length);
    struct reader part = {.rest = reader_take(reader, length)};
    for (size_t i = 0; i < outline->term_count; i++)
        if (outline->terms[i].identity == identity)
            recall_unpack(&track->recalls[i], &outline->terms[i], &part, states);
    reader->failed |= part.failed;
}

/* How long another condition held says nothing of this one. In a silence no reading may come to
 * start it again, so it runs from the last instant. */
static void restart_hold(struct track *track)
{
    track->since = track->judged;
    track->is_holding &= track->judged > track->clock;
}

void track_unpack(struct track *track, const struct rule *rule, struct reader *reader,
                  struct states *states)
{
    start(track, rule, span_unpack_time(reader, &(int64_t){TIMESTAMP_MIN}), states);
    int64_t *times[] = {&track->arrived, &track->judged, &track->since, &track->turned_from};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = span_unpack_time(reader, &(int64_t){TIMESTAMP_MIN});
    uint8_t flags = reader_byte(reader);
    track->is_holding = flags & 1;
    track->is_raised = flags & 2;
    track->doubts_future = flags & 4;
    track->is_standing = flags & 8;
    track->stale_run = reader_byte(reader);
    uint32_t condition = 0;
    reader_copy(reader, &condition, sizeof condition);
    if (condition != rule->condition)
        restart_hold(track);
    track_note_device(track, reader_sized(reader), states);
    while (reader_has_more(reader))
        unpack_recall(track, rule->outline, reader, states);
}
