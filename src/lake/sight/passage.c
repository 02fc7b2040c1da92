#include "lake/sight/passage.h"

#include "base/memory.h"
#include "base/reader.h"
#include "lake/order.h"
#include "lake/sight/sight.h"

#define PIECE_ROWS 2048

/* One device's rows, among sorted ones. */
struct run {
    char name[VIEW_PSEUDONYM_SIZE];
    size_t first, end;
};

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
        .is_sorted = plan->is_sorted,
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
}

void passage_close(struct passage *passage)
{
    lens_close(&passage->lens);
    sweep_free(&passage->sweep);
    free(passage->columns);
    buffer_free(&passage->where);
    free(passage->admitted);
    batch_free(&passage->piece);
    *passage = (struct passage){0};
}

static int compare_runs(const void *a, const void *b)
{
    return memcmp(((const struct run *)a)->name, ((const struct run *)b)->name,
                  VIEW_PSEUDONYM_SIZE);
}

/* Files are sorted by real names, whose order would help to guess them. */
static void take_by_pseudonym(struct passage *passage, const struct ordered_rows *rows)
{
    struct run *runs = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (struct run run = {0}; run.end < rows->count; run.first = run.end) {
        run.end = order_end_of_device(rows, run.first);
        memcpy(run.name, lens_name_device(&passage->lens, order_device(rows, run.first)).data,
               sizeof run.name);
        ARRAY_PUSH(runs, count, capacity, run);
    }
    if (count > 1)
        qsort(runs, count, sizeof *runs, compare_runs);
    uint32_t *next = passage->admitted;
    for (size_t i = 0; i < count; i++)
        for (size_t index = runs[i].first; index < runs[i].end; index++)
            *next++ = rows->places[index].row;
    free(runs);
}

static void sort_admitted(struct passage *passage)
{
    const struct batch *slice = &passage->sweep.rows;
    struct ordered_rows rows = order_as_given(&slice, 1);
    for (rows.count = 0; rows.count < passage->count; rows.count++)
        rows.places[rows.count].row = passage->admitted[rows.count];
    order_sort(&rows,
               passage->sweep.source->schema->holds_readings && passage->columns[READING_POSITION]);
    if (passage->lens.view->key)
        take_by_pseudonym(passage, &rows);
    else
        for (size_t i = 0; i < rows.count; i++)
            passage->admitted[i] = rows.places[i].row;
    order_free(&rows);
}

int passage_next_slice(struct passage *passage, struct error *err)
{
    passage->count = passage->next = 0;
    int found = sweep_next(&passage->sweep, err);
    if (found <= 0)
        return found;
    const struct batch *slice = &passage->sweep.rows;
    passage->admitted = memory_resize(passage->admitted, slice->rows, sizeof *passage->admitted);
    for (uint32_t row = 0; row < slice->rows; row++)
        if (lens_admits(&passage->lens, slice, row))
            passage->admitted[passage->count++] = row;
    if (passage->is_sorted)
        sort_admitted(passage);
    return 1;
}

bool passage_next_piece(struct passage *passage)
{
    size_t count = MIN(passage->count - passage->next, PIECE_ROWS);
    if (count == 0)
        return false;
    batch_clear(&passage->piece);
    lens_project_rows(&passage->lens, &passage->sweep.rows, passage->admitted + passage->next,
                      count, &passage->piece);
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

void passage_find_devices(struct passage *passage, const struct map *shown, struct buffer *out)
{
    struct map seen = {0};
    for (size_t i = 0; i < passage->count; i++) {
        struct slice name = batch_text(&passage->sweep.rows, READING_DEVICE, passage->admitted[i]);
        if (map_find(shown, lens_name_device(&passage->lens, name)) && !map_find(&seen, name)) {
            map_add(&seen, name, 0);
            buffer_append_sized(out, name);
        }
    }
    map_clear(&seen);
}
