#include "erasure/censor.h"

#include "access/rights.h"
#include "base/bag.h"
#include "base/clock.h"
#include "catalog/keys.h"
#include "contract/revision.h"
#include "erasure/quotation.h"
#include "refine/stream.h"

#include <xxhash.h>

struct censor {
    const struct footprint *footprint;
    json_t *tables; /* the names of the streams, and of the contracts on them */
    /* A query has an entry for each table that it read, and each has its text. */
    struct bag texts;
    struct map parties;  /* that have had to do with those tables, by id */
    struct buffer names; /* of the tables and their fields */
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

static void note_entry(void *context, const struct audit_entry *entry)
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
    if (entry->outcome != AUDIT_REFUSED && !map_find(&censor->parties, MAP_KEY(entry->party)))
        map_add(&censor->parties, MAP_KEY(entry->party), 1);
}

static void list_names(struct censor *censor)
{
    for (size_t i = 0; i < json_array_size(censor->tables); i++)
        buffer_printf(&censor->names, "%s ", json_string_value(json_array_get(censor->tables, i)));
    for (size_t i = 0; i < censor->footprint->count; i++) {
        const struct stream_spec *spec = censor->footprint->parts[i].stream->spec;
        for (size_t j = 0; j < spec->field_count; j++)
            buffer_printf(&censor->names, "%s ", spec->fields[j].name);
    }
}

/* An ending such as _hour may follow the name. */
static bool names_table(const struct censor *censor, const char *sql)
{
    for (size_t i = 0; i < json_array_size(censor->tables); i++)
        if (quotation_has_word(sql, slice_of(json_string_value(json_array_get(censor->tables, i)))))
            return true;
    return false;
}

static bool may_know_readings(const struct censor *censor, uint64_t party)
{
    for (size_t i = 0; i < censor->footprint->count; i++)
        if (censor->footprint->parts[i].stream->owner == party)
            return true;
    return rights_is_admin(party) || map_find(&censor->parties, MAP_KEY(party));
}

/* The entry does not tell what a query was about if that failed, or is under the hub's name: it
 * read no table, the trail itself, or the tables of several parties. */
static bool is_concerned(struct censor *censor, const struct audit_entry *entry, const char *sql)
{
    if (bag_count(&censor->texts, hash_text(sql)) > 0)
        return true;
    return (entry->outcome != AUDIT_OK || name_after(entry, SLICE("hub/"))) &&
           (may_know_readings(censor, entry->party) || names_table(censor, sql));
}

static json_t *without_text(void *context, const struct audit_entry *entry)
{
    struct censor *censor = context;
    const char *sql = keys_get_text(entry->detail, "sql");
    if (!sql || !is_concerned(censor, entry, sql) ||
        !quotation_is_possible(sql, buffer_text(&censor->names), entry->outcome == AUDIT_OK))
        return NULL;
    json_t *detail = json_copy(entry->detail);
    json_object_del(detail, "sql");
    return detail;
}

int censor_queries(struct audit *audit, const struct censorship *asked, uint64_t *count,
                   struct error *err)
{
    if (asked->from == NEVER)
        return 0;
    struct censor censor = {asked->footprint,
                            .tables = list_tables(asked->snapshot, asked->footprint)};
    int result = audit_each(audit, &(struct audit_search){0}, note_entry, &censor, err);
    list_names(&censor);
    if (result == 0)
        result = audit_erase(audit, &(struct audit_search){.from = asked->from}, without_text,
                             &censor, asked->is_rehearsal, count, err);
    bag_free(&censor.texts);
    map_clear(&censor.parties);
    buffer_free(&censor.names);
    json_decref(censor.tables);
    return result;
}
