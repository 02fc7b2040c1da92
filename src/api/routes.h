/* Every route, declared once: dispatch, permission, policy, the audit trail and the API's
 * description all come from here. */
#pragma once

#include "access/policy/action.h"
#include "api/request.h"
#include "catalog/keys.h"

enum audience {
    AUDIENCE_PARTIES, /* any with a token; the handler judges the rest */
    AUDIENCE_READERS, /* those, and tokens that are narrowed to a contract */
    AUDIENCE_SUBJECT, /* parties, and the link of the subject that the path names */
    AUDIENCE_ADMIN,
    AUDIENCE_ANYONE,
};

/* The resource that policies and the audit trail take a route to be about. */
enum about {
    ABOUT_NOTHING,  /* it is neither judged nor recorded */
    ABOUT_HUB,      /* hub/<the first word of the path> */
    ABOUT_TOPIC,    /* in the parameter of that name */
    ABOUT_DOCUMENT, /* {name}, as are the next six, or with none the whole kind */
    ABOUT_PARTY,
    ABOUT_STREAM,
    ABOUT_CONTRACT,
    ABOUT_SUBJECT,
    ABOUT_OFFER,
    ABOUT_BUCKET,
    /* From here on only the handler can tell, and it must have each resource judged. */
    ABOUT_WHAT_IT_FINDS,
    ABOUT_TABLES = ABOUT_WHAT_IT_FINDS,
    ABOUT_MEASUREMENTS,
    ABOUT_TOKEN,
};

/* As a route's `body_max`: its handler runs before the body is read, and sets the request's intake.
 * The token and the policies are judged both then and at the body's end. */
#define BODY_STREAMED SIZE_MAX

struct api_route {
    const char *method;
    /* {kinds} stands for each resource's plural, {name} and {id} for any word, and {key} for all
     * the rest, which becomes the request's `id`. */
    const char *path;
    request_handler *handle;
    enum audience audience;
    enum action action;
    enum about about;
    size_t body_max;
    const char *summary;

    /* The rest is for the API's description. Shapes are written as openapi/shape.h says. In a route
     * of documents, {Kind} and {Kinds} stand for each resource's name and plural. */
    const char *id;
    const char *query, *headers; /* the shapes of its parameters */
    const char *body, *reply;    /* their shapes, as JSON or YAML */
    /* Media types with spaces between, where there is not just JSON of that shape. */
    const char *body_types, *reply_types;
    const char *reply_headers; /* their names, likewise */
    unsigned statuses[3];      /* of success; by default 200, or 204 where there is no reply */
    bool has_kinds_query;      /* in place of `query`, each resource's `listing_query` */
};

/* What sql_choose_format picks from. */
#define RESULT_TYPES MEDIA_JSON " " MEDIA_NDJSON " " MEDIA_CSV " " MEDIA_PARQUET

struct route_group {
    const char *tag;
    const struct api_route *routes;
};

/* Each of these ends with a zeroed one. The tables of routes are in the folder routes. */
extern const struct route_group route_groups[];
extern const struct api_route hub_routes[], sql_routes[], document_routes[], credential_routes[],
    stream_routes[], offer_routes[], contract_routes[], subject_routes[], computing_routes[],
    network_routes[], object_routes[], influx_routes[];

/* By which handlers check their bodies. */
extern const struct key contracts_accept_keys[], contracts_reject_keys[], contracts_reason_keys[],
    preview_keys[], consent_put_keys[], mosquitto_keys[], trial_keys[];

/* Sets the request's `route`, `resource`, `name` and `id`. Where there is none, `allowed` lists the
 * methods that the path has, which may be none. */
const struct api_route *routes_find(struct request *request, const char *method, const char *path,
                                    struct buffer *allowed);

/* A PUT that changes only the keys in `changes`, where null removes one, and writes no reply. */
int documents_amend(struct request *request, json_t *changes, struct error *err);

/* Replies with one of the console's files. */
int console_reply(struct request *request, const char *name, struct error *err);

request_handler console_page, console_asset, caller_get;
request_handler documents_list, documents_get, documents_put, documents_delete;
request_handler tokens_post, tokens_list, tokens_delete, mosquitto_post;
request_handler readings_post, reprocess_post, devices_list, devices_put, why_get;
request_handler contract_accept, contract_reject, contract_suspend, contract_resume,
    contract_terminate, contract_revisions;
request_handler preview_post, export_get, quality_get, statements_list, odcs_get;
request_handler offers_list, offers_get, rating_put, recommendations_list;
request_handler consents_list, consent_put, consent_get, consent_delete, subjects_post;
request_handler link_post, link_delete, link_page, subject_readers, subject_readings;
request_handler erase_post, erasures_list, audit_verify_get;
request_handler trial_post, units_list;
request_handler indicators_get_topics, indicators_get_publishers, indicators_get_subscribers;
request_handler topology_get, peers_list, peers_delete, notes_post;
request_handler object_put, object_get, object_delete, objects_list, search_get;
request_handler influx_write, influx_ping;
request_handler sql_get, sql_post;
request_handler health_get, metrics_get, ports_get, flush_post;
request_handler openapi_get;
