/* /v1/contracts/{name}/export: a manifest that lists parts, and each of those as Parquet. */
#include "access/rights.h"
#include "api/routes.h"
#include "api/viewing.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "contract/contract.h"
#include "contract/odcs.h"
#include "lake/readback.h"

#include <inttypes.h>

/* Of numbers, this many take a quarter of the largest result. */
#define PART_VALUES 4000000
#define PARTS_MAX 99999

struct delivery {
    struct request *request;
    const struct snapshot *snapshot;
    const struct contract *contract;
    enum tier tier;
    int64_t now;
};

static int check_rights(const struct delivery *delivery, struct error *err)
{
    const struct contract *contract = delivery->contract;
    const char *name = delivery->request->name;
    uint64_t caller = delivery->request->caller;
    const char *only = delivery->request->only_contract;
    if (only && strcmp(only, name) != 0)
        return error_set(err, ERROR_FORBIDDEN, "the token is only for reading the contract \"%s\"",
                         only);
    if (caller != contract->consumer && !rights_is_admin(caller))
        return error_set(err, ERROR_FORBIDDEN,
                         "only the consumer of \"%s\" can export it: its provider has weir "
                         "contract preview, and weir sql --format parquet",
                         name);
    if (!contract_is_live(contract, delivery->now))
        return error_set(err, ERROR_FORBIDDEN, "the contract \"%s\" %s", name,
                         contract->agreed ? "has ended" : "is not agreed");
    if (!contract->agreed->terms.allows_reproduction)
        return error_set(err, ERROR_FORBIDDEN,
                         "the contract \"%s\" does not allow reproduction: propose it again with "
                         "rights: {reproduction: true}",
                         name);
    return 0;
}

/* Leaves *value alone if the parameter is absent. */
static int get_count(const struct delivery *delivery, const char *name, int64_t *value,
                     struct error *err)
{
    const char *text = NULL;
    if (request_parameter(delivery->request, name, &text, err) < 0)
        return -1;
    return text && quantity_parse_count(text, value, err) < 0 ? error_prefix(err, "%s", name) : 0;
}

/* The same. */
static int get_time(const struct delivery *delivery, const char *name, int64_t *time,
                    struct error *err)
{
    const char *text = NULL;
    bool has_zone = false;
    if (request_parameter(delivery->request, name, &text, err) < 0)
        return -1;
    if (text && !timestamp_parse(slice_of(text), time, &has_zone))
        return error_set(err, ERROR_INVALID, "%s: give a time such as 2027-01-31T00:00:00Z", name);
    return 0;
}

static int choose_tier(struct delivery *delivery, struct error *err)
{
    const char *text = NULL;
    if (request_parameter(delivery->request, "resolution", &text, err) < 0)
        return -1;
    enum tier finest = delivery->contract->agreed->terms.resolution;
    for (delivery->tier = finest; text && delivery->tier <= TIER_DAY; delivery->tier++)
        if (strcmp(text, tier_names[delivery->tier]) == 0)
            return 0;
    return text ? error_set(err, ERROR_INVALID,
                            "resolution: give one of raw, minute, hour and day that is no finer "
                            "than the contract's, which is %s",
                            tier_names[finest])
                : 0;
}

/* On success, end with close_table. */
static int open_table(const struct delivery *delivery, const struct document *share,
                      struct viewing *viewing, struct error *err)
{
    uint64_t caller = delivery->request->caller;
    const struct view *view = share ? share_view_for(share, caller, delivery->now) : NULL;
    if (!view) {
        error_format(err, ERROR_FORBIDDEN, "the contract is not in force");
        if (share)
            viewing_explain(share, caller, delivery->tier, delivery->now, err);
        return -1;
    }
    if (viewing_open(viewing, delivery->request, view, delivery->tier, err) == 0)
        return 0;
    viewing_free(&viewing->table);
    return -1;
}

static int close_table(struct viewing *viewing, const struct document *share, int result,
                       struct error *err)
{
    viewing_free(&viewing->table);
    return viewing_confirm(viewing->request, share, err) < 0 ? -1 : result;
}

static void write_rows_between(struct buffer *sql, int64_t from, int64_t until)
{
    buffer_append_text(sql, "FROM " VIEWING_TABLE " WHERE ts >= ");
    lake_write_time(sql, from);
    buffer_append_text(sql, " AND ts < ");
    lake_write_time(sql, until);
}

/* Where the part that begins at `from` ends; NEVER if it is the last. Rows come roughly by time,
 * so the first query reads no further than it must, and bounds the second. */
static int find_end(const struct viewing *viewing, int64_t from, int64_t rows, int64_t *end,
                    struct error *err)
{
    struct buffer sql = {0};
    int64_t bound = from;
    buffer_append_text(&sql, "SELECT epoch_us(max(ts)) FROM (SELECT ts ");
    write_rows_between(&sql, from, SCENE_TIME_MAX);
    buffer_printf(&sql, " LIMIT %" PRId64 ")", rows + 1);
    int result = viewing_integer(viewing, buffer_text(&sql), &bound, err);
    sql.length = 0;
    buffer_append_text(&sql, "SELECT epoch_us(ts) ");
    write_rows_between(&sql, from, bound + 1);
    buffer_printf(&sql, " ORDER BY ts LIMIT 1 OFFSET %" PRId64, rows);
    *end = NEVER;
    if (result == 0)
        result = viewing_integer(viewing, buffer_text(&sql), end, err);
    buffer_free(&sql);
    /* The rows of one time cannot be parted. */
    *end = MAX(*end, from + 1);
    return result;
}

static int list_parts(const struct delivery *delivery, size_t stream, int64_t rows, json_t *parts,
                      struct error *err)
{
    const struct contract_revision *agreed = delivery->contract->agreed;
    const char *name = agreed->streams[stream].table;
    const struct document *share = snapshot_find(delivery->snapshot, &share_kind, name);
    struct viewing viewing;
    if (open_table(delivery, share, &viewing, err) < 0)
        return -1;
    int64_t most = PART_VALUES / (int64_t)scene_shown_count(&viewing.table.scene);
    char *table = viewing_table_name(name, delivery->tier);
    int result = 0;
    for (int64_t from = SCENE_TIME_MIN, end = from; result == 0 && end != NEVER; from = end) {
        result = json_array_size(parts) < PARTS_MAX
                     ? find_end(&viewing, from, rows ? MIN(rows, most) : most, &end, err)
                     : error_set(err, ERROR_TOO_LARGE, "that makes more than %d parts", PARTS_MAX);
        json_array_append_new(parts, json_pack("{ssssso*so*}", "table", table, "stream",
                                               agreed->terms.streams[stream], "from",
                                               from == SCENE_TIME_MIN ? NULL : keys_from_time(from),
                                               "until", end == NEVER ? NULL : keys_from_time(end)));
    }
    free(table);
    return close_table(&viewing, share, result, err);
}

/* Each stream has a table for every tier from the contract's resolution on, the finest first. */
static json_t *describe_tables(const struct delivery *delivery)
{
    const struct contract_revision *agreed = delivery->contract->agreed;
    json_t *all = odcs_describe_schema(delivery->snapshot, delivery->contract, agreed);
    json_t *exported = json_array();
    size_t tiers = TIER_DAY + 1 - agreed->terms.resolution;
    for (size_t i = delivery->tier - agreed->terms.resolution; i < json_array_size(all); i += tiers)
        json_array_append(exported, json_array_get(all, i));
    json_decref(all);
    return exported;
}

static int send_manifest(const struct delivery *delivery, struct error *err)
{
    const struct contract *contract = delivery->contract;
    const struct contract_revision *agreed = contract->agreed;
    json_t *parts = json_array();
    int64_t rows = 0;
    int result = get_count(delivery, "rows", &rows, err);
    for (size_t i = 0; result == 0 && i < agreed->terms.stream_count; i++)
        result = list_parts(delivery, i, rows, parts, err);
    if (result == 0)
        request_reply_json(delivery->request,
                           json_pack("{sssIsssssososssOsosO}", "contract", delivery->request->name,
                                     "revision", (json_int_t)agreed->number, "provider",
                                     contract->provider_name, "consumer", contract->consumer_name,
                                     "agreed", keys_from_time(agreed->agreed_at), "exported",
                                     keys_from_time(delivery->now), "resolution",
                                     tier_names[delivery->tier], "terms", agreed->terms.given,
                                     "schema", describe_tables(delivery), "parts", parts));
    json_decref(parts);
    return result;
}

static int send_part(const struct delivery *delivery, const char *stream, struct error *err)
{
    const struct contract_revision *agreed = delivery->contract->agreed;
    int64_t from = SCENE_TIME_MIN;
    int64_t until = SCENE_TIME_MAX;
    int64_t revision = agreed->number;
    if (get_time(delivery, "from", &from, err) < 0 ||
        get_time(delivery, "until", &until, err) < 0 ||
        get_count(delivery, "revision", &revision, err) < 0)
        return -1;
    if (revision != agreed->number)
        return error_set(err, ERROR_CONFLICT, "the contract has been amended: export it again");
    size_t index = 0;
    while (index < agreed->terms.stream_count && strcmp(agreed->terms.streams[index], stream) != 0)
        index++;
    if (index == agreed->terms.stream_count)
        return error_set(err, ERROR_NOT_FOUND, "the contract has no stream \"%.100s\"", stream);

    const struct document *share =
        snapshot_find(delivery->snapshot, &share_kind, agreed->streams[index].table);
    struct viewing viewing;
    if (open_table(delivery, share, &viewing, err) < 0)
        return -1;
    struct buffer sql = {0};
    write_rows_between(&sql, from, until);
    delivery->request->media_type = MEDIA_PARQUET;
    request_note(delivery->request, "part",
                 json_pack("{ssso*so*}", "stream", stream, "from",
                           from == SCENE_TIME_MIN ? NULL : keys_from_time(from), "until",
                           until == SCENE_TIME_MAX ? NULL : keys_from_time(until)));
    int result =
        viewing_query(&viewing, buffer_text(&sql), QUERY_PARQUET, &delivery->request->reply, err);
    buffer_free(&sql);
    return close_table(&viewing, share, result, err);
}

static int answer(struct delivery *delivery, struct error *err)
{
    struct request *request = delivery->request;
    const struct document *contract =
        snapshot_find(delivery->snapshot, &contract_kind, request->name);
    if (!contract || !rights_may_see(request->caller, contract))
        return error_set(err, ERROR_NOT_FOUND, "there is no contract \"%.100s\"", request->name);
    delivery->contract = contract->spec;
    const char *stream = NULL;
    /* It may have been amended since the gate judged it. */
    if (!request_admit(request, ACTION_EXPORT, contract, err) || check_rights(delivery, err) < 0 ||
        choose_tier(delivery, err) < 0 || request_parameter(request, "stream", &stream, err) < 0)
        return -1;
    return stream ? send_part(delivery, stream, err) : send_manifest(delivery, err);
}

static int try_export(struct request *request, const void *unused, struct error *err)
{
    (void)unused;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    int result = answer(&(struct delivery){request, snapshot, .now = clock_now()}, err);
    snapshot_release(snapshot);
    return result;
}

int export_get(struct request *request, struct error *err)
{
    return viewing_persist(request, try_export, NULL, err);
}
