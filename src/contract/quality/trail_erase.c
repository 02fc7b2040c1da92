/* Erasure from what is stored of a contract: windows, violations, and statements' copies of those.
 */
#include "base/memory.h"
#include "contract/quality/trail.h"
#include "contract/quality/verdict.h"
#include "contract/revision.h"

/* What a row of a table is to hold instead. */
struct revision {
    int64_t number;
    struct buffer bytes;
    size_t gone;
};

struct scrub {
    struct purge *purge;
    const struct document *contract;
    struct map names; /* that violations from before the stream was personal have for the devices */
    struct revision *revisions;
    size_t count, capacity;
};

static void add_name(struct scrub *scrub, const char *stream, struct slice device)
{
    struct buffer name = {0};
    legend_spell(&name, stream, device);
    if (!map_find(&scrub->names, buffer_slice(&name)))
        map_add(&scrub->names, buffer_slice(&name), 0);
    buffer_free(&name);
}

/* Its terms may have changed, so each way in which it can have named them. */
static void list_names(struct scrub *scrub)
{
    const struct purge *purge = scrub->purge;
    const char *key = ((const struct contract *)scrub->contract->spec)->key;
    for (size_t i = 0; i < grants_device_count(purge->readings); i++) {
        char room[VIEW_PSEUDONYM_SIZE];
        struct slice device = grants_device_name(purge->readings, i);
        const struct slice forms[] = {device, view_make_pseudonym(key, device, room)};
        for (size_t j = 0; j < COUNT_OF(forms); j++) {
            add_name(scrub, NULL, forms[j]);
            add_name(scrub, purge->stream->name, forms[j]);
        }
    }
}

/* It takes the bytes. */
static void revise(struct scrub *scrub, sqlite3_stmt *row, struct buffer bytes, size_t gone)
{
    scrub->purge->figures += gone;
    if (gone == 0 || scrub->purge->is_rehearsal)
        buffer_free(&bytes);
    else
        ARRAY_PUSH(scrub->revisions, scrub->count, scrub->capacity,
                   ((struct revision){sqlite3_column_int64(row, 0), bytes, gone}));
}

static int scrub_card(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct scrub *scrub = context;
    struct buffer card = {0};
    size_t gone = purge_card(scrub->purge, database_bytes(row, 1), sqlite3_column_int64(row, 2),
                             sqlite3_column_int64(row, 3), &card);
    revise(scrub, row, card, gone);
    return 0;
}

static bool must_go(const struct scrub *scrub, const json_t *violation, sqlite3_stmt *row)
{
    struct verdict_source source;
    if (verdict_find_source(violation, &source))
        return purge_hits(scrub->purge, source.gauge, source.slot, sqlite3_column_int64(row, 2),
                          sqlite3_column_int64(row, 3));
    const char *name = keys_get_text(violation, "device");
    return name && map_find(&scrub->names, slice_of(name));
}

/* A window's list, or a statement. */
static int scrub_list(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct scrub *scrub = context;
    json_t *whole = json_loads(database_text(row, 1), JSON_ALLOW_NUL, NULL);
    json_t *list = json_is_array(whole) ? whole : keys_get(whole, "violations");
    size_t gone = 0;
    for (size_t i = json_array_size(list); i-- > 0;)
        if (must_go(scrub, json_array_get(list, i), row))
            gone += json_array_remove(list, i) == 0;
    char *text = gone > 0 ? keys_to_text(whole) : NULL;
    struct buffer bytes = {0};
    buffer_append_text(&bytes, text ? text : "");
    revise(scrub, row, bytes, gone);
    free(text);
    json_decref(whole);
    return 0;
}

static const struct table {
    const char *select;
    database_visit *visit;
    const char *update, *types; /* of the contract, the number, how many went, and the bytes */
} tables[] = {
    {"SELECT number, card, begins, ends FROM windows WHERE contract = ?", scrub_card,
     "UPDATE windows SET card = ?4 WHERE contract = ?1 AND number = ?2", "iiib"},
    {"SELECT number, listed, begins, ends FROM violations WHERE contract = ?", scrub_list,
     "UPDATE violations SET count = count - ?3, listed = ?4 WHERE contract = ?1 AND number = ?2",
     "iiis"},
    {"SELECT number, body, 0, 0 FROM statements WHERE contract = ?", scrub_list,
     "UPDATE statements SET body = ?4 WHERE contract = ?1 AND number = ?2", "iiis"},
};

static int scrub_table(struct database *database, struct scrub *scrub, const struct table *table,
                       struct error *err)
{
    int64_t contract = (int64_t)scrub->contract->id;
    int result = database_query(database, table->visit, scrub, err, table->select, "i", contract);
    for (struct revision *each = scrub->revisions; scrub->count > 0; scrub->count--, each++) {
        if (result == 0)
            result = database_run(database, err, table->update, table->types, contract,
                                  each->number, (int64_t)each->gone, buffer_slice(&each->bytes));
        buffer_free(&each->bytes);
    }
    return result;
}

/* One that no longer covers the stream shows by its windows that it did. */
static int scrub_tables(struct database *database, void *context, struct error *err)
{
    struct scrub *scrub = context;
    const struct purge *purge = scrub->purge;
    const struct contract *contract = scrub->contract->spec;
    uint64_t before = purge->figures;
    int result = scrub_table(database, scrub, &tables[0], err);
    if (purge_has_past(purge) &&
        (purge->figures > before || revision_covers(contract->agreed, purge->stream->id)))
        list_names(scrub);
    for (size_t i = 1; result == 0 && i < COUNT_OF(tables); i++)
        result = scrub_table(database, scrub, &tables[i], err);
    return result;
}

int trail_erase(struct database *database, const struct document *contract, struct purge *purge,
                struct error *err)
{
    struct scrub scrub = {.purge = purge, .contract = contract};
    int result = database_transact(database, scrub_tables, &scrub, err);
    map_clear(&scrub.names);
    free(scrub.revisions);
    return result < 0 ? error_prefix(err, "the quality of \"%s\"", contract->name) : 0;
}
