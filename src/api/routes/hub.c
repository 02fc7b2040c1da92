/* The routes of the hub as a whole, of SQL, and of documents of every kind. */
#include "api/routes.h"
#include "base/memory.h"

const struct api_route hub_routes[] = {
    {"GET", "/", console_page, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0, "The web console",
     .id = "getConsole", .reply_types = "text/html"},
    {"GET", "/console/{name}", console_asset, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "One of the console's files", .id = "getConsoleFile", .reply_types = "*/*"},
    {"GET", "/healthz", health_get, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "Whether the hub takes messages", .id = "getHealth", .reply = "Done"},
    {"GET", "/metrics", metrics_get, AUDIENCE_ADMIN, ACTION_READ, ABOUT_HUB, 0,
     "Figures for Prometheus", .id = "getMetrics", .reply_types = "text/plain"},
    {"GET", "/v1/openapi.json", openapi_get, AUDIENCE_ANYONE, ACTION_READ, ABOUT_NOTHING, 0,
     "This description", .id = "getDescription", .reply = "object"},
    {"GET", "/v1/caller", caller_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_NOTHING, 0,
     "The party whose token this is", .id = "getCaller", .reply = "Caller"},
    {"GET", "/v1/ports", ports_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_NOTHING, 0,
     "The ports on which the hub takes MQTT", .id = "getPorts", .reply = "Ports"},
    {"POST", "/v1/flush", flush_post, AUDIENCE_PARTIES, ACTION_PUBLISH, ABOUT_HUB, KIB,
     "Write all that was acknowledged to the lake", .id = "flush", .reply = "Done"},
    {"GET", "/v1/audit/verify", audit_verify_get, AUDIENCE_ADMIN, ACTION_READ, ABOUT_HUB, 0,
     "Check the audit trail's chain of hashes", .id = "verifyAudit", .query = "{known?: text}",
     .reply = "AuditCheck"},
    {0},
};

const struct api_route sql_routes[] = {
    {"GET", "/v1/sql", sql_get, AUDIENCE_READERS, ACTION_QUERY, ABOUT_TABLES, 0,
     "Run the SELECT in the parameter q", .id = "getSql", .query = "{q: text}", .reply = "Result",
     .reply_types = RESULT_TYPES},
    {"POST", "/v1/sql", sql_post, AUDIENCE_READERS, ACTION_QUERY, ABOUT_TABLES, 2 * MIB,
     "Run the SELECT in the body's sql", .id = "runSql", .body = "{sql: text}", .reply = "Result",
     .reply_types = RESULT_TYPES},
    {0},
};

const struct api_route document_routes[] = {
    {"GET", "/v1/{kinds}", documents_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_DOCUMENT, 0,
     "List the visible documents", .id = "list{Kinds}", .reply = "{Kind}List",
     .has_kinds_query = true},
    {"GET", "/v1/{kinds}/{name}", documents_get, AUDIENCE_PARTIES, ACTION_READ, ABOUT_DOCUMENT, 0,
     "Get a document", .id = "get{Kind}", .reply = "{Kind}"},
    {"PUT", "/v1/{kinds}/{name}", documents_put, AUDIENCE_PARTIES, ACTION_WRITE, ABOUT_DOCUMENT,
     MIB, "Create or replace a document", .id = "put{Kind}", .body = "{Kind}Spec",
     .body_types = MEDIA_JSON " " MEDIA_YAML, .reply = "{Kind}",
     .statuses = {STATUS_OK, STATUS_CREATED}},
    {"DELETE", "/v1/{kinds}/{name}", documents_delete, AUDIENCE_PARTIES, ACTION_DELETE,
     ABOUT_DOCUMENT, 0, "Delete a document, and any data that is its own", .id = "delete{Kind}"},
    {0},
};

const struct api_route credential_routes[] = {
    {"POST", "/v1/parties/{name}/tokens", tokens_post, AUDIENCE_PARTIES, ACTION_ISSUE, ABOUT_PARTY,
     MIB, "Make a token, or admit a client certificate", .id = "createToken",
     .body = "CredentialTerms", .reply = "NewCredential", .statuses = {STATUS_CREATED}},
    {"GET", "/v1/parties/{name}/tokens", tokens_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_PARTY, 0,
     "List a party's credentials, without their secrets", .id = "listPartyTokens",
     .reply = "CredentialList"},
    {"DELETE", "/v1/parties/{name}/tokens/{id}", tokens_delete, AUDIENCE_PARTIES, ACTION_REVOKE,
     ABOUT_TOKEN, 0, "Revoke a party's credential", .id = "revokePartyToken"},
    {"POST", "/v1/parties/{name}/mosquitto", mosquitto_post, AUDIENCE_ADMIN, ACTION_ISSUE,
     ABOUT_PARTY, 80 * MIB, "Import Mosquitto's password and ACL files as a party's credentials",
     .id = "importMosquitto", .body = "MosquittoFiles", .reply = "MosquittoReport"},
    {"GET", "/v1/tokens", tokens_list, AUDIENCE_PARTIES, ACTION_READ, ABOUT_PARTY, 0,
     "List all visible credentials", .id = "listTokens", .reply = "CredentialList"},
    {"DELETE", "/v1/tokens/{id}", tokens_delete, AUDIENCE_PARTIES, ACTION_REVOKE, ABOUT_TOKEN, 0,
     "Revoke a credential, whichever visible party has it", .id = "revokeToken"},
    {0},
};
