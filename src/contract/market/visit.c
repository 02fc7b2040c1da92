#include "base/memory.h"
#include "base/quantity.h"
#include "contract/market/internal.h"

static int load_rating(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct ratings *ratings = context;
    struct rating rating = {(uint64_t)sqlite3_column_int64(row, 0),
                            (uint64_t)sqlite3_column_int64(row, 1), sqlite3_column_int(row, 2)};
    ARRAY_PUSH(ratings->each, ratings->count, ratings->capacity, rating);
    return 0;
}

int visit_begin(struct visit *visit, const struct market *market, struct error *err)
{
    *visit = (struct visit){.market = market, .snapshot = catalog_snapshot(market->catalog)};
    return database_each(catalog_database(market->catalog),
                         "SELECT stream, party, stars FROM ratings ORDER BY stream", load_rating,
                         &visit->ratings, err);
}

void visit_end(struct visit *visit)
{
    snapshot_release(visit->snapshot);
    free(visit->ratings.each);
}

int visit_refuse_unknown(const char *name, struct error *err)
{
    return error_set(err, ERROR_NOT_FOUND, "there is no offer \"%.100s\"", name);
}

int visit_read_limit(const json_t *question, size_t most, size_t *limit, struct error *err)
{
    const json_t *given = keys_get(question, "limit");
    int64_t count = json_integer_value(given);
    if (!given)
        return 0;
    if ((json_is_string(given) &&
         quantity_parse_count(json_string_value(given), &count, err) < 0) ||
        count < 1 || (size_t)count > most)
        return error_set(err, ERROR_INVALID, "\"limit\" must be from 1 to %zu", most);
    *limit = (size_t)count;
    return 0;
}

void visit_find_contracted(const struct visit *visit, bool only_started, struct map *streams)
{
    const struct shelf *contracts = snapshot_shelf(visit->snapshot, &contract_kind);
    for (size_t i = 0; i < contracts->count; i++) {
        const struct contract *contract = contracts->documents[i]->spec;
        if (contract->consumer != visit->market->caller || !contract->agreed ||
            contract->ends <= contract->starts ||
            (only_started && contract->starts > visit->market->now))
            continue;
        for (size_t j = 0; j < contract->agreed->terms.stream_count; j++) {
            uint64_t id = contract->agreed->streams[j].view->stream;
            if (!map_find(streams, MAP_KEY(id)))
                map_add(streams, MAP_KEY(id), 0);
        }
    }
}
