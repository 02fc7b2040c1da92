/* How new each device's newest reading is, at most. Knowing less costs look-ups and never
 * correctness, so nothing here is stored, and devices can be forgotten. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "lake/internal.h"

#define DEVICE_BYTES_MAX (64 * MIB)
#define DEVICE_OVERHEAD 112

struct device *devices_find(struct lake_table *table, struct slice name)
{
    struct device *device = map_find(&table->devices, name);
    if (device)
        return device;
    device = map_add(&table->devices, name, sizeof *device);
    device->newest = device->newest_sealed = table->newest_unknown;
    table->lake->device_bytes += DEVICE_OVERHEAD + name.length;
    return device;
}

/* Those whose newest reading is after `kept_after` stay. */
static void forget(struct lake *lake, int64_t kept_after)
{
    lake->device_bytes = 0;
    for (struct lake_table *table = map_first(&lake->tables); table; table = map_next(table)) {
        for (struct device *device = map_first(&table->devices), *next; device; device = next) {
            next = map_next(device);
            if (device->newest > kept_after) {
                lake->device_bytes += DEVICE_OVERHEAD + map_key(device).length;
                continue;
            }
            table->newest_unknown = MAX(table->newest_unknown, device->newest);
            map_remove(&table->devices, device);
        }
    }
}

static void note_readings(void *table, const struct batch *readings)
{
    for (size_t row = 0; row < readings->rows; row++) {
        struct device *device = devices_find(table, batch_text(readings, READING_DEVICE, row));
        device->newest = MAX(device->newest, batch_cell(readings, READING_TS, row).integer);
        device->newest_sealed = device->newest;
    }
}

/* Files' bounds give one limit for all devices. But one clock that is years ahead would then make
 * every reading look late, so devices with readings in the future are looked up by name. */
static void learn_from_files(struct lake_table *table)
{
    struct lake_snapshot snapshot;
    lake_table_snapshot(table, TIER_RAW, &snapshot);
    int64_t now = clock_now();
    int64_t newest = INT64_MIN;
    bool *is_ahead = memory_new(snapshot.file_count, sizeof *is_ahead);
    for (size_t i = 0; i < snapshot.file_count; i++) {
        newest = MAX(newest, snapshot.files[i]->newest);
        is_ahead[i] = snapshot.files[i]->newest > now;
    }
    struct buffer where = {0};
    buffer_printf(&where, "c%d > ", READING_TS);
    lake_write_time(&where, now);
    bool *columns = lake_first_columns(snapshot.schema, READING_DEVICE + 1);
    struct readback readback = {is_ahead, columns, buffer_text(&where), note_readings, table};
    struct error err;
    table->newest_unknown = MIN(newest, now);
    if (lake_read_back(&table->lake->reader, &snapshot, &readback, &err) < 0) {
        report(REPORT_WARNING, "cannot read the table \"%s\": %s", table->name, err.message);
        map_clear(&table->devices);
        table->newest_unknown = newest;
    }
    buffer_free(&where);
    free(columns);
    free(is_ahead);
    lake_snapshot_free(&snapshot);
}

void devices_prepare(struct lake_table *table)
{
    struct lake *lake = table->lake;
    if (!table->knows_devices)
        learn_from_files(table);
    table->knows_devices = true;
    if (lake->device_bytes <= DEVICE_BYTES_MAX)
        return;
    forget(lake, clock_now() + MINUTE);
    if (lake->device_bytes > DEVICE_BYTES_MAX / 2)
        forget(lake, NEVER);
}
