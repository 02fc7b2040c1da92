/* A running hub, as a command reaches it over HTTP. */
#pragma once

#include "cli/command.h"
#include "cli/directory.h"

#include <jansson.h>
#include <stdio.h>

/* --data, --url, --token and --ca-file. */
extern const struct flag remote_flags[];

struct remote;

typedef int remote_work(struct remote *remote, struct arguments *arguments, struct error *err);

/* Finds the hub by the flags, else the environment, else the data directory, and does `work`. */
int remote_run(struct arguments *arguments, remote_work *work, struct error *err);
/* The hub whose data is in `directory`, as admin. */
struct remote *remote_of_own_hub(const struct addresses *addresses, const char *directory);
/* The same with a party's token, which is copied. */
struct remote *remote_in(const char *directory, const struct addresses *addresses,
                         const char *token);
void remote_free(struct remote *remote);

const char *remote_url(const struct remote *remote);
const char *remote_token(const struct remote *remote);
/* Where the data directory says that plain MQTT is, which may be "", or else the usual place. */
const char *remote_mqtt_address(const struct remote *remote);

#define CALL_PARAMETERS_MAX 5

struct call {
    const char *method;
    /* After /v1/, joined by slashes. Each must be a valid name, or a peer's id. */
    const char *path[4];
    const json_t *body;
    const char *accept;
    const char *parameters[2 * CALL_PARAMETERS_MAX]; /* names and values by turns; any text */
    struct slice lines;                              /* in place of `body` */
    const char *lines_type;                          /* theirs; NULL for NDJSON */

    /* For objects. Each may be NULL. */
    const char *key;         /* follows `path`; any text */
    json_t *more_parameters; /* texts by name, as are the next */
    json_t *headers;
    FILE *source; /* in place of `body`, of `lines_type`. It is sent as it is read */
    FILE *sink;   /* takes the reply of a success as it comes */
};

/* Returns the HTTP status of a success, or -1 with the hub's own words. *reply is valid until the
 * next call. */
int remote_call(struct remote *remote, const struct call *call, struct slice *reply,
                struct error *err);
json_t *remote_call_json(struct remote *remote, const struct call *call, struct error *err);
/* The same, for a reply with readings, whose text can hold a NUL. */
json_t *remote_call_readings(struct remote *remote, const struct call *call, struct error *err);
int remote_sql(struct remote *remote, const char *sql, const char *accept, struct slice *reply,
               struct error *err);
/* For a query that yields one whole number. */
int remote_sql_integer(struct remote *remote, const char *sql, int64_t *value, struct error *err);
