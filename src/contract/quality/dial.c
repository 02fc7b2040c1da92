#include "contract/quality/dial.h"

#include "base/clock.h"
#include "base/memory.h"

void eras_add(struct eras *eras, const struct view *view)
{
    bool is_first = eras->count == 0;
    eras->common_from = is_first ? view->from : MAX(eras->common_from, view->from);
    eras->common_until = is_first ? view->until : MIN(eras->common_until, view->until);
    ARRAY_PUSH(eras->edges, eras->count, eras->capacity, view->from);
    ARRAY_PUSH(eras->edges, eras->count, eras->capacity, view->until);
}

static int compare_edges(const void *first, const void *second)
{
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

void eras_sort(struct eras *eras)
{
    if (eras->count > 0)
        qsort(eras->edges, eras->count, sizeof *eras->edges, compare_edges);
}

static int64_t edge_before(const struct eras *eras, int64_t time)
{
    size_t low = 0;
    for (size_t high = eras->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (eras->edges[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? eras->edges[low - 1] : INT64_MIN;
}

int64_t eras_find(const struct eras *eras, int64_t time)
{
    bool is_common = time >= eras->common_from && time < eras->common_until;
    return is_common ? ERA_COMMON : edge_before(eras, time);
}

void dial_free(struct dial *dial)
{
    if (dial->meter->kind == METER_COVER)
        free(dial->cover.stretches);
    else if (dial->meter->kind >= METER_ROWS)
        free(dial->strays);
}

/* An edge that has gone with its view no longer parts anything. */
static void merge_strays(struct dial *dial, const struct eras *eras)
{
    size_t kept = 0;
    for (size_t i = 0; i < dial->stray_count; i++) {
        struct stray stray = {edge_before(eras, dial->strays[i].era), dial->strays[i].sum};
        if (kept > 0 && dial->strays[kept - 1].era == stray.era)
            sum_add(&dial->strays[kept - 1].sum, stray.sum);
        else
            dial->strays[kept++] = stray;
    }
    dial->stray_count = kept;
}

void dial_note_stray(struct dial *dial, const struct eras *eras, int64_t era, wide value)
{
    size_t at = dial->stray_count;
    while (at > 0 && dial->strays[at - 1].era > era)
        at--;
    if (at > 0 && dial->strays[at - 1].era == era) {
        sum_note(&dial->strays[at - 1].sum, value);
        return;
    }
    dial->strays = memory_resize(dial->strays, dial->stray_count + 1, sizeof *dial->strays);
    struct stray *place = &dial->strays[at];
    memmove(place + 1, place, (dial->stray_count++ - at) * sizeof *place);
    *place = (struct stray){era, {value, 1}};
    merge_strays(dial, eras);
}

struct sum dial_read_rows(const struct dial *dial, const struct view *view)
{
    struct sum sum = dial->common;
    for (size_t i = 0; i < dial->stray_count; i++)
        if (dial->strays[i].era >= view->from && dial->strays[i].era < view->until)
            sum_add(&sum, dial->strays[i].sum);
    return sum;
}

bool dial_is_zero(const struct dial *dial)
{
    if (dial->meter->kind == METER_FAULTS)
        return dial->incomplete == 0 && dial->nonconforming == 0;
    if (dial->meter->kind == METER_COVER)
        return dial->cover.newest == 0;
    return dial->common.count == 0 && dial->stray_count == 0;
}

void dial_pack(struct buffer *out, const struct dial *dial)
{
    if (dial->meter->kind == METER_FAULTS) {
        integer_pack(out, dial->incomplete);
        integer_pack(out, dial->nonconforming);
    } else if (dial->meter->kind == METER_COVER) {
        cover_pack(out, &dial->cover);
    } else {
        sums_pack(out, &dial->common, 1);
        buffer_append_varint(out, dial->stray_count);
        for (size_t i = 0; i < dial->stray_count; i++) {
            integer_pack(out, dial->strays[i].era);
            sums_pack(out, &dial->strays[i].sum, 1);
        }
    }
}

void dial_unpack(struct reader *reader, struct dial *dial)
{
    if (dial->meter->kind == METER_FAULTS) {
        dial->incomplete = integer_unpack(reader);
        dial->nonconforming = integer_unpack(reader);
    } else if (dial->meter->kind == METER_COVER) {
        cover_unpack(reader, &dial->cover);
    } else {
        sums_unpack(reader, &dial->common, 1);
        uint64_t count = reader_varint(reader);
        dial->stray_count = MIN(count, reader->rest.length);
        dial->strays = memory_resize(dial->strays, dial->stray_count + 1, sizeof *dial->strays);
        for (size_t i = 0; i < dial->stray_count; i++) {
            dial->strays[i].era = integer_unpack(reader);
            sums_unpack(reader, &dial->strays[i].sum, 1);
        }
    }
}
