/* Devices are few beside rows, and each mostly reports in order. So rows are dealt out to their
 * devices in one pass, and only a device that was out of order is sorted. */
#include "lake/order.h"

#include "base/map.h"
#include "base/memory.h"

struct device {
    size_t count;
    size_t next; /* where its next row goes */
    struct row_place last;
    bool disordered;
};

struct sorting {
    const struct batch *const *batches;
    bool are_readings;
};

struct ordered_rows order_as_given(const struct batch *const *batches, size_t batch_count)
{
    struct ordered_rows rows = {.batches = memory_new(batch_count, sizeof(struct batch *)),
                                .batch_count = batch_count};
    size_t total = 0;
    for (size_t i = 0; i < batch_count; i++)
        total += (rows.batches[i] = batches[i])->rows;
    rows.places = memory_resize(NULL, total, sizeof *rows.places);
    for (uint32_t batch = 0; batch < batch_count; batch++)
        for (uint32_t row = 0; row < batches[batch]->rows; row++)
            rows.places[rows.count++] = (struct row_place){batch, row};
    return rows;
}

struct ordered_rows order_of_chunks(struct lake_chunk *const *chunks, size_t count)
{
    const struct batch **batches = memory_new(count, sizeof(struct batch *));
    for (size_t i = 0; i < count; i++)
        batches[i] = &chunks[i]->batch;
    struct ordered_rows rows = order_as_given(batches, count);
    free(batches);
    return rows;
}

void order_free(struct ordered_rows *rows)
{
    free(rows->batches);
    free(rows->places);
    *rows = (struct ordered_rows){0};
}

void order_keep_from(struct ordered_rows *rows, int64_t from)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (order_integer(rows, READING_TS, i) >= from)
            rows->places[kept++] = rows->places[i];
    rows->count = kept;
}

static inline int compare_column(const struct sorting *sorting, size_t column,
                                 const struct row_place *a, const struct row_place *b)
{
    return COMPARE(batch_cell(sorting->batches[a->batch], column, a->row).integer,
                   batch_cell(sorting->batches[b->batch], column, b->row).integer);
}

static inline int compare_places(const void *first, const void *second, void *context)
{
    const struct sorting *sorting = context;
    const struct row_place *a = first;
    const struct row_place *b = second;
    int order = compare_column(sorting, READING_TS, a, b);
    if (order == 0 && sorting->are_readings)
        order = compare_column(sorting, READING_POSITION, a, b);
    if (order != 0)
        return order;
    return a->batch != b->batch ? COMPARE(a->batch, b->batch) : COMPARE(a->row, b->row);
}

static struct device *count_row(struct map *devices, struct device *previous,
                                struct sorting *sorting, struct row_place place)
{
    struct slice name = batch_text(sorting->batches[place.batch], READING_DEVICE, place.row);
    struct device *device =
        previous && slice_equal(map_key(previous), name) ? previous : map_find(devices, name);
    if (!device)
        device = map_add(devices, name, sizeof *device);
    device->disordered |= device->count++ > 0 && compare_places(&place, &device->last, sorting) < 0;
    device->last = place;
    return device;
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare(map_key(*(void *const *)a), map_key(*(void *const *)b));
}

/* Gives each device its stretch of the result. */
static void lay_out(const struct map *devices)
{
    size_t count = 0;
    struct device **sorted = memory_new(map_count(devices), sizeof(struct device *));
    for (struct device *device = map_first(devices); device; device = map_next(device))
        sorted[count++] = device;
    qsort(sorted, count, sizeof(struct device *), compare_names);
    for (size_t i = 1; i < count; i++)
        sorted[i]->next = sorted[i - 1]->next + sorted[i - 1]->count;
    free(sorted);
}

void order_sort(struct ordered_rows *rows, bool are_readings)
{
    struct sorting sorting = {rows->batches, are_readings};
    struct map devices = {0};
    struct row_place *given = rows->places;
    struct device **owners = memory_resize(NULL, rows->count, sizeof(struct device *));
    for (size_t i = 0; i < rows->count; i++)
        owners[i] = count_row(&devices, i > 0 ? owners[i - 1] : NULL, &sorting, given[i]);
    lay_out(&devices);

    rows->places = memory_resize(NULL, rows->count, sizeof *given);
    for (size_t i = 0; i < rows->count; i++)
        rows->places[owners[i]->next++] = given[i];
    for (struct device *device = map_first(&devices); device; device = map_next(device))
        if (device->disordered)
            qsort_r(rows->places + device->next - device->count, device->count, sizeof *given,
                    compare_places, &sorting);
    free(given);
    free(owners);
    map_clear(&devices);
}

struct ordered_rows order_of(const struct batch *batch, bool are_readings)
{
    struct ordered_rows rows = order_as_given(&batch, 1);
    order_sort(&rows, are_readings);
    return rows;
}

size_t order_end_of_device(const struct ordered_rows *rows, size_t first)
{
    struct slice device = order_device(rows, first);
    size_t low = first;
    size_t step = 1;
    for (; low + step < rows->count && slice_equal(order_device(rows, low + step), device);
         step *= 2)
        low += step;
    for (; step > 0; step /= 2)
        if (low + step < rows->count && slice_equal(order_device(rows, low + step), device))
            low += step;
    return low + 1;
}
