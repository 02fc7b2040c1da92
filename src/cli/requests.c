/* The commands that are one request each: delete, token and flush. */
#include "api/resources.h"
#include "catalog/keys.h"
#include "cli/remote.h"

#include <stdio.h>

static int delete_document(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const struct resource *resource = resource_find(arguments->words[0], err);
    if (!resource)
        return arguments_blame(arguments);
    const char *name = arguments->words[1];
    struct slice reply;
    if (remote_call(remote, &(struct call){"DELETE", .path = {resource->kind->plural, name}},
                    &reply, err) < 0)
        return -1;
    printf("%s %s deleted\n", resource->kind->name, name);
    return 0;
}

const struct command delete_command = {
    .name = "delete",
    .usage = "KIND NAME",
    .summary = "Delete a party and its tokens, or a stream and all of its readings",
    .example = "weir delete stream rooms",
    .words_min = 2,
    .words_max = 2,
    .flags = {remote_flags},
    .run_on_hub = delete_document,
};

static int make_token(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct call call = {"POST", .path = {"parties", arguments->words[0], "tokens"}};
    json_t *reply = remote_call_json(remote, &call, err);
    if (!reply)
        return -1;
    const char *token = keys_get_text(reply, "token");
    int result = token ? 0 : error_set(err, ERROR_IO, "the reply holds no token");
    if (token)
        puts(token);
    json_decref(reply);
    return result;
}

const struct command token_command = {
    .name = "token",
    .usage = "PARTY",
    .summary = "Print a new token: the party's MQTT password and HTTP bearer token",
    .example = "mosquitto_sub -u estate -P \"$(weir token estate)\" -t 'estate/#'",
    .words_min = 1,
    .words_max = 1,
    .flags = {remote_flags},
    .run_on_hub = make_token,
};

static int flush(struct remote *remote, struct arguments *arguments, struct error *err)
{
    (void)arguments;
    struct slice reply;
    return remote_call(remote, &(struct call){"POST", .path = {"flush"}}, &reply, err) < 0 ? -1 : 0;
}

const struct command flush_command = {
    .name = "flush",
    .usage = "",
    .summary = "Write all that has been acknowledged to Parquet files now",
    .example = "weir flush --data /var/lib/weir",
    .flags = {remote_flags},
    .run_on_hub = flush,
};
