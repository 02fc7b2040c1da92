#include "contract/odcs.h"

#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/billing/money.h"
#include "contract/odcs_schema.h"
#include "contract/personal/binding.h"
#include "contract/status.h"

#include <inttypes.h>

/* How the standard files each measure. */
static const struct {
    const char *dimension, *description;
    const char *service_level; /* or NULL */
    bool is_duration;
} measures[QUALITY_MEASURES] = {
    [QUALITY_COMPLETENESS] = {"completeness",
                              "The share of messages that have every required field", NULL, false},
    [QUALITY_CONFORMITY] = {"conformity",
                            "The share of messages whose values have the declared type and domain",
                            NULL, false},
    [QUALITY_AVAILABILITY] = {"coverage", "The share of the time that is covered by readings",
                              "availability", false},
    [QUALITY_AGE] = {"timeliness", "The mean time from a reading to its arrival", "latency", true},
    [QUALITY_CURRENCY] = {"timeliness", "The mean time from a reading until it is on the feed",
                          "latency", true},
};

struct amount {
    json_t *value;
    const char *unit;
};

/* In the largest unit of which it is a whole number. */
static struct amount amount_of_duration(int64_t duration)
{
    static const struct {
        int64_t length;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}, {SECOND, "s"}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (duration % units[i].length == 0)
            return (struct amount){json_integer(duration / units[i].length), units[i].name};
    return (struct amount){odcs_number((double)duration / MILLISECOND), "ms"};
}

static struct amount level_of(const struct quality_terms *terms, enum quality_measure measure)
{
    return measures[measure].is_duration
               ? amount_of_duration((int64_t)terms->levels[measure])
               : (struct amount){odcs_number(terms->levels[measure]), "percent"};
}

/* The standard's own metrics count a table's rows, and these count messages, rejected ones too. */
static json_t *describe_measure(const struct quality_terms *terms, enum quality_measure measure)
{
    struct amount level = level_of(terms, measure);
    return json_pack(
        "{ss ss ss ss ss ss s{so}}", "name", terms_measure_names[measure], "description",
        measures[measure].description, "dimension", measures[measure].dimension, "unit", level.unit,
        "type", "custom", "engine", "weir", "implementation",
        measures[measure].is_duration ? "mustBeLessOrEqualTo" : "mustBeGreaterOrEqualTo",
        level.value);
}

static json_t *describe_metric(const struct metric_term *metric)
{
    return json_pack("{ss ss ss s{ss so* so*}}", "name", metric->name, "type", "custom", "engine",
                     "weir", "implementation", "value", metric->expression,
                     "mustBeGreaterOrEqualTo", odcs_number(metric->minimum), "mustBeLessOrEqualTo",
                     odcs_number(metric->maximum));
}

static void set_unless_empty(json_t *object, const char *key, json_t *list)
{
    if (json_array_size(list) > 0)
        json_object_set(object, key, list);
    json_decref(list);
}

static json_t *describe_quality(const struct quality_terms *terms)
{
    json_t *rules = json_array();
    for (enum quality_measure measure = 0; measure < QUALITY_MEASURES; measure++)
        if (terms->is_promised[measure])
            json_array_append_new(rules, describe_measure(terms, measure));
    for (size_t i = 0; i < terms->metric_count; i++)
        json_array_append_new(rules, describe_metric(&terms->metrics[i]));
    return rules;
}

json_t *odcs_describe_schema(const struct snapshot *snapshot, const struct contract *contract,
                             const struct contract_revision *revision)
{
    json_t *schema = json_array();
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        size_t finest = json_array_size(schema);
        struct covered_stream shown = revision->streams[i];
        struct view *shape =
            binding_shape(snapshot, contract->key, revision, i, &(struct error){0});
        shown.view = shape ? shape : shown.view;
        odcs_append_tables(schema, &shown);
        view_free(shape);
        set_unless_empty(json_array_get(schema, finest), "quality",
                         describe_quality(&revision->terms.quality));
    }
    return schema;
}

static void add_frequency(json_t *levels, const struct covered_stream *stream)
{
    if (stream->spec->every == 0)
        return;
    struct amount every = amount_of_duration(stream->spec->every);
    char *table = odcs_table_name(stream, stream->view->resolution);
    json_array_append_new(levels,
                          json_pack("{ss so ss ss+ ss}", "property", "frequency", "value",
                                    every.value, "unit", every.unit, "element", table, ".ts",
                                    "description", "How often each device is meant to report"));
    free(table);
}

static void add_moment(json_t *levels, const char *property, int64_t time)
{
    if (time != 0 && time != NEVER)
        json_array_append_new(
            levels, json_pack("{ss so}", "property", property, "value", keys_from_time(time)));
}

static json_t *describe_service_levels(const struct contract *contract,
                                       const struct contract_revision *revision)
{
    const struct contract_terms *terms = &revision->terms;
    json_t *levels = json_array();
    for (enum quality_measure measure = 0; measure < QUALITY_MEASURES; measure++) {
        if (!terms->quality.is_promised[measure] || !measures[measure].service_level)
            continue;
        struct amount level = level_of(&terms->quality, measure);
        json_array_append_new(
            levels, json_pack("{ss ss so ss ss}", "id", terms_measure_names[measure], "property",
                              measures[measure].service_level, "value", level.value, "unit",
                              level.unit, "description", measures[measure].description));
    }
    add_moment(levels, "generalAvailability", contract->agreed ? contract->starts : terms->from);
    add_moment(levels, "endOfLife", contract->agreed ? contract->ends : terms->until);
    return levels;
}

/* The standard knows no MQTT server. */
static json_t *describe_servers(const char *name, const char *origin)
{
    json_t *servers = json_array();
    if (origin)
        json_array_append_new(servers, json_pack("{ss ss ss ss+}", "server", "sql", "type", "api",
                                                 "description", "SQL over HTTP", "location", origin,
                                                 "/v1/sql"));
    json_array_append_new(servers,
                          json_pack("{ss ss ss ss ss++}", "server", "feed", "type", "custom",
                                    "description", "The live feed, over MQTT", "format", "json",
                                    "stream", SHARE_FEED_PREFIX, name, "/#"));
    return servers;
}

/* The standard's amount is a number, which readers take as a binary fraction. */
static void add_price(json_t *out, const struct price *price)
{
    if (!price->currency[0])
        return;
    char amount[MONEY_SIZE];
    money_format_price(price, amount);
    json_object_set_new(out, "price",
                        json_pack("{so ss ss}", "priceAmount", odcs_number(strtod(amount, NULL)),
                                  "priceCurrency", price->currency, "priceUnit",
                                  price_basis_names[price->per]));
    odcs_add_custom(out, "exactPriceAmount", json_string(amount));
}

/* A reader of the standard cannot know that a right that is not named is withheld. */
static json_t *describe_rights(const json_t *given)
{
    static const char *const names[] = {"derivation", "collection", "reproduction", "commercial"};
    json_t *rights = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_object_set_new(rights, names[i],
                            json_boolean(json_is_true(keys_get(given, names[i]))));
    return rights;
}

static void add_other_terms(json_t *out, json_t *given)
{
    const char *key = NULL;
    json_t *value = NULL;
    odcs_add_custom(out, "rights", describe_rights(keys_get(given, "rights")));
    json_object_foreach(given, key, value)
        if (strcmp(key, "rights") != 0 && strcmp(key, "price") != 0 && strcmp(key, "purpose") != 0)
            odcs_add_custom(out, key, json_incref(keys_get(given, key)));
}

static json_t *describe_heading(const struct document *document,
                                const struct contract_revision *revision, const char *state)
{
    const char *provider = ((const struct contract *)document->spec)->provider_name;
    const char *purpose = keys_get_text(revision->terms.given, "purpose");
    bool has_ended = strcmp(state, contract_state_names[CONTRACT_ENDED]) == 0;
    return json_pack(
        "{ss ss so ss so ss so* s{ss}}", "apiVersion", "v3.1.0", "kind", "DataContract", "id",
        json_sprintf("urn:weir:%s:%s", provider, document->name), "name", document->name, "version",
        json_sprintf("%" PRId64 ".0.0", revision->number), "status", has_ended ? "retired" : state,
        "description", purpose ? json_pack("{ss}", "purpose", purpose) : NULL, "team", "name",
        provider);
}

json_t *odcs_describe(const struct snapshot *snapshot, const struct document *document,
                      uint64_t caller, const char *origin, int64_t now)
{
    const struct contract *contract = document->spec;
    const struct contract_revision *revision =
        contract->agreed ? contract->agreed : contract_current(contract);
    json_t *shown = status_render(snapshot, document, caller, now);
    const json_t *status = keys_get(shown, "status");
    bool shows_streams = contract->agreed || keys_get(status, "schemas");
    json_t *out = describe_heading(document, revision, keys_get_text(status, "state"));
    json_decref(shown);
    json_object_set_new(out, "servers", describe_servers(document->name, origin));
    if (shows_streams)
        json_object_set_new(out, "schema", odcs_describe_schema(snapshot, contract, revision));
    json_t *levels = describe_service_levels(contract, revision);
    for (size_t i = 0; shows_streams && i < revision->terms.stream_count; i++)
        add_frequency(levels, &revision->streams[i]);
    set_unless_empty(out, "slaProperties", levels);
    add_price(out, &revision->terms.price);
    odcs_add_custom(out, "provider", json_string(contract->provider_name));
    add_other_terms(out, revision->terms.given);
    return out;
}
