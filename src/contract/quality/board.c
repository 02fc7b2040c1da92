#include "contract/quality/board.h"

#include "base/clock.h"
#include "base/memory.h"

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
    if (assay)
        assay_follow(assay, charter);
    else
        assay_open(assay = map_add(&board->assays, MAP_KEY(id), sizeof *assay), &board->ground,
                   charter);
    board->due = MIN(board->due, assay_due(assay));
    board->diary_count = 0;
    return assay;
}

static void follow_shelf(struct board *board, const struct shelf *shelf, int64_t now)
{
    struct charter charter;
    for (size_t i = 0; i < shelf->count; i++) {
        const struct document *document = shelf->documents[i];
        struct assay *assay = board_find(board, document->id);
        if (!assay || assay->followed != document) {
            if (!charter_of(document, now, &charter))
                continue;
            assay = board_put(board, document->id, &charter);
            document_release(assay->followed);
            assay->followed = document_retain(document);
        }
        assay->is_wanted = true;
    }
}

/* A stream's gauge outlasts its contracts, for their stored windows know devices by its slots. */
static void drop_gauges(struct board *board, const struct snapshot *snapshot)
{
    for (struct gauge *gauge = map_first(&board->ground.gauges), *next; gauge; gauge = next) {
        next = map_next(gauge);
        if (gauge->users > 0 || snapshot_find_id(snapshot, &stream_kind, gauge->stream))
            continue;
        ARRAY_PUSH(board->dropped, board->dropped_count, board->dropped_capacity,
                   ((struct dropped){gauge->stream, true}));
        gauge_close(gauge);
        map_remove(&board->ground.gauges, gauge);
    }
}

void board_follow(struct board *board, const struct snapshot *snapshot, int64_t now)
{
    follow_shelf(board, snapshot_shelf(snapshot, &contract_kind), now);
    follow_shelf(board, snapshot_shelf(snapshot, &stream_kind), now);
    for (struct assay *assay = map_first(&board->assays), *next; assay; assay = next) {
        next = map_next(assay);
        if (assay->is_wanted) {
            assay->is_wanted = false;
            continue;
        }
        ARRAY_PUSH(board->dropped, board->dropped_count, board->dropped_capacity,
                   ((struct dropped){assay->charter.document->id, false}));
        assay_close(assay);
        map_remove(&board->assays, assay);
        board->diary_count = 0;
    }
    drop_gauges(board, snapshot);
}

static void weigh_anchors(struct board *board, const struct meter *cover, int64_t now)
{
    for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay)) {
        for (size_t i = 0; assay->rolls && i < assay->charter.stream_count; i++) {
            if (assay->rolls[i].cover == cover) {
                roll_weigh_anchor(&assay->rolls[i], now);
                assay->is_saved = false;
            }
        }
    }
}

void board_advance(struct board *board, int64_t now)
{
    if (now < board->due)
        return;
    if (board->diary_count == 0)
        for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay))
            ARRAY_PUSH(board->diary, board->diary_count, board->diary_capacity,
                       ((struct appointment){assay_due(assay), assay}));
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
    struct gauge *gauge = map_find(&board->ground.gauges, MAP_KEY(observation->stream->id));
    if (gauge && map_first(&gauge->meters))
        gauge_take(gauge, intake);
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
