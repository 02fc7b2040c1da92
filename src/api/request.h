/* One HTTP request and its reply, as a route's handler sees them. */
#pragma once

#include "access/policy/action.h"
#include "api/hub.h"
#include "base/map.h"
#include "base/socket.h"

#include <jansson.h>

#define MEDIA_JSON "application/json"
#define MEDIA_NDJSON "application/x-ndjson"
#define MEDIA_YAML "application/yaml"
#define MEDIA_GRAPHML "application/graphml+xml"
#define MEDIA_CSV "text/csv"
#define MEDIA_PARQUET "application/vnd.apache.parquet"

enum status {
    STATUS_OK = 200,
    STATUS_CREATED = 201,
    STATUS_NO_CONTENT = 204,
    STATUS_PARTIAL = 206,
    STATUS_NOT_MODIFIED = 304,
    STATUS_PRECONDITION_FAILED = 412,
    STATUS_RANGE_NOT_SATISFIABLE = 416,
};

struct request;

/* Takes a body as it arrives: see BODY_STREAMED in routes.h. */
struct request_intake {
    int (*take)(struct request_intake *intake, struct slice part, struct error *err);
    /* Makes the reply, as a handler does. */
    int (*finish)(struct request_intake *intake, struct request *request, struct error *err);
    void (*free)(struct request_intake *intake);
};

struct request {
    struct hub *hub;
    struct MHD_Connection *connection;
    char address[SOCKET_ADDRESS_SIZE]; /* of its sender; empty if that is not known */
    const struct api_route *route;
    const struct resource *resource; /* for a route of documents */
    char *name;                      /* what stood for {name} in the path */
    char *id;                        /* and for {id} */
    bool speaks_influx;              /* its client expects InfluxDB's ways to sign in and to fail */
    uint64_t caller;
    int64_t caller_expiry; /* of its token */
    /* The subject whose link it showed, or NULL. Then `caller` is the subject's owner, but the
     * route is one for AUDIENCE_SUBJECT, and `name` is this subject's. */
    struct document *subject;
    /* The one contract that its token may read, or NULL. Then the route is one for
     * AUDIENCE_READERS. */
    char *only_contract;
    struct buffer body;
    struct request_intake *intake; /* in its place */
    bool is_head;
    bool has_lost_consent; /* while it was reading: see viewing.h */

    /* The gate's. A request is judged by the policies and the time at which it last entered. */
    struct snapshot *rules;
    int64_t began;
    char *who;          /* NULL for a stranger */
    const char *reason; /* why its token was refused, or NULL */
    struct map visits;  /* see visit.h */

    /* The reply, if the handler succeeds. It starts as 200 and JSON. */
    unsigned status;
    const char *media_type;
    struct buffer reply;
    /* In place of `reply`, the bytes from `content_start` up to `content_end`; or NULL. */
    struct object_content *content;
    uint64_t content_start, content_end;

    json_t *headers;         /* more for the reply, by name; or NULL */
    unsigned problem_status; /* of a failure for which the error's code has none; or zero */
};

/* An error becomes a problem document. */
typedef int request_handler(struct request *request, struct error *err);

/* Frees what it holds. */
void request_free(struct request *request);

/* Frees its intake, if it has one. */
void request_drop_intake(struct request *request);

/* -1 for a request that did not come over HTTP. */
int request_socket(const struct request *request);
/* "" if it is absent. */
const char *request_header(const struct request *request, const char *name);
/* The hub's URL as the caller reached it, for free(); or NULL. */
char *request_origin(const struct request *request);
/* Sets *value to a query parameter, which must be text, or to NULL. */
int request_parameter(const struct request *request, const char *name, const char **value,
                      struct error *err);
/* The same for a time, or a duration ago. An absent one leaves *time alone. */
int request_time(const struct request *request, const char *name, int64_t *time, struct error *err);
int request_parameter_count(const struct request *request);
/* The body as a JSON object with only these keys, or with NULL any. An empty body is an empty
 * object. */
json_t *request_object(const struct request *request, const struct key *keys, struct error *err);
/* The document of that kind which the path names, if the caller may see it. Release it. */
struct document *request_document(const struct request *request, const struct kind *kind,
                                  struct error *err);

/* The gate judges and records a request by its route. These two add to that. No detail may hold
 * a token or a reading. */

/* Sets a key in the detail of the request's first entry. Takes the value. */
void request_note(struct request *request, const char *key, json_t *value);
/* For a request that reaches further documents: fails if a policy denies this action on that one,
 * which need not be stored yet. It gets an entry of its own, with the request's outcome, and the
 * same one if it is admitted twice. Returns that entry's detail, to add to. Never blocks. */
json_t *request_admit(struct request *request, enum action action, const struct document *document,
                      struct error *err);

/* Sets a header of the reply. Takes the text. */
void request_reply_header(struct request *request, const char *name, json_t *text);
/* Takes the value. */
void request_reply_json(struct request *request, json_t *value);
