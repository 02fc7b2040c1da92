#include "erasure/censor.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "contract/revision.h"
#include "erasure/bag.h"

#include <xxhash.h>

static const char *const quoting_keys[] = {"sql", "error"};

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

static bool is_about_streams(const struct censor *censor, const struct audit_entry *entry)
{
    for (size_t i = 0; i < censor->footprint->count; i++) {
        const char *name = censor->footprint->parts[i].stream->name;
        if (keys_list_has(keys_get(entry->detail, "streams"), name) ||
            (entry->resource && slice_starts_with(slice_of(entry->resource), SLICE("stream/")) &&
             strcmp(entry->resource + strlen("stream/"), name) == 0))
            return true;
    }
    return false;
}

/* One that failed or was refused may have no table as its resource. */
static bool names_table(const struct censor *censor, const char *sql)
{
    for (size_t i = 0; i < json_array_size(censor->tables); i++)
        if (strcasestr(sql, json_string_value(json_array_get(censor->tables, i))))
            return true;
    return false;
}

static void note_text(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    const char *sql = keys_get_text(entry->detail, "sql");
    if (sql && (is_about_streams(censor, entry) ||
                (entry->outcome != AUDIT_OK && names_table(censor, sql))))
        bag_add(&censor->texts, hash_text(sql));
}

static json_t *without_quotes(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    const char *sql = keys_get_text(entry->detail, "sql");
    if (sql ? bag_count(&censor->texts, hash_text(sql)) == 0
            : !keys_get(entry->detail, "error") || !is_about_streams(censor, entry))
        return NULL;
    json_t *detail = json_copy(entry->detail);
    for (size_t i = 0; i < COUNT_OF(quoting_keys); i++)
        json_object_del(detail, quoting_keys[i]);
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
    int result = audit_each(audit, &all, note_text, &censor, err) < 0
                     ? -1
                     : audit_erase(audit, &all, without_quotes, &censor, is_rehearsal, count, err);
    bag_free(&censor.texts);
    json_decref(censor.tables);
    return result;
}
