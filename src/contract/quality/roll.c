#include "contract/quality/roll.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/card.h"

/* Under a `where`, what has become of a device's readings. */
enum {
    PASSED = -1, /* one was let through, but in a suspension or an open bucket that is not told */
    SEEN = -2,
};

struct entry {
    size_t slot;
    int64_t sighting; /* one of those; or until then, where its usage stood at the start */
    struct uptime uptime;
    struct sum mark[CHARTER_SUMS_MAX]; /* the dials at the last turn */
    struct sum window[CHARTER_SUMS_MAX];
    struct sum total[CHARTER_SUMS_MAX]; /* of the closed windows */
};

static void pack_entry(struct buffer *out, const struct entry *entry, size_t width)
{
    buffer_append_varint(out, entry->slot);
    integer_pack(out, entry->sighting);
    integer_pack(out, entry->uptime.origin);
    integer_pack(out, entry->uptime.end - entry->uptime.origin);
    integer_pack(out, entry->uptime.gaps);
    sums_pack(out, entry->mark, width);
    sums_pack(out, entry->window, width);
    sums_pack(out, entry->total, width);
}

static void unpack_entry(struct reader *reader, struct entry *entry, size_t width)
{
    entry->slot = reader_varint(reader);
    entry->sighting = integer_unpack(reader);
    entry->uptime.origin = integer_unpack(reader);
    entry->uptime.end = entry->uptime.origin + integer_unpack(reader);
    entry->uptime.gaps = integer_unpack(reader);
    sums_unpack(reader, entry->mark, width);
    sums_unpack(reader, entry->window, width);
    sums_unpack(reader, entry->total, width);
}

static void clear_entry(struct entry *entry, size_t slot, size_t width)
{
    entry->slot = slot;
    entry->sighting = 0;
    entry->uptime = (struct uptime){0};
    for (size_t i = 0; i < width; i++)
        entry->mark[i] = entry->window[i] = entry->total[i] = (struct sum){0};
}

static bool names_devices(const struct roll *roll)
{
    return gauge_has_slots_for(roll->gauge, roll->view);
}

static bool screens_devices(const struct roll *roll)
{
    return roll->view && view_screens_devices(roll->view);
}

static bool shows(const struct roll *roll, size_t slot)
{
    if (!roll->view)
        return true;
    return slot == GAUGE_SLOT_OF_OTHERS
               ? !view_picks_devices(roll->view) && !gauge_has_purpose(roll->gauge)
               : view_may_show_device(roll->view, gauge_slot_name(roll->gauge, slot));
}

/* Through a roll's entries in the order of their slots, and then the devices that are new to it. */
struct walk {
    const struct roll *roll;
    struct reader reader;
    size_t next_new;
    struct entry entry;
};

static void walk_begin(struct walk *walk, const struct roll *roll)
{
    bool may_grow = roll->faults && !names_devices(roll);
    walk->roll = roll;
    walk->reader = (struct reader){.rest = buffer_slice(&roll->entries)};
    walk->next_new = may_grow ? roll->known_slots : SIZE_MAX;
}

static bool walk_next(struct walk *walk)
{
    const struct roll *roll = walk->roll;
    if (reader_has_more(&walk->reader)) {
        unpack_entry(&walk->reader, &walk->entry, roll->width);
        return !walk->reader.failed && walk->entry.slot < roll->gauge->device_count;
    }
    while (walk->next_new < roll->gauge->device_count) {
        clear_entry(&walk->entry, walk->next_new, roll->width);
        if (shows(roll, walk->next_new++))
            return true;
    }
    return false;
}

static void replace_entries(struct roll *roll, struct buffer *entries)
{
    buffer_free(&roll->entries);
    roll->entries = (struct buffer){memory_resize(entries->data, entries->length, 1),
                                    entries->length, entries->length};
    roll->known_slots = roll->gauge->device_count;
}

static const struct cover *cover_of(const struct roll *roll, size_t slot)
{
    return &gauge_dial(roll->gauge->devices[slot], roll->cover)->cover;
}

static struct sum usage_of(const struct roll *roll, size_t slot)
{
    return dial_read_rows(gauge_dial(roll->gauge->devices[slot], roll->usage), roll->view);
}

/* One that names its devices keeps sightings too, for an amendment may drop the names. */
static bool keeps_sightings(const struct roll *roll)
{
    return roll->usage && roll->usage->kind == METER_ROWS && roll->view->where;
}

static void look_for_sighting(const struct roll *roll, struct entry *entry, bool takes)
{
    if (entry->sighting != SEEN && keeps_sightings(roll) &&
        usage_of(roll, entry->slot).count > entry->sighting)
        entry->sighting = takes ? SEEN : PASSED;
}

static struct sum read_uptime(const struct roll *roll, const struct entry *entry, int64_t now)
{
    if (!roll->cover)
        return (struct sum){0};
    const struct rhythm *rhythm = &roll->cover->rhythm;
    if (gauge_has_purpose(roll->gauge))
        now = stint_clock(&roll->gauge->stints[entry->slot].stint, rhythm->patience, now);
    return uptime_read(entry->uptime, cover_of(roll, entry->slot), rhythm, roll->anchor, now);
}

static void read_dials(const struct roll *roll, const struct entry *entry, int64_t now,
                       struct sum *sums)
{
    const struct gauge_device *device = roll->gauge->devices[entry->slot];
    const struct dial *faults = gauge_dial(device, roll->faults);
    sums[QUALITY_COMPLETENESS] = (struct sum){faults->incomplete, device->messages};
    sums[QUALITY_CONFORMITY] = (struct sum){faults->nonconforming, device->messages};
    sums[QUALITY_AVAILABILITY] = read_uptime(roll, entry, now);
    sums[QUALITY_AGE] = device->age;
    sums[QUALITY_CURRENCY] = device->currency;
    for (size_t i = QUALITY_MEASURES; i < roll->width; i++)
        sums[i] =
            dial_read_rows(gauge_dial(device, roll->metrics[i - QUALITY_MEASURES]), roll->view);
}

static void take_from_dials(const struct roll *roll, struct entry *entry, int64_t now, bool takes)
{
    struct sum sums[CHARTER_SUMS_MAX];
    read_dials(roll, entry, now, sums);
    for (size_t i = 0; i < roll->width; i++) {
        if (takes)
            sum_add(&entry->window[i], sum_since(sums[i], entry->mark[i]));
        entry->mark[i] = sums[i];
    }
    look_for_sighting(roll, entry, takes);
}

static void add_to_card(const struct roll *roll, struct buffer *card, size_t slot,
                        const struct sum *sums)
{
    if (sums[QUALITY_COMPLETENESS].count > 0 || sums[QUALITY_AVAILABILITY].count > 0 ||
        names_devices(roll))
        card_add(card, slot, sums, roll->width);
}

static void close_window(const struct roll *roll, struct entry *entry, const struct roll_turn *turn)
{
    if (turn->card)
        add_to_card(roll, turn->card, entry->slot, entry->window);
    for (size_t i = 0; i < roll->width; i++) {
        if (turn->forgets)
            entry->total[i] = (struct sum){0};
        sum_add(&entry->total[i], entry->window[i]);
        entry->window[i] = (struct sum){0};
    }
}

/* Applies the stretches before `anchor`, and makes the turn if there is one. */
static void rewrite(struct roll *roll, int64_t anchor, const struct roll_turn *turn)
{
    struct buffer entries = {0};
    struct walk walk;
    buffer_reserve(&entries, roll->entries.length);
    for (walk_begin(&walk, roll); walk_next(&walk);) {
        struct entry *entry = &walk.entry;
        if (turn)
            take_from_dials(roll, entry, turn->now, turn->takes);
        if (turn && turn->closes)
            close_window(roll, entry, turn);
        if (anchor != roll->anchor)
            uptime_apply(&entry->uptime, cover_of(roll, entry->slot), roll->anchor, anchor);
        pack_entry(&entries, entry, roll->width);
    }
    replace_entries(roll, &entries);
}

static void rewrite_and_move_anchor(struct roll *roll, int64_t now, const struct roll_turn *turn)
{
    struct rhythm *rhythm = roll->cover ? &roll->cover->rhythm : NULL;
    /* What has been read as a gap must not be covered afterwards. */
    roll->gauge->time = MAX(roll->gauge->time, now);
    roll->gauge->read_at = MAX(roll->gauge->read_at, now);
    roll->gauge->is_saved = false;
    size_t passed = rhythm ? rhythm_passed(rhythm, now) : 0;
    int64_t anchor = passed ? MAX(rhythm->anchors[passed - 1].time, roll->anchor) : roll->anchor;
    rewrite(roll, anchor, turn);
    if (anchor == roll->anchor)
        return;
    rhythm_hold(rhythm, anchor);
    rhythm_release(rhythm, roll->anchor);
    roll->anchor = anchor;
}

void roll_turn(struct roll *roll, const struct roll_turn *turn)
{
    if (turn->card)
        card_begin_gauge(turn->card, roll->gauge->id);
    rewrite_and_move_anchor(roll, turn->now, turn);
}

void roll_weigh_anchor(struct roll *roll, int64_t now)
{
    rewrite_and_move_anchor(roll, now, NULL);
}

void roll_read(const struct roll *roll, int64_t now, bool takes, struct buffer *open,
               struct buffer *total)
{
    struct walk walk;
    card_begin_gauge(open, roll->gauge->id);
    card_begin_gauge(total, roll->gauge->id);
    for (walk_begin(&walk, roll); walk_next(&walk);) {
        if (takes)
            take_from_dials(roll, &walk.entry, now, true);
        close_window(roll, &walk.entry, &(struct roll_turn){.card = open});
        add_to_card(roll, total, walk.entry.slot, walk.entry.total);
    }
}

bool *roll_list_seen(const struct roll *roll, bool takes)
{
    if (!screens_devices(roll))
        return NULL;
    bool *is_seen = memory_new(roll->gauge->device_count, sizeof *is_seen);
    struct walk walk;
    for (walk_begin(&walk, roll); walk_next(&walk);) {
        if (takes)
            look_for_sighting(roll, &walk.entry, true);
        is_seen[walk.entry.slot] = walk.entry.sighting == SEEN;
    }
    return is_seen;
}

void roll_sum(const struct roll *roll, int64_t now, struct sum *sums)
{
    struct walk walk;
    memset(sums, 0, roll->width * sizeof *sums);
    for (walk_begin(&walk, roll); walk_next(&walk);) {
        take_from_dials(roll, &walk.entry, now, true);
        close_window(roll, &walk.entry, &(struct roll_turn){0});
        for (size_t i = 0; i < roll->width; i++)
            sum_add(&sums[i], walk.entry.total[i]);
    }
}

static struct sum usage_of_device(const struct roll *roll, struct slice name)
{
    const struct gauge *gauge = roll->gauge;
    const struct gauge_device *first = map_find(&gauge->by_name, name);
    if (!gauge_has_purpose(gauge))
        return usage_of(roll, first->slot);
    struct sum usage = {0};
    for (size_t slot = first ? first->slot : 0; slot > 0; slot = gauge->stints[slot].next)
        sum_add(&usage, usage_of(roll, slot));
    return usage;
}

struct sum roll_read_usage(const struct roll *roll)
{
    struct sum usage = {0};
    struct gauge *gauge = roll->gauge;
    if (!roll->usage)
        return usage;
    if (roll->usage->kind == METER_POOL)
        return usage_of(roll, 0);
    const struct view *view = roll->view;
    for (const void *named = map_first(&view->devices); named; named = map_next(named))
        sum_add(&usage, usage_of_device(roll, map_key(named)));
    for (size_t slot = 0; !view->names_devices && slot < gauge->device_count; slot++)
        sum_add(&usage, usage_of(roll, slot));
    return usage;
}

void roll_join(struct roll *roll, const struct charter *charter, struct subject subject)
{
    struct gauge *gauge = roll->gauge;
    roll->faults = gauge_join(gauge, &(struct meter_order){METER_FAULTS, charter, subject, NULL});
    if (subject.spec->every) {
        roll->cover = gauge_join(gauge, &(struct meter_order){METER_COVER, charter, subject, NULL});
        rhythm_hold(&roll->cover->rhythm, roll->anchor);
    }
    if (!roll->view)
        return;
    gauge_add_view(gauge, roll->view);
    bool is_by_device = roll->view->names_devices || screens_devices(roll);
    struct meter_order order = {is_by_device ? METER_ROWS : METER_POOL, charter, subject, NULL};
    roll->usage = gauge_join(gauge, &order);
    order.kind = METER_ROWS;
    for (size_t i = 0; i < charter->quality->metric_count; i++) {
        order.metric = &charter->quality->metrics[i];
        roll->metrics[i] = gauge_join(gauge, &order);
    }
}

static void leave_meter(struct roll *roll, struct meter **meter)
{
    if (*meter)
        gauge_leave(roll->gauge, *meter, roll->view);
    *meter = NULL;
}

void roll_leave(struct roll *roll)
{
    if (roll->cover) {
        rewrite(roll, NEVER, NULL);
        rhythm_release(&roll->cover->rhythm, roll->anchor);
    }
    if (roll->usage)
        gauge_remove_view(roll->gauge, roll->view);
    leave_meter(roll, &roll->faults);
    leave_meter(roll, &roll->cover);
    leave_meter(roll, &roll->usage);
    for (size_t i = 0; i < CHARTER_METRICS_MAX; i++)
        leave_meter(roll, &roll->metrics[i]);
}

static void inherit(struct entry *entry, const struct entry *old,
                    const struct roll_heritage *heritage, size_t width)
{
    entry->uptime = old->uptime;
    if (heritage->has_same_where && (old->sighting == SEEN || old->sighting == PASSED))
        entry->sighting = old->sighting;
    for (size_t i = 0; i < width; i++)
        if (heritage->places[i] >= 0)
            entry->total[i] = old->total[heritage->places[i]];
}

void roll_begin(struct roll *roll, const struct charter *charter, struct subject subject,
                const struct roll_heritage *heritage, int64_t now)
{
    roll->anchor = roll->gauge->time = MAX(roll->gauge->time, now);
    roll->gauge->read_at = MAX(roll->gauge->read_at, now);
    roll_join(roll, charter, subject);
    struct walk old;
    if (heritage)
        walk_begin(&old, heritage->roll);
    bool has_old = heritage && walk_next(&old);
    struct buffer entries = {0};
    struct entry entry;
    for (size_t slot = 0; slot < roll->gauge->device_count; slot++) {
        if (!shows(roll, slot))
            continue;
        clear_entry(&entry, slot, roll->width);
        if (keeps_sightings(roll))
            entry.sighting = usage_of(roll, slot).count;
        while (has_old && old.entry.slot < slot)
            has_old = walk_next(&old);
        if (has_old && old.entry.slot == slot)
            inherit(&entry, &old.entry, heritage, roll->width);
        if (entry.uptime.origin || names_devices(roll))
            entry.uptime = (struct uptime){now, MAX(entry.uptime.end, now), 0};
        take_from_dials(roll, &entry, now, false);
        pack_entry(&entries, &entry, roll->width);
    }
    replace_entries(roll, &entries);
}

void roll_wipe(struct roll *roll, const bool *is_wiped)
{
    struct buffer entries = {0};
    struct walk walk;
    for (walk_begin(&walk, roll); walk_next(&walk);) {
        struct entry *entry = &walk.entry;
        int64_t sighting = entry->sighting; /* which goes with usage */
        if (is_wiped[entry->slot])
            clear_entry(entry, entry->slot, roll->width);
        entry->sighting = sighting;
        pack_entry(&entries, entry, roll->width);
    }
    replace_entries(roll, &entries);
}

void roll_pack(struct buffer *out, const struct roll *roll)
{
    integer_pack(out, roll->anchor);
    buffer_append_varint(out, roll->known_slots);
    buffer_append_sized(out, buffer_slice(&roll->entries));
}

void roll_unpack(struct reader *reader, struct roll *roll)
{
    roll->anchor = integer_unpack(reader);
    roll->known_slots = reader_varint(reader);
    buffer_append_slice(&roll->entries, reader_sized(reader));
}
