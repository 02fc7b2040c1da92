/* Who may rate a stream, and keeping what they say. */
#include "access/rights.h"
#include "contract/market/internal.h"

static const struct key rating_keys[] = {{"stars", KEY_NUMBER, true}, {0}};

static int read_stars(json_t *body, int *stars, struct error *err)
{
    if (keys_check(body, rating_keys, err) < 0)
        return -1;
    for (*stars = 1; *stars <= STARS_MAX; ++*stars)
        if (json_number_value(keys_get(body, "stars")) == *stars)
            return 0;
    return error_set(err, ERROR_INVALID, "\"stars\" must be a whole number from 1 to %d",
                     STARS_MAX);
}

/* A rating shows that its party had a contract, even once that has been deleted. */
static bool has_had(const struct visit *visit, const struct document *stream)
{
    struct map contracted = {0};
    visit_find_contracted(visit, true, &contracted);
    bool is_contracted = map_find(&contracted, MAP_KEY(stream->id)) != NULL;
    map_clear(&contracted);
    return is_contracted ||
           ratings_reputation(&visit->ratings, stream->id, visit->market->caller).own > 0;
}

static int find_rateable(const struct visit *visit, const char *name, uint64_t *id,
                         struct error *err)
{
    uint64_t caller = visit->market->caller;
    const struct document *stream = snapshot_find(visit->snapshot, &stream_kind, name);
    if (!stream)
        return visit_refuse_unknown(name, err);
    *id = stream->id;
    if (stream->owner == caller)
        return error_set(err, ERROR_FORBIDDEN, "a party cannot rate its own stream");
    if (has_had(visit, stream))
        return 0;
    if (!offer_of(stream) && !rights_may_see(caller, stream))
        return visit_refuse_unknown(name, err);
    return error_set(err, ERROR_FORBIDDEN,
                     "only a consumer whose contract for \"%s\" has started may rate it", name);
}

/* The stream or the party may have been deleted meanwhile, which would have taken the rating. */
static int store(struct database *database, void *context, struct error *err)
{
    const struct rating *rating = context;
    return database_run(database, err,
                        "INSERT OR REPLACE INTO ratings SELECT stream.id, party.id, ?3"
                        " FROM documents stream, documents party"
                        " WHERE stream.id = ?1 AND party.id = ?2",
                        "iii", rating->stream, rating->party, (int64_t)rating->stars);
}

static int rate(const struct market *market, const char *name, struct rating *rating,
                struct error *err)
{
    struct visit visit;
    bool may_rate = visit_begin(&visit, market, err) == 0 &&
                    find_rateable(&visit, name, &rating->stream, err) == 0;
    visit_end(&visit);
    return may_rate ? database_transact(catalog_database(market->catalog), store, rating, err) : -1;
}

json_t *market_rate(const struct market *market, const char *name, json_t *body, struct error *err)
{
    struct rating rating = {.party = market->caller};
    struct visit visit = {0};
    json_t *reply = NULL;
    if (read_stars(body, &rating.stars, err) == 0 && rate(market, name, &rating, err) == 0 &&
        visit_begin(&visit, market, err) == 0)
        reply = listing_describe_rating(
            ratings_reputation(&visit.ratings, rating.stream, market->caller));
    visit_end(&visit);
    return reply;
}
