#include "lake/sight/passage.h"

#include "base/memory.h"
#include "base/reader.h"
#include "lake/order.h"
#include "lake/sight/shuffle.h"
#include "lake/sight/sight.h"

#define PIECE_ROWS 2048

static void write_device(struct buffer *where, struct slice device)
{
    if (where->length == 0)
        buffer_printf(where, "c%d IN (", READING_DEVICE);
    else
        where->data[where->length - 1] = ',';
    lake_write_text(where, device);
    buffer_append_byte(where, ')');
}

/* This only saves reading rows: the lens still judges each. */
static void write_devices(const struct passage_plan *plan, struct buffer *where)
{
    for (struct reader devices = {.rest = plan->devices}; reader_has_more(&devices);)
        write_device(where, reader_sized(&devices));
    if (where->length > 0 || map_count(&plan->view->devices) > SIGHT_DEVICES_MAX)
        return;
    for (const void *device = map_first(&plan->view->devices); device; device = map_next(device))
        write_device(where, map_key(device));
}

void passage_open(struct passage *passage, const struct passage_plan *plan)
{
    *passage = (struct passage){
        .columns = memory_new(plan->source->schema->count, sizeof *passage->columns),
        .order = plan->order,
        .wanted = plan->wanted,
    };
    lens_open(&passage->lens, plan->view, plan->source->schema);
    lens_need_columns(&passage->lens, plan->wanted, passage->columns);
    write_devices(plan, &passage->where);
    passage->columns[READING_DEVICE] |= passage->where.length > 0;
    passage->sweep = (struct sweep){.reader = plan->reader,
                                    .source = plan->source,
                                    .wanted_columns = passage->columns,
                                    .where = buffer_text(&passage->where),
                                    .from = plan->from,
                                    .until = plan->until,
                                    .weight = plan->weight};
    passage->stroll = (struct stroll){.wanted = &passage->sweep,
                                      .keeps_files_whole = plan->order == PASSAGE_DISGUISED};
}

void passage_close(struct passage *passage)
{
    lens_close(&passage->lens);
    stroll_free(&passage->stroll);
    sweep_free(&passage->sweep);
    free(passage->columns);
    buffer_free(&passage->where);
    free(passage->admitted);
    batch_free(&passage->piece);
    *passage = (struct passage){0};
}

static void sort_by_pseudonym(struct passage *passage)
{
    const uint32_t *rows = passage->admitted;
    struct lens_run *runs = NULL; /* of that list */
    size_t count = 0;
    size_t capacity = 0;
    for (uint32_t first = 0, end = 0; first < passage->count; first = end) {
        while (++end < passage->count &&
               stroll_compare_devices(passage->slice, rows[end - 1], rows[end]) == 0)
            continue;
        struct slice device = batch_text(passage->slice, READING_DEVICE, rows[first]);
        ARRAY_PUSH(runs, count, capacity, ((struct lens_run){device, first, .count = end - first}));
    }
    shuffle_by_pseudonym(&passage->lens, runs, count);
    uint32_t *next = passage->admitted = memory_resize(NULL, passage->count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        next = mempcpy(next, rows + runs[i].first, runs[i].count * sizeof *rows);
    free((uint32_t *)rows);
    free(runs);
}

static void sort_by_device(struct passage *passage)
{
    struct ordered_rows rows = order_as_given(&passage->slice, 1);
    for (rows.count = 0; rows.count < passage->count; rows.count++)
        rows.places[rows.count].row = passage->admitted[rows.count];
    order_sort(&rows, passage->order == PASSAGE_SORTED);
    for (size_t i = 0; i < rows.count; i++)
        passage->admitted[i] = rows.places[i].row;
    order_free(&rows);
}

static void admit(struct passage *passage, int64_t from, int64_t until)
{
    const struct batch *slice = passage->slice;
    uint32_t *admitted = passage->admitted =
        memory_resize(passage->admitted, slice->rows, sizeof *admitted);
    size_t count = lens_admit_rows(&passage->lens, slice, slice->rows, admitted);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t time = batch_cell(slice, READING_TS, admitted[i]).integer;
        admitted[kept] = admitted[i];
        kept += time >= from && time < until;
    }
    passage->count = kept;
}

int passage_next_slice(struct passage *passage, struct error *err)
{
    struct sweep *sweep = &passage->sweep;
    int64_t from = sweep->from;
    bool is_swept = passage->order >= PASSAGE_BY_TIME;
    passage->count = passage->next = 0;
    int found = is_swept ? sweep_next(sweep, err) : stroll_next(&passage->stroll, err);
    if (found <= 0)
        return found;
    passage->slice = is_swept ? &sweep->rows : &passage->stroll.rows;
    admit(passage, from, sweep->until);
    bool is_disguised = passage->order == PASSAGE_DISGUISED;
    if (passage->order == PASSAGE_SORTED || (is_disguised && passage->stroll.is_in_tail))
        sort_by_device(passage);
    if (is_disguised || (passage->order == PASSAGE_SORTED && passage->lens.view->key))
        sort_by_pseudonym(passage);
    return 1;
}

bool passage_next_piece(struct passage *passage)
{
    size_t count = MIN(passage->count - passage->next, PIECE_ROWS);
    if (count == 0)
        return false;
    batch_clear(&passage->piece);
    lens_project_rows(&passage->lens, passage->slice, passage->admitted + passage->next, count,
                      passage->wanted, &passage->piece);
    passage->next += count;
    return true;
}

int passage_next(struct passage *passage, struct error *err)
{
    int found = 1;
    while (found > 0 && !passage_next_piece(passage))
        found = passage_next_slice(passage, err);
    return found;
}
