#include "erasure/censor.h"

#include "base/bag.h"
#include "catalog/keys.h"
#include "contract/revision.h"

#include <ctype.h>
#include <xxhash.h>

struct censor {
    const struct footprint *footprint;
    json_t *tables; /* the names of the streams, and of the contracts on them */
    /* A query has an entry for each table that it read, and each has its text. */
    struct bag texts;
};

static uint64_t hash_text(const char *sql)
{
    return XXH3_64bits(sql, strlen(sql));
}

static json_t *list_tables(const struct snapshot *snapshot, const struct footprint *footprint)
{
    json_t *tables = json_array();
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < footprint->count; i++) {
        const struct document *stream = footprint->parts[i].stream;
        json_array_append_new(tables, json_string(stream->name));
        for (size_t j = 0; j < contracts->count; j++) {
            const struct contract *contract = contracts->documents[j]->spec;
            if (revision_covers(contract->agreed, stream->id))
                json_array_append_new(tables, json_string(contracts->documents[j]->name));
        }
    }
    return tables;
}

/* NULL if its resource is of another kind. */
static const char *name_after(const struct audit_entry *entry, struct slice kind)
{
    bool is_of_kind = entry->resource && slice_starts_with(slice_of(entry->resource), kind);
    return is_of_kind ? entry->resource + kind.length : NULL;
}

static bool is_about_streams(const struct censor *censor, const struct audit_entry *entry)
{
    const char *stream = name_after(entry, SLICE("stream/"));
    for (size_t i = 0; i < censor->footprint->count; i++) {
        const char *name = censor->footprint->parts[i].stream->name;
        if (keys_list_has(keys_get(entry->detail, "streams"), name) ||
            (stream && strcmp(stream, name) == 0))
            return true;
    }
    return false;
}

static void note_query(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    if (!is_about_streams(censor, entry))
        return;
    const char *sql = keys_get_text(entry->detail, "sql");
    const char *contract = name_after(entry, SLICE("contract/"));
    if (sql)
        bag_add(&censor->texts, hash_text(sql));
    if (contract && !keys_list_has(censor->tables, contract))
        json_array_append_new(censor->tables, json_string(contract));
}

/* An ending such as _hour may follow the name. */
static bool names_table(const struct censor *censor, const char *sql)
{
    for (size_t i = 0; i < json_array_size(censor->tables); i++) {
        const char *name = json_string_value(json_array_get(censor->tables, i));
        for (const char *at = sql; (at = strcasestr(at, name)); at++)
            if ((at == sql || !isalnum((uint8_t)at[-1])) && !isalnum((uint8_t)at[strlen(name)]))
                return true;
    }
    return false;
}

/* A query that read no table, or those of several parties, has its text under the hub's name. */
static json_t *without_text(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    const char *sql = keys_get_text(entry->detail, "sql");
    if (!sql || (bag_count(&censor->texts, hash_text(sql)) == 0 &&
                 !(name_after(entry, SLICE("hub/")) && names_table(censor, sql))))
        return NULL;
    json_t *detail = json_copy(entry->detail);
    json_object_del(detail, "sql");
    return detail;
}

int censor_queries(struct audit *audit, const struct snapshot *snapshot,
                   const struct footprint *footprint, bool is_rehearsal, uint64_t *count,
                   struct error *err)
{
    if (footprint->count == 0)
        return 0;
    struct censor censor = {footprint, .tables = list_tables(snapshot, footprint)};
    const struct audit_search all = {0};
    int result = audit_each(audit, &all, note_query, &censor, err) < 0
                     ? -1
                     : audit_erase(audit, &all, without_text, &censor, is_rehearsal, count, err);
    bag_free(&censor.texts);
    json_decref(censor.tables);
    return result;
}
