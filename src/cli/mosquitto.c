#include "access/mosquitto.h"
#include "base/text.h"
#include "cli/remote.h"

#include <stdio.h>

/* Bytes that are not UTF-8 are marked rather than refused: in a comment they do no harm. */
static json_t *json_of_bytes(struct slice bytes)
{
    struct buffer quoted = {0};
    text_append_json_string(&quoted, bytes);
    json_t *text = json_loadb(quoted.data, quoted.length, JSON_DECODE_ANY, NULL);
    buffer_free(&quoted);
    return text;
}

/* The flag that names the file is also its key. */
static int add_file(json_t *body, const struct arguments *arguments, const char *key,
                    const char *name_key, struct error *err)
{
    const char *path = arguments_text(arguments, key);
    if (!path)
        return 0;
    struct buffer text = {0};
    int result = command_read_input(path, MOSQUITTO_FILE_MAX, &text, err);
    if (result == 0 && slice_contains(buffer_slice(&text), '\0'))
        result = error_set(err, ERROR_INVALID, "%s is UTF-16, or not text: save it as UTF-8", path);
    if (result == 0) {
        json_object_set_new(body, key, json_of_bytes(buffer_slice(&text)));
        json_object_set_new(body, name_key, json_of_bytes(slice_of(path)));
    }
    buffer_free(&text);
    return result;
}

static json_t *send_files(struct remote *remote, const struct arguments *arguments,
                          struct error *err)
{
    json_t *body = json_pack("{sbsbsb}", "certificates", arguments_has(arguments, "certificates"),
                             "prune", arguments_has(arguments, "prune"), "dry_run",
                             arguments_has(arguments, "dry-run"));
    struct call call = {"POST", {"parties", arguments->words[0], "mosquitto"}, .body = body};
    bool is_ready = add_file(body, arguments, "passwords", "passwords_name", err) == 0 &&
                    add_file(body, arguments, "acl", "acl_name", err) == 0;
    json_t *reply = is_ready ? remote_call_json(remote, &call, err) : NULL;
    json_decref(body);
    return reply;
}

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(keys_get(object, key));
}

static void print_notes(const json_t *reply)
{
    const json_t *notes = keys_get(reply, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        printf("%s:", keys_get_text(note, "file"));
        if (number_at(note, "line") > 0)
            printf("%lld:", number_at(note, "line"));
        printf(" %s\n", keys_get_text(note, "reason"));
    }
    if (number_at(reply, "notes_omitted") > 0)
        printf("and %lld more\n", number_at(reply, "notes_omitted"));
}

static int print_totals(const json_t *reply, const struct arguments *arguments, struct error *err)
{
    json_int_t created = number_at(reply, "created");
    json_int_t updated = number_at(reply, "updated");
    json_int_t unchanged = number_at(reply, "unchanged");
    if (created + updated + unchanged == 0)
        return error_set(err, ERROR_INVALID, "the files hold no user that can be imported");
    printf("users of %s: %lld created, %lld updated, %lld unchanged, %lld revoked%s\n",
           arguments->words[0], created, updated, unchanged, number_at(reply, "revoked"),
           arguments_has(arguments, "dry-run") ? " (a dry run: nothing was stored)" : "");
    return 0;
}

static int move_in(struct remote *remote, struct arguments *arguments, struct error *err)
{
    if (!arguments_has(arguments, "passwords") &&
        !(arguments_has(arguments, "acl") && arguments_has(arguments, "certificates"))) {
        error_format(err, ERROR_INVALID, "it needs --passwords, or else --acl and --certificates");
        return arguments_blame(arguments);
    }
    json_t *reply = send_files(remote, arguments, err);
    if (!reply)
        return -1;
    print_notes(reply);
    int result =
        command_write_output(SLICE(""), err) < 0 ? -1 : print_totals(reply, arguments, err);
    json_decref(reply);
    return result;
}

static const struct flag flags[] = {
    {"passwords", "FILE", NULL, "Mosquitto's password_file", 0},
    {"acl", "FILE", NULL, "its acl_file; with none, users get all of the party's topics", 0},
    {"certificates", NULL, NULL, "admit the ACL's users with no password by certificate", 0},
    {"prune", NULL, NULL, "revoke users of earlier imports that the files lack", 0},
    {"dry-run", NULL, NULL, "report, and store nothing", 0},
    {0},
};

const struct command mosquitto_command = {
    .name = "mosquitto",
    .usage = "PARTY",
    .summary = "Import Mosquitto's password and ACL files as credentials of a party",
    .example = "weir mosquitto estate --passwords /etc/mosquitto/passwd --acl /etc/mosquitto/acl",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = move_in,
};
