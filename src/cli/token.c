#include "cli/token.h"

#include "access/scope.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "cli/remote.h"

#include <stdio.h>

const char *const token_columns[] = {"party",     "username", "proof",   "publish",
                                     "subscribe", "deny",     "expires", NULL};

/* Each is the key of the same name in the request. */
static const struct flag flags[] = {
    {"username", "NAME", NULL, "the MQTT user name, in place of the party's", 0},
    {"publish", "FILTERS", NULL, "publish only on these, with commas between", 0},
    {"subscribe", "FILTERS", NULL, "receive only these", 0},
    {"deny", "FILTERS", NULL, "neither publish on nor receive these", 0},
    {"contract", "NAME", NULL, "read only this contract: its feed, tables and export", 0},
    {"expires", "WHEN", NULL, "a duration or a time", 0},
    {"certificate", NULL, NULL, "no token: admit the certificate of --username; prints the id", 0},
    {0},
};

bool token_is_kind(const char *word)
{
    return slice_is_any_case(slice_of(word), "token") ||
           slice_is_any_case(slice_of(word), "tokens");
}

static json_t *value_of(const struct flag *flag, const char *text)
{
    for (size_t list = 0; list < SCOPE_LISTS; list++)
        if (strcmp(flag->name, scope_keys[list]) == 0)
            return command_split_list(text);
    return flag->value_name ? json_string(text) : json_true();
}

static int write_terms(struct arguments *arguments, json_t *terms, struct error *err)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        const char *text = arguments_text(arguments, flag->name);
        if (text && !text_is_utf8(slice_of(text))) {
            error_format(err, ERROR_INVALID, "--%s is not UTF-8 text", flag->name);
            return arguments_blame(arguments);
        }
        if (text)
            json_object_set_new(terms, flag->name, value_of(flag, text));
    }
    return 0;
}

static int make_token(struct remote *remote, struct arguments *arguments, struct error *err)
{
    json_t *terms = json_object();
    struct call call = {"POST", {"parties", arguments->words[0], "tokens"}, .body = terms};
    json_t *reply =
        write_terms(arguments, terms, err) < 0 ? NULL : remote_call_json(remote, &call, err);
    json_decref(terms);
    if (!reply)
        return -1;
    const char *key = arguments_has(arguments, "certificate") ? "id" : "token";
    const char *text = keys_get_text(reply, key);
    int result = text ? 0 : error_set(err, ERROR_IO, "the reply holds no %s", key);
    if (text)
        puts(text);
    json_decref(reply);
    return result;
}

const struct command token_command = {
    .name = "token",
    .usage = "PARTY",
    .summary = "Print a new token, for a party or for one of its devices",
    .example = "weir token estate --username flat1 --publish estate/heat/flat1 --expires 365d",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = make_token,
};
