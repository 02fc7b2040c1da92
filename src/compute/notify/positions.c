#include "compute/notify/positions.h"

#include "base/map.h"
#include "compute/computation.h"
#include "contract/courier/outbox.h"

struct stored {
    struct webhook_key key;
    log_position position;
    bool is_wanted;
};

static int load_row(void *all, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct webhook_key key = {(uint64_t)sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    struct stored *stored = map_add(all, MAP_KEY(key), sizeof *stored);
    *stored = (struct stored){key, .position = (log_position)sqlite3_column_int64(row, 2)};
    return 0;
}

struct following {
    struct database *database;
    log_position present;
    positions_visit *visit;
    void *context;
    struct map all;
};

static int follow_rule(struct following *following, const struct document *rule, struct error *err)
{
    const json_t *urls = computation_of(rule)->notify;
    for (size_t i = 0; i < json_array_size(urls); i++) {
        const char *url = json_string_value(json_array_get(urls, i));
        struct webhook_key key = {rule->id, outbox_address_of(url)};
        struct stored *stored = map_find(&following->all, MAP_KEY(key));
        if (stored)
            stored->is_wanted = true;
        else if (database_run(following->database, err,
                              "INSERT OR IGNORE INTO webhooks VALUES (?, ?, ?)", "iii",
                              (int64_t)key.rule, key.address, (int64_t)following->present) < 0)
            return -1;
        if (following->visit)
            following->visit(following->context, rule, url, key,
                             stored ? stored->position : following->present);
    }
    return 0;
}

static int delete_unwanted(const struct following *following, struct error *err)
{
    for (const struct stored *each = map_first(&following->all); each; each = map_next(each))
        if (!each->is_wanted &&
            database_run(following->database, err,
                         "DELETE FROM webhooks WHERE document = ? AND address = ?", "ii",
                         (int64_t)each->key.rule, each->key.address) < 0)
            return -1;
    return 0;
}

int positions_follow(struct catalog *catalog, log_position present, positions_visit *visit,
                     void *context, struct error *err)
{
    struct following following = {catalog_database(catalog), present, visit, .context = context};
    catalog_catch_up(catalog);
    struct snapshot *snapshot = catalog_snapshot(catalog);
    const struct shelf *rules = snapshot_shelf(snapshot, &rule_kind);
    int result = database_query(following.database, load_row, &following.all, err,
                                "SELECT document, address, position FROM webhooks", "");
    for (size_t i = 0; result == 0 && i < rules->count; i++)
        result = follow_rule(&following, rules->documents[i], err);
    if (result == 0)
        result = delete_unwanted(&following, err);
    snapshot_release(snapshot);
    map_clear(&following.all);
    return result;
}

int positions_advance(struct database *database, struct webhook_key key, log_position position,
                      struct error *err)
{
    return database_run(
        database, err,
        "UPDATE webhooks SET position = max(position, ?) WHERE document = ? AND address = ?", "iii",
        (int64_t)position, (int64_t)key.rule, key.address);
}
