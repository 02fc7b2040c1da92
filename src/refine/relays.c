#include "refine/relays.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"
#include "reading/sequence.h"
#include "refine/stream.h"

#include <pthread.h>
#include <xxhash.h>

/* Its readings are relayed from the first of these on, this hub's from the second, and so on. */
struct sides {
    log_position changes[RELAYS_CHANGES_MAX];
    uint8_t count;
    bool is_unsaved;
};

struct unsaved {
    uint64_t stream, device;
    struct sides sides;
};

struct relays {
    struct catalog *catalog;
    pthread_mutex_t save_lock; /* taken before `lock` */

    pthread_mutex_t lock; /* over what follows */
    struct map streams;   /* by id: a map of struct sides, by the hash of a device's name */
    size_t device_count;
    struct unsaved *unsaved; /* without their `sides` until they are being saved */
    size_t unsaved_count, unsaved_capacity;
    bool has_warned;
};

static uint64_t hash_device(struct slice name)
{
    return XXH3_64bits(name.data, name.length);
}

static struct sides *find(const struct relays *relays, uint64_t stream, uint64_t device)
{
    const struct map *devices = map_find(&relays->streams, MAP_KEY(stream));
    return devices ? map_find(devices, MAP_KEY(device)) : NULL;
}

static struct sides *add(struct relays *relays, uint64_t stream, uint64_t device)
{
    struct map *devices = map_find(&relays->streams, MAP_KEY(stream));
    if (!devices)
        devices = map_add(&relays->streams, MAP_KEY(stream), sizeof *devices);
    relays->device_count++;
    return map_add(devices, MAP_KEY(device), sizeof(struct sides));
}

/* Old changes go in pairs, so that the rest keep their meaning. */
static void change_side(struct sides *sides, log_position position)
{
    if (sides->count == RELAYS_CHANGES_MAX) {
        sides->count -= 2;
        memmove(sides->changes, sides->changes + 2, sides->count * sizeof *sides->changes);
    }
    sides->changes[sides->count++] = position;
}

static void mark_unsaved(struct relays *relays, uint64_t stream, uint64_t device,
                         struct sides *sides)
{
    if (!sides->is_unsaved)
        ARRAY_PUSH(relays->unsaved, relays->unsaved_count, relays->unsaved_capacity,
                   ((struct unsaved){stream, .device = device}));
    sides->is_unsaved = true;
}

static bool has_room(struct relays *relays)
{
    if (relays->device_count < RELAYS_DEVICES_MAX)
        return true;
    if (!relays->has_warned)
        report(REPORT_WARNING,
               "over %d devices have come through links: watches may count further ones twice",
               RELAYS_DEVICES_MAX);
    relays->has_warned = true;
    return false;
}

static void note(struct relays *relays, uint64_t stream, uint64_t device,
                 const struct log_record *record)
{
    struct sides *sides = find(relays, stream, device);
    bool was_relayed = sides && sides->count % 2 == 1;
    if (log_record_is_relayed(record) == was_relayed ||
        (sides ? record->position <= sides->changes[sides->count - 1] : !has_room(relays)))
        return;
    if (!sides)
        sides = add(relays, stream, device);
    change_side(sides, record->position);
    mark_unsaved(relays, stream, device, sides);
}

void relays_note(struct relays *relays, uint64_t stream, const struct batch *readings,
                 const struct log_record *records)
{
    pthread_mutex_lock(&relays->lock);
    for (size_t row = 0; row < readings->rows; row++) {
        while (records->position < reading_position(readings, row))
            records++;
        note(relays, stream, hash_device(batch_text(readings, READING_DEVICE, row)), records);
    }
    pthread_mutex_unlock(&relays->lock);
}

bool relays_touch(struct relays *relays, uint64_t stream)
{
    pthread_mutex_lock(&relays->lock);
    bool is_known = map_find(&relays->streams, MAP_KEY(stream));
    pthread_mutex_unlock(&relays->lock);
    return is_known;
}

bool relays_brought(struct relays *relays, uint64_t stream, struct slice device,
                    log_position position)
{
    size_t passed = 0;
    pthread_mutex_lock(&relays->lock);
    const struct sides *sides = find(relays, stream, hash_device(device));
    while (sides && passed < sides->count && sides->changes[passed] <= position)
        passed++;
    pthread_mutex_unlock(&relays->lock);
    return passed % 2 == 1;
}

struct saving {
    struct unsaved *each;
    size_t count;
};

/* A stream may have been deleted since. */
static int write_sides(struct database *database, void *context, struct error *err)
{
    const struct saving *saving = context;
    for (const struct unsaved *one = saving->each; one < saving->each + saving->count; one++) {
        if (database_run(database, err, "DELETE FROM relayed WHERE stream = ? AND device = ?", "ii",
                         (int64_t)one->stream, (int64_t)one->device) < 0)
            return -1;
        for (size_t i = 0; i < one->sides.count; i++)
            if (database_run(database, err,
                             "INSERT INTO relayed SELECT id, ?, ? FROM documents WHERE id = ?",
                             "iii", (int64_t)one->device, (int64_t)one->sides.changes[i],
                             (int64_t)one->stream) < 0)
                return -1;
    }
    return 0;
}

/* With the lock. */
static void forget_deleted(struct relays *relays)
{
    struct snapshot *snapshot = catalog_snapshot(relays->catalog);
    for (struct map *devices = map_first(&relays->streams), *next; devices; devices = next) {
        uint64_t stream = 0;
        next = map_next(devices);
        memcpy(&stream, map_key(devices).data, sizeof stream);
        if (snapshot_find_id(snapshot, &stream_kind, stream))
            continue;
        relays->device_count -= map_count(devices);
        map_clear(devices);
        map_remove(&relays->streams, devices);
    }
    snapshot_release(snapshot);
}

static struct saving take_unsaved(struct relays *relays)
{
    pthread_mutex_lock(&relays->lock);
    struct saving saving = {relays->unsaved, relays->unsaved_count};
    relays->unsaved = NULL;
    relays->unsaved_count = relays->unsaved_capacity = 0;
    for (size_t i = 0; i < saving.count; i++) {
        struct sides *sides = find(relays, saving.each[i].stream, saving.each[i].device);
        if (sides) {
            sides->is_unsaved = false;
            saving.each[i].sides = *sides;
        }
    }
    if (saving.count > 0 || relays->device_count >= RELAYS_DEVICES_MAX)
        forget_deleted(relays);
    pthread_mutex_unlock(&relays->lock);
    return saving;
}

static void put_back(struct relays *relays, const struct saving *saving)
{
    pthread_mutex_lock(&relays->lock);
    for (const struct unsaved *one = saving->each; one < saving->each + saving->count; one++) {
        struct sides *sides = find(relays, one->stream, one->device);
        if (sides)
            mark_unsaved(relays, one->stream, one->device, sides);
    }
    pthread_mutex_unlock(&relays->lock);
}

int relays_save(struct relays *relays, struct error *err)
{
    pthread_mutex_lock(&relays->save_lock);
    struct saving saving = take_unsaved(relays);
    int result = saving.count == 0 ? 0
                                   : database_transact(catalog_database(relays->catalog),
                                                       write_sides, &saving, err);
    if (result < 0)
        put_back(relays, &saving);
    pthread_mutex_unlock(&relays->save_lock);
    free(saving.each);
    return result;
}

static int guard_lake(void *relays, log_position end, struct error *err)
{
    (void)end;
    return relays_save(relays, err);
}

static int load_change(void *relays, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    uint64_t stream = (uint64_t)sqlite3_column_int64(row, 0);
    uint64_t device = (uint64_t)sqlite3_column_int64(row, 1);
    struct sides *sides = find(relays, stream, device);
    change_side(sides ? sides : add(relays, stream, device),
                (log_position)sqlite3_column_int64(row, 2));
    return 0;
}

struct relays *relays_open(struct catalog *catalog, struct lake *lake, struct error *err)
{
    struct relays *relays = memory_new(1, sizeof *relays);
    relays->catalog = catalog;
    pthread_mutex_init(&relays->save_lock, NULL);
    pthread_mutex_init(&relays->lock, NULL);
    if (database_each(catalog_database(catalog),
                      "SELECT stream, device, position FROM relayed ORDER BY 1, 2, 3", load_change,
                      relays, err) < 0) {
        relays_close(relays);
        return NULL;
    }
    lake_add_guard(lake, guard_lake, relays);
    return relays;
}

void relays_close(struct relays *relays)
{
    if (!relays)
        return;
    for (struct map *devices = map_first(&relays->streams); devices; devices = map_next(devices))
        map_clear(devices);
    map_clear(&relays->streams);
    free(relays->unsaved);
    free(relays);
}
