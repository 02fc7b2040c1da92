#include "base/memory.h"
#include "contract/quality/trail.h"
#include "contract/quality/verdict.h"

#include <utlist.h>

/* A contract keeps the newest windows that take so many bytes, within these bounds. */
#define KEPT_BYTES (32 * MIB)
#define KEPT_WINDOWS_MIN 24
#define KEPT_WINDOWS_MAX 50000
#define NOTICE_VIOLATIONS_MAX 20

/* A contract may have been deleted since its changes were taken. */
#define IF_DOCUMENT_EXISTS " FROM documents WHERE id = ?1"

struct saved_gauge {
    uint64_t id;
    size_t first_slot;
    struct buffer names, state;
};

struct saved_assay {
    struct document *document;
    bool has_new_charter;
    struct buffer state;
};

struct trail_changes {
    struct dropped *dropped;
    size_t dropped_count;
    struct saved_gauge *gauges;
    size_t gauge_count, gauge_capacity;
    struct saved_assay *assays;
    size_t assay_count, assay_capacity;
    struct closed_window *closed;

    struct courier *courier;
    json_t *breaches; /* for each closed window, a notice with all that is kept; or null */
};

static void take_gauge(struct trail_changes *changes, struct gauge *gauge)
{
    struct saved_gauge saved = {.id = gauge->id, .first_slot = gauge->saved_slots};
    gauge_pack_names(&saved.names, gauge);
    gauge_pack(&saved.state, gauge);
    ARRAY_PUSH(changes->gauges, changes->gauge_count, changes->gauge_capacity, saved);
    gauge->is_saved = true;
    gauge->saved_slots = gauge->device_count;
}

static void take_assay(struct trail_changes *changes, struct assay *assay)
{
    struct saved_assay saved = {.document = document_retain(assay->charter.document),
                                .has_new_charter = !assay->is_charter_saved};
    assay_pack(&saved.state, assay);
    ARRAY_PUSH(changes->assays, changes->assay_count, changes->assay_capacity, saved);
    assay->is_saved = assay->is_charter_saved = true;
}

struct trail_changes *trail_take_changes(struct board *board)
{
    struct trail_changes changes = {board->dropped, board->dropped_count,
                                    .closed = board->ground.closed};
    for (struct gauge *gauge = map_first(&board->ground.gauges); gauge; gauge = map_next(gauge)) {
        gauge->position = MAX(gauge->position, board->position);
        if (!gauge->is_saved)
            take_gauge(&changes, gauge);
    }
    for (struct assay *assay = map_first(&board->assays); assay; assay = map_next(assay))
        if (assay->rolls && !assay->is_saved)
            take_assay(&changes, assay);
    if (!changes.dropped_count && !changes.gauge_count && !changes.assay_count && !changes.closed)
        return NULL;
    board->ground.closed = NULL;
    board->dropped = NULL;
    board->dropped_count = board->dropped_capacity = 0;
    return memcpy(memory_new(1, sizeof changes), &changes, sizeof changes);
}

static void give_back(struct board *board, struct trail_changes *changes)
{
    for (size_t i = 0; i < changes->dropped_count; i++)
        ARRAY_PUSH(board->dropped, board->dropped_count, board->dropped_capacity,
                   changes->dropped[i]);
    for (size_t i = 0; i < changes->gauge_count; i++) {
        struct gauge *gauge = map_find(&board->ground.gauges, MAP_KEY(changes->gauges[i].id));
        if (gauge) {
            gauge->is_saved = false;
            gauge->saved_slots = changes->gauges[i].first_slot;
        }
    }
    for (size_t i = 0; i < changes->assay_count; i++) {
        struct assay *assay = board_find(board, changes->assays[i].document->id);
        if (assay)
            assay->is_saved = assay->is_charter_saved = false;
    }
    DL_CONCAT(changes->closed, board->ground.closed);
    board->ground.closed = changes->closed;
    changes->closed = NULL;
}

void trail_end_changes(struct board *board, struct trail_changes *changes, bool were_saved)
{
    if (!were_saved)
        give_back(board, changes);
    for (size_t i = 0; i < changes->gauge_count; i++) {
        buffer_free(&changes->gauges[i].names);
        buffer_free(&changes->gauges[i].state);
    }
    for (size_t i = 0; i < changes->assay_count; i++) {
        document_release(changes->assays[i].document);
        buffer_free(&changes->assays[i].state);
    }
    closed_windows_free(changes->closed);
    free(changes->dropped);
    free(changes->gauges);
    free(changes->assays);
    free(changes);
}

static int save_gauge(struct database *database, const struct saved_gauge *saved, struct error *err)
{
    if (database_run(database, err,
                     "INSERT INTO gauges VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2",
                     "ib", (int64_t)saved->id, buffer_slice(&saved->state)) < 0)
        return -1;
    return saved->names.length == 0
               ? 0
               : database_run(
                     database, err, "INSERT OR REPLACE INTO gauge_devices VALUES (?, ?, ?)", "iib",
                     (int64_t)saved->id, (int64_t)saved->first_slot, buffer_slice(&saved->names));
}

static int save_assay(struct database *database, const struct saved_assay *saved, struct error *err)
{
    const struct document *document = saved->document;
    if (saved->has_new_charter &&
        database_run(database, err, "REPLACE INTO charters SELECT ?1, ?2" IF_DOCUMENT_EXISTS, "it",
                     (int64_t)document->id, document->body) < 0)
        return -1;
    return database_run(database, err,
                        "REPLACE INTO assays SELECT ?1, ?2 FROM charters WHERE document = ?1", "ib",
                        (int64_t)document->id, buffer_slice(&saved->state));
}

/* The first violation's own keys stand at the top as well, for a reader that wants just one. */
static int tell_sides(struct courier *courier, const struct contract *contract, json_t *breach,
                      struct error *err)
{
    json_t *violations = keys_get(breach, "violations");
    while (json_array_size(violations) > NOTICE_VIOLATIONS_MAX)
        json_array_remove(violations, json_array_size(violations) - 1);
    for (size_t i = 0; i < json_array_size(violations); i++)
        verdict_veil(json_array_get(violations, i));
    json_object_update(breach, json_array_get(violations, 0));
    if (courier_add(courier, contract->provider, breach, err) < 0)
        return -1;
    return contract->consumer == contract->provider
               ? 0
               : courier_add(courier, contract->consumer, breach, err);
}

static int save_breach(struct database *database, struct courier *courier,
                       const struct closed_window *closed, json_t *breach, struct error *err)
{
    const struct document *contract = closed->legend.charter.document;
    const struct window *window = &closed->window;
    char *text = keys_to_text(keys_get(breach, "violations"));
    int result = database_run(
        database, err, "REPLACE INTO violations SELECT ?1, ?2, ?3, ?4, ?5, ?6" IF_DOCUMENT_EXISTS,
        "iiiiit", (int64_t)contract->id, window->number, window->from, window->until,
        (int64_t)json_integer_value(keys_get(breach, "violation_count")), text);
    free(text);
    if (result < 0 ||
        database_run(database, err, "DELETE FROM violations WHERE contract = ? AND number <= ?",
                     "ii", (int64_t)contract->id, window->number - KEPT_WINDOWS_MAX) < 0)
        return -1;
    return tell_sides(courier, contract->spec, breach, err);
}

/* A window's reach is the bytes of its card and of all before it. */
static int save_window(struct database *database, const struct closed_window *closed,
                       struct error *err)
{
    const struct window *window = &closed->window;
    int64_t contract = (int64_t)closed->legend.charter.document->id;
    if (database_run(database, err,
                     "REPLACE INTO windows SELECT ?1, ?2, ?3, ?4, length(?5) + coalesce((SELECT "
                     "reach FROM windows WHERE contract = ?1 AND number < ?2 ORDER BY number DESC "
                     "LIMIT 1), 0), ?5" IF_DOCUMENT_EXISTS,
                     "iiiib", contract, window->number, window->from, window->until,
                     buffer_slice(&window->card)) < 0)
        return -1;
    if (window->number <= KEPT_WINDOWS_MIN)
        return 0;
    return database_run(
        database, err,
        "DELETE FROM windows WHERE contract = ?1 AND number <= min(?2 - ?3, max(?2 - ?4, (SELECT "
        "number - 1 FROM windows WHERE contract = ?1 AND reach > (SELECT reach - ?5 FROM windows "
        "WHERE contract = ?1 AND number = ?2) ORDER BY number LIMIT 1)))",
        "iiiii", contract, window->number, (int64_t)KEPT_WINDOWS_MIN, (int64_t)KEPT_WINDOWS_MAX,
        (int64_t)KEPT_BYTES);
}

static int save_all(struct database *database, void *context, struct error *err)
{
    const struct trail_changes *changes = context;
    int result = 0;
    for (size_t i = 0; result == 0 && i < changes->dropped_count; i++)
        result =
            database_run(database, err,
                         changes->dropped[i].is_gauge ? "DELETE FROM gauges WHERE stream = ?"
                                                      : "DELETE FROM charters WHERE document = ?",
                         "i", (int64_t)changes->dropped[i].id);
    for (size_t i = 0; result == 0 && i < changes->gauge_count; i++)
        result = save_gauge(database, &changes->gauges[i], err);
    for (size_t i = 0; result == 0 && i < changes->assay_count; i++)
        result = save_assay(database, &changes->assays[i], err);
    size_t index = 0;
    for (const struct closed_window *closed = changes->closed; result == 0 && closed;
         closed = closed->next) {
        json_t *breach = json_array_get(changes->breaches, index++);
        result = save_window(database, closed, err);
        if (result == 0 && !json_is_null(breach))
            result = save_breach(database, changes->courier, closed, breach, err);
    }
    return result;
}

static json_t *find_breach(const struct closed_window *closed)
{
    const struct window *window = &closed->window;
    size_t count = 0;
    json_t *violations = verdict_violations_to_store(window, &closed->legend, &count);
    if (count == 0) {
        json_decref(violations);
        return json_null();
    }
    json_t *breach = json_pack(
        "{ss ss so so}", "type", "violation", "contract", closed->legend.charter.document->name,
        "from", keys_from_time(window->from), "until", keys_from_time(window->until));
    json_object_set_new(breach, "violations", violations);
    json_object_set_new(breach, "violation_count", json_integer((json_int_t)count));
    return breach;
}

int trail_save(struct database *database, struct courier *courier, struct trail_changes *changes,
               struct error *err)
{
    changes->courier = courier;
    changes->breaches = json_array();
    for (const struct closed_window *closed = changes->closed; closed; closed = closed->next)
        json_array_append_new(changes->breaches, find_breach(closed));
    int result = database_transact(database, save_all, changes, err);
    json_decref(changes->breaches);
    return result < 0 ? error_prefix(err, "cannot store measured quality") : 0;
}
