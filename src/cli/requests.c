/* The commands that are one request each: delete and flush. */
#include "access/credential.h"
#include "api/resources.h"
#include "cli/remote.h"
#include "cli/token.h"

#include <stdio.h>

static int delete_named(struct remote *remote, const char *kind, const char *plural,
                        const char *name, struct error *err)
{
    struct slice reply;
    if (remote_call(remote, &(struct call){"DELETE", .path = {plural, name}}, &reply, err) < 0)
        return -1;
    printf("%s %s deleted\n", kind, name);
    return 0;
}

/* A secret goes into no URL, and is not printed. */
static int delete_token(struct remote *remote, const char *word, struct error *err)
{
    char fingerprint[CREDENTIAL_FINGERPRINT_SIZE];
    credential_fingerprint(slice_of(word), fingerprint);
    bool is_secret = strlen(word) + 1 == CREDENTIAL_TOKEN_SIZE;
    return delete_named(remote, "token", "tokens", is_secret ? fingerprint : word, err);
}

static int delete_document(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[1];
    if (token_is_kind(arguments->words[0]))
        return delete_token(remote, name, err);
    if (command_word_is(arguments->words[0], "peer"))
        return delete_named(remote, "peer", "peers", name, err);
    const struct resource *resource = resource_find(arguments->words[0], err);
    if (!resource)
        return arguments_blame(arguments);
    return delete_named(remote, resource->kind->name, resource->kind->plural, name, err);
}

const struct command delete_command = {
    .name = "delete",
    .usage = "KIND NAME",
    .summary = "Delete a document and the data that is its own, a token, or a peer",
    .example = "weir delete stream rooms",
    .words_min = 2,
    .words_max = 2,
    .flags = {remote_flags},
    .run_on_hub = delete_document,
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
