#include "contract/quality/board.h"

#include "access/consent.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/room.h"

/* A device can have a stretch for each anchor, so contracts move on together when there are more.
 */
#define PASSED_ANCHORS_MAX 64

void board_free(struct board *board)
{
    for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay))
        assay_close(assay);
    map_clear(&board->assays);
    for (struct gauge *gauge = map_first(&board->ground.gauges); gauge; gauge = map_next(gauge))
        gauge_close(gauge);
    map_clear(&board->ground.gauges);
    closed_windows_free(board->ground.closed);
    free(board->diary);
    free(board->dropped);
}

struct assay *board_find(const struct board *board, uint64_t id)
{
    return map_find(&board->assays, MAP_KEY(id));
}

struct assay *board_put(struct board *board, uint64_t id, const struct charter *charter)
{
    struct assay *assay = board_find(board, id);
    if (assay) {
        assay_follow(assay, charter);
    } else {
        assay = map_add(&board->assays, MAP_KEY(id), sizeof *assay);
        assay_open(assay, &board->ground, charter);
        assay->appointment = board->diary_count;
        ARRAY_PUSH(board->diary, board->diary_count, board->diary_capacity,
                   ((struct appointment){.assay = assay}));
    }
    /* The next advance asks it again, for it may yet be unpacked. */
    board->diary[assay->appointment].due = INT64_MIN;
    board->due = MIN(board->due, assay_due(assay));
    return assay;
}

static void drop_assay(struct board *board, uint64_t id)
{
    struct assay *assay = board_find(board, id);
    if (!assay)
        return;
    struct appointment last = board->diary[--board->diary_count];
    last.assay->appointment = assay->appointment;
    board->diary[assay->appointment] = last;
    ARRAY_PUSH(board->dropped, board->dropped_count, board->dropped_capacity,
               ((struct dropped){id, false}));
    assay_close(assay);
    map_remove(&board->assays, assay);
}

/* Gives a contract's charter its rider, and does as board_put. */
static void put_with_rider(struct board *board, const struct snapshot *snapshot,
                           struct charter charter)
{
    const struct document *document = charter.document;
    const struct assay *assay = board_find(board, document->id);
    if (charter.streams)
        charter.rider =
            rider_make(snapshot, document->spec, assay ? assay_latest(assay)->rider : NULL);
    board_put(board, document->id, &charter);
    rider_release(charter.rider);
}

/* Either may be NULL. */
static void follow_document(struct board *board, const struct snapshot *snapshot,
                            const struct document *old, const struct document *current, int64_t now)
{
    struct charter charter;
    room_claim(&board->ground, old, false);
    room_claim(&board->ground, current, true);
    if (old && (!current || current->id != old->id))
        drop_assay(board, old->id);
    if (current && charter_of(current, now, &charter))
        put_with_rider(board, snapshot, charter);
    else if (current)
        drop_assay(board, current->id);
}

/* Both are in the order of their names. What has not changed is passed by its address alone. */
static void follow_shelf(struct board *board, const struct snapshot *snapshot,
                         const struct shelf *before, const struct shelf *after, int64_t now)
{
    for (size_t i = 0, j = 0; i < before->count || j < after->count;) {
        const struct document *old = i < before->count ? before->documents[i] : NULL;
        const struct document *current = j < after->count ? after->documents[j] : NULL;
        int order = old == current ? 0
                    : !old         ? 1
                    : !current     ? -1
                                   : strcmp(old->name, current->name);
        if (old != current)
            follow_document(board, snapshot, order <= 0 ? old : NULL, order >= 0 ? current : NULL,
                            now);
        i += order <= 0;
        j += order >= 0;
    }
}

static bool is_used(const struct gauge *chain)
{
    while (chain && chain->users == 0)
        chain = chain->next;
    return chain != NULL;
}

/* A stream's gauges outlast its contracts, for their stored windows know devices by the slots. */
static void drop_gauges(struct board *board, const struct snapshot *snapshot)
{
    size_t first = board->dropped_count;
    for (struct gauge *own = map_first(&board->ground.gauges); own; own = map_next(own)) {
        if (gauge_has_purpose(own) || is_used(own) ||
            snapshot_find_id(snapshot, &stream_kind, own->id))
            continue;
        for (const struct gauge *gauge = own; gauge; gauge = gauge->next)
            ARRAY_PUSH(board->dropped, board->dropped_count, board->dropped_capacity,
                       ((struct dropped){gauge->id, true}));
    }
    for (size_t i = first; i < board->dropped_count; i++) {
        struct gauge *gauge = map_find(&board->ground.gauges, MAP_KEY(board->dropped[i].id));
        gauge_close(gauge);
        map_remove(&board->ground.gauges, gauge);
    }
}

static void seal_gauges(struct board *board, const struct snapshot *snapshot)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        struct gauge *own = map_find(&board->ground.gauges, MAP_KEY(streams->documents[i]->id));
        if (own)
            own->is_sealed = stream_is_personal(streams->documents[i]);
    }
}

/* A stream or a purpose has changed, though the contracts may not have. */
static void follow_riders(struct board *board, const struct snapshot *snapshot, int64_t now)
{
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < contracts->count; i++) {
        const struct assay *assay = board_find(board, contracts->documents[i]->id);
        struct charter charter;
        if (assay && assay_is_personal(assay) && charter_of(contracts->documents[i], now, &charter))
            put_with_rider(board, snapshot, charter);
    }
}

static void grant_gauges(struct board *board, const struct charter *charter,
                         const struct snapshot *snapshot)
{
    for (size_t i = 0; charter->rider && i < charter->stream_count; i++) {
        struct gauge *gauge = assay_ground_gauge_for(&board->ground, charter_subject(charter, i));
        if (!gauge_has_purpose(gauge) || gauge->grants_serial == board->grants_serial)
            continue;
        uint64_t version = snapshot_shelf(snapshot, &subject_kind)->version;
        struct grants *grants = rider_find_grants(snapshot, charter->document, charter->rider, i);
        struct grants *tenancies =
            gauge->tenancies && gauge->subjects_version == version
                ? NULL
                : rider_find_tenancies(snapshot, &charter->rider->clauses[i]);
        gauge_grant(gauge, grants, tenancies, board->followed_at);
        gauge->grants_serial = board->grants_serial;
        gauge->subjects_version = version;
        grants_release(tenancies);
        grants_release(grants);
    }
}

void board_grant(struct board *board, const struct assay *assay, const struct snapshot *snapshot)
{
    grant_gauges(board, assay_latest(assay), snapshot);
    grant_gauges(board, &assay->charter, snapshot);
}

void board_follow(struct board *board, const struct snapshot *before, const struct snapshot *after,
                  int64_t now)
{
    const struct kind *const kinds[] = {&contract_kind, &stream_kind};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        follow_shelf(board, after, before ? snapshot_shelf(before, kinds[i]) : &(struct shelf){0},
                     snapshot_shelf(after, kinds[i]), now);
    bool may_reshape = snapshot_differs(before, after, &stream_kind) ||
                       snapshot_differs(before, after, &purpose_kind);
    if (may_reshape) {
        seal_gauges(board, after);
        follow_riders(board, after, now);
    }
    board->followed_at = now;
    board->grants_serial += may_reshape || snapshot_differs(before, after, &contract_kind) ||
                            snapshot_differs(before, after, &subject_kind) ||
                            snapshot_differs(before, after, &consent_kind);
    for (const struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay))
        if (assay_due(assay) != NEVER)
            board_grant(board, assay, after);
    drop_gauges(board, after);
    board->rows = room_rows(&board->ground);
}

static void weigh_anchors(struct board *board, const struct meter *cover, int64_t now)
{
    int64_t first = rhythm_first_to_weigh(&cover->rhythm, now);
    for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay)) {
        for (size_t i = 0; assay->rolls && i < assay->charter.stream_count; i++) {
            struct roll *roll = &assay->rolls[i];
            if (roll->cover == cover && roll->anchor >= first &&
                roll->anchor <= now - cover->rhythm.patience) {
                roll_weigh_anchor(roll, now);
                assay->is_saved = false;
            }
        }
    }
}

void board_advance(struct board *board, int64_t now)
{
    if (now < board->due)
        return;
    int64_t due = NEVER;
    for (size_t i = 0; i < board->diary_count; i++) {
        struct appointment *appointment = &board->diary[i];
        if (appointment->due <= now) {
            assay_advance(appointment->assay, now);
            appointment->due = assay_due(appointment->assay);
        }
        due = MIN(due, appointment->due);
    }
    board->due = due;
    for (struct gauge *gauge = map_first(&board->ground.gauges); gauge; gauge = map_next(gauge))
        for (struct meter *meter = map_first(&gauge->meters); meter; meter = map_next(meter))
            if (rhythm_passed(&meter->rhythm, now) > PASSED_ANCHORS_MAX)
                weigh_anchors(board, meter, now);
}

/* Moves *row past what arrived before `limit`, and returns the arrival that stopped it, or NEVER.
 */
static int64_t skip_until(const struct batch *batch, size_t *row, int64_t limit)
{
    for (; *row < batch->rows; ++*row) {
        int64_t arrival = batch_cell(batch, READING_RECEIVED, *row).integer;
        if (arrival >= limit)
            return arrival;
    }
    return NEVER;
}

/* Returns the next arrival. */
static int64_t take_until_due(struct board *board, struct gauge_intake *intake)
{
    const struct observation *observation = intake->observation;
    int64_t reading = skip_until(observation->readings, &intake->until.reading, board->due);
    int64_t reject = skip_until(&observation->defects->rejects, &intake->until.reject, board->due);
    for (struct gauge *gauge = map_find(&board->ground.gauges, MAP_KEY(observation->stream->id));
         gauge; gauge = gauge->next) {
        if (!map_first(&gauge->meters) || gauge->is_sealed)
            continue;
        size_t rows = room_rows_of(gauge);
        intake->slots = room_slots(gauge, board->rows);
        gauge_take(gauge, intake);
        board->rows += room_rows_of(gauge) - rows;
    }
    return MIN(reading, reject);
}

void board_observe(struct board *board, const struct observation *streams, size_t count,
                   struct gauge_intake model)
{
    if (!map_first(&board->assays))
        return;
    struct gauge_place *places = memory_new(count, sizeof *places);
    for (;;) {
        int64_t next = NEVER;
        for (size_t i = 0; i < count; i++) {
            model.observation = &streams[i];
            model.from = model.until = places[i];
            int64_t arrival = take_until_due(board, &model);
            next = MIN(next, arrival);
            places[i] = model.until;
        }
        if (next == NEVER)
            break;
        board_advance(board, next);
    }
    free(places);
}
