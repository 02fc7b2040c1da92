#include "contract/quality/purge.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/card.h"

/* The stream's own gauge has no stints, so there all of the device's figures go. */
struct suspect {
    bool has_stint;
    struct stint stint;
    struct grant_list readings;
};

bool purge_hits(const struct purge *purge, uint64_t gauge, size_t slot, int64_t from, int64_t until)
{
    uint64_t key[] = {gauge, slot};
    const struct suspect *suspect = map_find(&purge->suspects, MAP_KEY(key));
    return suspect &&
           (!suspect->has_stint || stint_touches(&suspect->stint, suspect->readings, from, until));
}

bool purge_has_past(const struct purge *purge)
{
    for (const struct suspect *each = map_first(&purge->suspects); each; each = map_next(each))
        if (!each->has_stint)
            return true;
    return false;
}

static bool find_suspect(struct purge *purge, const struct gauge *gauge, size_t slot)
{
    struct grant_list readings = grants_find(purge->readings, gauge_slot_name(gauge, slot));
    if (readings.count == 0)
        return false;
    uint64_t key[] = {gauge->id, slot};
    struct suspect *suspect = map_add(&purge->suspects, MAP_KEY(key), sizeof *suspect);
    *suspect = (struct suspect){gauge_has_purpose(gauge), .readings = readings};
    if (suspect->has_stint)
        suspect->stint = gauge->stints[slot].stint;
    return purge_hits(purge, gauge->id, slot, 0, NEVER);
}

static void wipe_rolls(struct board *board, const struct gauge *gauge, const bool *is_wiped)
{
    for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay)) {
        for (size_t i = 0; assay->rolls && i < assay->charter.stream_count; i++) {
            if (assay->rolls[i].gauge == gauge) {
                roll_wipe(&assay->rolls[i], is_wiped);
                assay->is_saved = false;
            }
        }
    }
}

static void purge_gauge(struct purge *purge, struct board *board, struct gauge *gauge)
{
    bool *is_wiped = memory_new(gauge->device_count, sizeof *is_wiped);
    bool has_wiped = false;
    for (size_t slot = GAUGE_SLOT_OF_OTHERS + 1; slot < gauge->device_count; slot++) {
        if (!find_suspect(purge, gauge, slot))
            continue;
        purge->figures += gauge->devices[slot]->messages > 0;
        has_wiped |= is_wiped[slot] = !purge->is_rehearsal;
        if (is_wiped[slot])
            gauge_wipe(gauge, slot);
    }
    /* Those that found no room are never shown, and may be anyone's. */
    if (gauge_has_purpose(gauge) && !purge->is_rehearsal)
        gauge_wipe(gauge, GAUGE_SLOT_OF_OTHERS);
    if (has_wiped)
        wipe_rolls(board, gauge, is_wiped);
    free(is_wiped);
}

void purge_board(struct purge *purge, struct board *board)
{
    for (struct gauge *gauge = map_find(&board->ground.gauges, MAP_KEY(purge->stream->id)); gauge;
         gauge = gauge->next)
        purge_gauge(purge, board, gauge);
}

void purge_free(struct purge *purge)
{
    map_clear(&purge->suspects);
}

size_t purge_card(const struct purge *purge, struct slice card, int64_t from, int64_t until,
                  struct buffer *out)
{
    struct card_reader reader;
    card_open(&reader, card);
    buffer_append(out, card.data, card.length - reader.reader.rest.length);
    size_t gone = 0;
    for (uint64_t begun = 0; card_next(&reader);) {
        if (purge_hits(purge, reader.gauge, reader.slot, from, until)) {
            gone++;
            continue;
        }
        if (reader.gauge != begun)
            card_begin_gauge(out, begun = reader.gauge);
        card_add(out, reader.slot, reader.sums, reader.width);
    }
    return gone;
}
