#include "contract/quality/dial.h"

#include "base/clock.h"
#include "base/memory.h"

static size_t count_up_to(const struct edges *edges, int64_t time)
{
    size_t low = 0;
    for (size_t high = edges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (edges->each[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_edge(struct edges *edges, int64_t time)
{
    size_t at = count_up_to(edges, time);
    ARRAY_PUSH(edges->each, edges->count, edges->capacity, time);
    memmove(edges->each + at + 1, edges->each + at, (edges->count - 1 - at) * sizeof time);
    edges->each[at] = time;
}

static void remove_edge(struct edges *edges, int64_t time)
{
    size_t after = count_up_to(edges, time);
    memmove(edges->each + after - 1, edges->each + after, (edges->count-- - after) * sizeof time);
}

void eras_add(struct eras *eras, const struct view *view)
{
    add_edge(&eras->froms, view->from);
    add_edge(&eras->untils, view->until);
}

void eras_remove(struct eras *eras, const struct view *view)
{
    remove_edge(&eras->froms, view->from);
    remove_edge(&eras->untils, view->until);
}

void eras_free(struct eras *eras)
{
    free(eras->froms.each);
    free(eras->untils.each);
}

static int64_t last_up_to(const struct edges *edges, int64_t time)
{
    size_t count = count_up_to(edges, time);
    return count > 0 ? edges->each[count - 1] : INT64_MIN;
}

static int64_t edge_before(const struct eras *eras, int64_t time)
{
    int64_t from = last_up_to(&eras->froms, time);
    int64_t until = last_up_to(&eras->untils, time);
    return MAX(from, until);
}

int64_t eras_find(const struct eras *eras, int64_t time)
{
    bool is_common = time >= eras->froms.each[eras->froms.count - 1] && time < eras->untils.each[0];
    return is_common ? ERA_COMMON : edge_before(eras, time);
}

void dial_free(struct dial *dial)
{
    if (dial->meter->kind == METER_COVER)
        free(dial->cover.stretches);
    else if (dial->meter->kind >= METER_ROWS)
        free(dial->strays);
}

void dial_clear(struct dial *dial)
{
    struct meter *meter = dial->meter;
    size_t users = dial->users;
    dial_free(dial);
    memset(dial, 0, sizeof *dial);
    dial->meter = meter;
    dial->users = users;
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
