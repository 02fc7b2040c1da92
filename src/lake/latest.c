#include "lake/latest.h"

#include "base/memory.h"
#include "lake/internal.h"
#include "lake/rollup/newest.h"

/* The rows from `first` to before `end` are one device's, oldest first. */
static struct latest_device describe(const struct place_columns *columns, const struct batch *rows,
                                     size_t first, size_t end)
{
    struct latest_device device = {batch_text(rows, READING_DEVICE, first), columns->schema, rows,
                                   end - 1, .last_seen = INT64_MIN};
    for (size_t row = first; row < end; row++) {
        device.last_seen = MAX(device.last_seen, batch_cell(rows, READING_RECEIVED, row).integer);
        struct location place;
        if (!place_read(columns, rows, row, &place))
            continue;
        device.is_located = true;
        device.lat = place.lat;
        device.lon = place.lon;
        device.located_at = batch_cell(rows, READING_TS, row).integer;
    }
    return device;
}

static void visit_rows(const struct schema *schema, const struct batch *rows, struct slice from,
                       latest_visit *visit, void *context)
{
    struct place_columns place = place_find(schema);
    struct ordered_rows sorted = order_as_given(&rows, 1);
    bool go_on = true;
    for (size_t first = 0, end = 0; go_on && first < rows->rows; first = end) {
        end = order_end_of_device(&sorted, first);
        struct latest_device device = describe(&place, rows, first, end);
        go_on = slice_compare(device.name, from) < 0 || visit(context, &device);
    }
    order_free(&sorted);
}

int lake_visit_devices(struct lake *lake, const char *name, uint64_t stream, struct slice first,
                       latest_visit *visit, void *context, struct error *err)
{
    struct lake_snapshot table;
    if (lake_wait_for_rollups(lake, name, stream, err) < 0)
        return -1;
    if (!lake_snapshot_tier(lake, name, stream, TIER_LATEST, &table))
        return 0;
    struct lake_reader reader = {.directory = lake->options.directory};
    struct buffer where = {0};
    buffer_printf(&where, "c%d >= ", READING_DEVICE);
    lake_write_text(&where, first);
    struct batch rows;
    int result = newest_gather(&reader, &table, buffer_text(&where), &rows, err);
    if (result == 0)
        visit_rows(table.schema, &rows, first, visit, context);
    batch_free(&rows);
    buffer_free(&where);
    lake_reader_close(&reader);
    lake_snapshot_free(&table);
    return result;
}
