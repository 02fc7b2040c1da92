/* Devices are few beside rows, and each mostly reports in order. So rows are dealt out to their
 * devices in one pass, and only a device that was out of order is sorted. */
#include "lake/order.h"

#include "base/map.h"
#include "base/memory.h"

struct device {
    size_t count;
    size_t next; /* where its next row goes */
    int64_t newest;
    bool disordered;
};

struct row_place *order_as_given(const struct batch *const *batches, size_t batch_count,
                                 size_t rows)
{
    struct row_place *places = memory_resize(NULL, rows, sizeof *places);
    size_t next = 0;
    for (uint32_t batch = 0; batch < batch_count; batch++)
        for (uint32_t row = 0; row < batches[batch]->rows; row++)
            places[next++] = (struct row_place){batch, row};
    return places;
}

static int64_t time_at(const struct batch *const *batches, struct row_place place)
{
    return batch_cell(batches[place.batch], READING_TS, place.row).integer;
}

static struct device *count_row(struct map *devices, struct device *previous,
                                const struct batch *const *batches, struct row_place place)
{
    struct slice name = batch_text(batches[place.batch], READING_DEVICE, place.row);
    struct device *device =
        previous && slice_equal(map_key(previous), name) ? previous : map_find(devices, name);
    if (!device)
        device = map_add(devices, name, sizeof *device);
    int64_t time = time_at(batches, place);
    device->disordered |= device->count++ > 0 && time < device->newest;
    device->newest = time;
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

static int compare_times(const void *first, const void *second, void *batches)
{
    const struct row_place *a = first;
    const struct row_place *b = second;
    int64_t a_time = time_at(batches, *a);
    int64_t b_time = time_at(batches, *b);
    if (a_time != b_time)
        return a_time < b_time ? -1 : 1;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    return COMPARE(a->row, b->row);
}

void order_by_device_and_time(const struct batch *const *batches, struct row_place *places,
                              size_t rows)
{
    struct map devices = {0};
    struct device **owners = memory_resize(NULL, rows, sizeof(struct device *));
    for (size_t i = 0; i < rows; i++)
        owners[i] = count_row(&devices, i > 0 ? owners[i - 1] : NULL, batches, places[i]);
    lay_out(&devices);

    struct row_place *given = memory_resize(NULL, rows, sizeof *given);
    memcpy(given, places, rows * sizeof *given);
    for (size_t i = 0; i < rows; i++)
        places[owners[i]->next++] = given[i];
    for (struct device *device = map_first(&devices); device; device = map_next(device))
        if (device->disordered)
            qsort_r(places + device->next - device->count, device->count, sizeof *places,
                    compare_times, (void *)batches);
    free(given);
    free(owners);
    map_clear(&devices);
}
