#include "api/routes.h"

#include "api/resources.h"
#include "base/memory.h"

const struct api_route routes[] = {
    {"GET", "/", console_page, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0, "The web console"},
    {"GET", "/console/{name}", console_asset, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "One of the console's files"},
    {"GET", "/healthz", health_get, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "Whether the hub takes messages"},
    {"GET", "/metrics", metrics_get, AUDIENCE_ADMIN, ACTION_READ, ABOUT_HUB, 0,
     "Figures for Prometheus"},
    {"GET", "/v1/openapi.json", openapi_get, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "This description"},
    {"GET", "/v1/caller", caller_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_NOTHING, 0,
     "The party whose token this is"},
    {"GET", "/v1/ports", ports_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_NOTHING, 0,
     "The ports on which the hub takes MQTT"},
    {"GET", "/v1/sql", sql_get, AUDIENCE_READERS, ACTION_QUERY, ABOUT_TABLES, 0,
     "Run the SELECT in the parameter q"},
    {"POST", "/v1/sql", sql_post, AUDIENCE_READERS, ACTION_QUERY, ABOUT_TABLES, 2 * MIB,
     "Run the SELECT in the body's sql"},
    {"POST", "/v1/flush", flush_post, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_HUB, KIB,
     "Write all that was acknowledged to the lake"},
    {"GET", "/v1/{kinds}", documents_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_DOCUMENT, 0,
     "List the visible documents"},
    {"GET", "/v1/{kinds}/{name}", documents_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_DOCUMENT, 0,
     "Get a document"},
    {"PUT", "/v1/{kinds}/{name}", documents_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_DOCUMENT,
     MIB, "Create or replace a document"},
    {"DELETE", "/v1/{kinds}/{name}", documents_delete, AUDIENCE_PARTIES, ACTION_DELETE,
     ABOUT_DOCUMENT, 0, "Delete a document, and any data that is its own"},
    {"POST", "/v1/parties/{name}/tokens", tokens_post, AUDIENCE_PARTIES, ACTION_ISSUE, ABOUT_PARTY,
     MIB, "Make a token, or admit a client certificate"},
    {"GET", "/v1/parties/{name}/tokens", tokens_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_PARTY, 0,
     "List a party's credentials, without their secrets"},
    {"DELETE", "/v1/parties/{name}/tokens/{id}", tokens_delete, AUDIENCE_PARTIES, ACTION_REVOKE,
     ABOUT_TOKEN, 0, "Revoke a party's credential"},
    {"POST", "/v1/parties/{name}/mosquitto", mosquitto_post, AUDIENCE_ADMIN, ACTION_ISSUE,
     ABOUT_PARTY, 80 * MIB, "Import Mosquitto's password and ACL files as a party's credentials"},
    {"GET", "/v1/tokens", tokens_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_PARTY, 0,
     "List all visible credentials"},
    {"DELETE", "/v1/tokens/{id}", tokens_delete, AUDIENCE_PARTIES, ACTION_REVOKE, ABOUT_TOKEN, 0,
     "Revoke a credential, whichever visible party has it"},
    {"POST", "/v1/streams/{name}/readings", readings_post, AUDIENCE_PARTIES, ACTION_PUBLISH,
     ABOUT_STREAM, 16 * MIB, "Store readings, making the stream if it is absent"},
    {"GET", "/v1/streams/{name}/devices", devices_list, AUDIENCE_PARTIES, ACTION_QUERY,
     ABOUT_STREAM, 0, "List each device's last reading, last seen, location and metadata"},
    {"PUT", "/v1/streams/{name}/devices", devices_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_STREAM,
     64 * KIB, "Set the metadata of the device in the parameter device"},
    {"POST", "/v1/streams/{name}/reprocess", reprocess_post, AUDIENCE_PARTIES, ACTION_REPROCESS,
     ABOUT_STREAM, KIB, "Run the messages logged since the body's since through the stream again"},
    {"POST", "/v1/contracts/{name}/accept", contract_accept, AUDIENCE_PARTIES, ACTION_ACCEPT,
     ABOUT_CONTRACT, KIB, "Accept the revision in the body"},
    {"POST", "/v1/contracts/{name}/reject", contract_reject, AUDIENCE_PARTIES, ACTION_REJECT,
     ABOUT_CONTRACT, 4 * KIB, "Turn down or withdraw what is proposed"},
    {"POST", "/v1/contracts/{name}/suspend", contract_suspend, AUDIENCE_PARTIES, ACTION_SUSPEND,
     ABOUT_CONTRACT, 4 * KIB, "Stop a contract for the time being"},
    {"POST", "/v1/contracts/{name}/resume", contract_resume, AUDIENCE_PARTIES, ACTION_RESUME,
     ABOUT_CONTRACT, 4 * KIB, "Lift the caller's suspension"},
    {"POST", "/v1/contracts/{name}/terminate", contract_terminate, AUDIENCE_PARTIES,
     ACTION_TERMINATE, ABOUT_CONTRACT, 4 * KIB, "End a contract now"},
    {"GET", "/v1/contracts/{name}/revisions", contract_revisions, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_CONTRACT, 0, "List all terms that were proposed, and what became of them"},
    {"POST", "/v1/contracts/{name}/preview", preview_post, AUDIENCE_PARTIES, ACTION_PREVIEW,
     ABOUT_CONTRACT, MIB, "Show the provider what the consumer would see, and how the past scores"},
    {"GET", "/v1/contracts/{name}/export", export_get, AUDIENCE_READERS, ACTION_EXPORT,
     ABOUT_CONTRACT, 0, "Copy readings out as Parquet, if the contract allows reproduction"},
    {"GET", "/v1/contracts/{name}/quality", quality_get, AUDIENCE_PARTIES, ACTION_QUERY,
     ABOUT_CONTRACT, 0, "Each device's measured quality, in all and by window"},
    {"GET", "/v1/contracts/{name}/statements", statements_list, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_CONTRACT, 0, "List usage, amount due and violations by billing period"},
    {"GET", "/v1/contracts/{name}/odcs", odcs_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_CONTRACT, 0,
     "The contract in the Open Data Contract Standard 3.1"},
    {"POST", "/v1/subjects", subjects_post, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_SUBJECT, 32 * MIB,
     "Load subjects and consents from CSV"},
    {"GET", "/v1/subjects/{name}/consents", consents_list, AUDIENCE_SUBJECT, ACTION_READ,
     ABOUT_SUBJECT, 0, "List each purpose, the subject's answer to it, and who reads under it"},
    {"PUT", "/v1/subjects/{name}/consents/{id}", consent_put, AUDIENCE_SUBJECT, ACTION_CONSENT,
     ABOUT_SUBJECT, 64 * KIB, "Consent to a purpose, with the optional fields in the body"},
    {"GET", "/v1/subjects/{name}/consents/{id}", consent_get, AUDIENCE_SUBJECT, ACTION_READ,
     ABOUT_SUBJECT, 0, "Look up a consent to a purpose"},
    {"DELETE", "/v1/subjects/{name}/consents/{id}", consent_delete, AUDIENCE_SUBJECT,
     ACTION_WITHDRAW, ABOUT_SUBJECT, 0, "Withdraw a consent to a purpose"},
    {"POST", "/v1/subjects/{name}/link", link_post, AUDIENCE_PARTIES, ACTION_LINK, ABOUT_SUBJECT,
     KIB, "Make a private link for the subject"},
    {"DELETE", "/v1/subjects/{name}/link", link_delete, AUDIENCE_PARTIES, ACTION_REVOKE,
     ABOUT_SUBJECT, 0, "Revoke all of the subject's links"},
    {"GET", "/me", link_page, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "The page that a private link opens"},
    {"GET", "/v1/subjects/{name}/readers", subject_readers, AUDIENCE_SUBJECT, ACTION_READ,
     ABOUT_SUBJECT, 0, "List who has read the subject's readings"},
    {"GET", "/v1/subjects/{name}/readings", subject_readings, AUDIENCE_SUBJECT, ACTION_DOWNLOAD,
     ABOUT_SUBJECT, 0, "Download the subject's readings"},
    {"POST", "/v1/subjects/{name}/erase", erase_post, AUDIENCE_SUBJECT, ACTION_ERASE, ABOUT_SUBJECT,
     KIB, "Erase the subject's readings, or with dry_run say what would go"},
    {"GET", "/v1/subjects/{name}/erasures", erasures_list, AUDIENCE_SUBJECT, ACTION_READ,
     ABOUT_SUBJECT, 0, "List the receipts of the subject's erasures"},
    {"GET", "/v1/audit/verify", audit_verify_get, AUDIENCE_ADMIN, ACTION_READ, ABOUT_HUB, 0,
     "Check the audit trail's chain of hashes"},
    {"GET", "/v1/offers", offers_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_OFFER, 0,
     "Search the streams on offer"},
    {"GET", "/v1/offers/{name}", offers_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_OFFER, 0,
     "Get one offer"},
    {"PUT", "/v1/offers/{name}/rating", rating_put, AUDIENCE_PARTIES, ACTION_RATE, ABOUT_OFFER, KIB,
     "Rate a stream that the caller has had a contract for"},
    {"GET", "/v1/recommendations", recommendations_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_OFFER,
     0, "List the offers that the caller may like"},
    {"POST", "/v1/try", trial_post, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_TABLES, 2 * MIB,
     "Run the body's process or rule on stored readings, and keep nothing"},
    {"GET", "/v1/units", units_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "List the visible compute units, and the tasks that wait for them"},
    {"GET", "/v1/indicators/topics", indicators_get_topics, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0,
     "Each topic's publishers, subscribers and share of all demand, over the network"},
    {"GET", "/v1/indicators/publishers", indicators_get_publishers, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0,
     "The subscribers that each of this hub's publishers serves, and its shares of supply"},
    {"GET", "/v1/indicators/subscribers", indicators_get_subscribers, AUDIENCE_PARTIES, ACTION_READ,
     ABOUT_HUB, 0,
     "The publishers that serve each of this hub's subscribers, and its shares of demand"},
    {"GET", "/v1/topology", topology_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "The known hubs and links, as JSON or GraphML"},
    {"GET", "/v1/peers", peers_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_HUB, 0,
     "List other hubs' links to this one"},
    {"DELETE", "/v1/peers/{id}", peers_delete, AUDIENCE_PARTIES, ACTION_DELETE, ABOUT_HUB, 0,
     "Forget another hub's link, and drop all that it is owed"},
    {"POST", "/v1/notes", notes_post, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_WHAT_IT_FINDS, 64 * KIB,
     "Pin a note, under a name that the hub makes up"},
    {"GET", "/v1/objects/{name}", objects_list, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_BUCKET, 0,
     "List a page of a bucket's objects, by key"},
    {"PUT", "/v1/objects/{name}/{key}", object_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_BUCKET,
     BODY_STREAMED, "Store an object, with metadata in X-Meta-<name> headers"},
    {"GET", "/v1/objects/{name}/{key}", object_get, AUDIENCE_PARTIES, ACTION_DOWNLOAD, ABOUT_BUCKET,
     0, "Get an object, or what a storlet makes of it; with HEAD, only its headers"},
    {"DELETE", "/v1/objects/{name}/{key}", object_delete, AUDIENCE_PARTIES, ACTION_DELETE,
     ABOUT_BUCKET, 0, "Delete an object"},
    {"GET", "/v1/search", search_get, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_HUB, 0,
     "Find objects and lake files by the condition in the parameter q"},
    {"GET", "/v1/why", why_get, AUDIENCE_PARTIES, ACTION_QUERY, ABOUT_TOPIC, 0,
     "Say what becomes of messages on the parameter topic"},
    {"POST", "/api/v2/write", influx_write, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_MEASUREMENTS,
     16 * MIB, "Store InfluxDB line protocol, as InfluxDB 2 takes it"},
    {"POST", "/write", influx_write, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_MEASUREMENTS, 16 * MIB,
     "Store InfluxDB line protocol, as InfluxDB 1 takes it"},
    {"GET", "/ping", influx_ping, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "Answer InfluxDB's clients that the hub is there"},
    {0},
};

struct match {
    const struct resource *resource;
    struct slice name, id;
};

static bool match_level(struct slice pattern, struct slice level, struct match *match)
{
    if (slice_is(pattern, "{name}") || slice_is(pattern, "{id}")) {
        *(slice_is(pattern, "{id}") ? &match->id : &match->name) = level;
        return level.length > 0;
    }
    if (!slice_is(pattern, "{kinds}"))
        return slice_equal(pattern, level);
    for (match->resource = resources; match->resource->kind; match->resource++)
        if (slice_is(level, match->resource->kind->plural))
            return true;
    return false;
}

static bool match_path(struct slice patterns, struct slice levels, struct match *match)
{
    struct slice pattern;
    struct slice level;
    while (slice_split(&patterns, '/', &pattern)) {
        if (slice_is(pattern, "{key}")) {
            match->id = levels;
            return levels.data != NULL;
        }
        if (!slice_split(&levels, '/', &level) || !match_level(pattern, level, match))
            return false;
    }
    return !levels.data;
}

const struct api_route *routes_find(struct request *request, const char *method, const char *path,
                                    struct buffer *allowed)
{
    request->is_head = strcmp(method, "HEAD") == 0;
    if (request->is_head)
        method = "GET";
    for (const struct api_route *route = routes; route->method; route++) {
        struct match match = {0};
        if (!match_path(slice_of(route->path), slice_of(path), &match))
            continue;
        if (strcmp(route->method, method) == 0) {
            request->route = route;
            request->resource = match.resource;
            request->name = slice_copy(match.name);
            request->id = slice_copy(match.id);
            return route;
        }
        buffer_printf(allowed, "%s%s", allowed->length ? ", " : "", route->method);
    }
    return NULL;
}
