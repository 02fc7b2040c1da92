/* weir contract accept, reject, suspend, resume, terminate and revisions. */
#include "cli/contract.h"

#include "base/quantity.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/terminal.h"

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(keys_get(object, key));
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    return keys_get_text(object, key) && strcmp(keys_get_text(object, key), text) == 0;
}

/* Appends nothing if the key is absent. */
static void append_text_at(struct buffer *out, const char *lead, const json_t *object,
                           const char *key)
{
    if (!keys_get_text(object, key))
        return;
    buffer_append_text(out, lead);
    terminal_append_text(out, slice_of(keys_get_text(object, key)));
}

void contract_append_standing(struct buffer *line, const json_t *contract)
{
    const json_t *status = keys_get(contract, "status");
    json_int_t agreed = number_at(status, "agreed_revision");
    append_text_at(line, " ", status, "state");
    buffer_printf(line, ", revision %lld", agreed ? agreed : number_at(status, "revision"));
    if (agreed && keys_get(status, "awaiting"))
        buffer_printf(line, "; amendment proposed, revision %lld", number_at(status, "revision"));
    append_text_at(line, ", awaiting ", status, "awaiting");
    append_text_at(line, "\n  not accepted automatically: ", status, "not_automatic");
    buffer_append_byte(line, '\n');
}

static int write_and_free(struct buffer *out, struct error *err)
{
    int result = command_write_output(buffer_slice(out), err);
    buffer_free(out);
    return result;
}

static int post(struct remote *remote, const struct arguments *arguments, const char *verb,
                int64_t revision, struct error *err)
{
    const char *reason = strcmp(verb, "accept") == 0 ? NULL : arguments_text(arguments, "reason");
    json_t *body = json_pack("{ss*}", "reason", reason);
    if (reason && !keys_get(body, "reason")) {
        json_decref(body);
        return error_set(err, ERROR_INVALID, "--reason is not UTF-8 text");
    }
    if (revision)
        json_object_set_new(body, "revision", json_integer(revision));
    struct call call = {"POST", {"contracts", arguments->words[0], verb}, .body = body};
    json_t *reply = remote_call_json(remote, &call, err);
    json_decref(body);
    if (!reply)
        return -1;
    struct buffer line = {0};
    append_text_at(&line, "contract ", reply, "name");
    contract_append_standing(&line, reply);
    const json_t *warnings = keys_get(keys_get(reply, "status"), "warnings");
    for (size_t i = 0; revision && i < json_array_size(warnings); i++)
        terminal_tell("weir: warning", json_string_value(json_array_get(warnings, i)));
    json_decref(reply);
    return write_and_free(&line, err);
}

static void append_value(struct buffer *out, char sign, const char *path, const json_t *value)
{
    char *text = keys_to_text(value);
    buffer_printf(out, "  %c ", sign);
    terminal_append_text(out, slice_of(path));
    buffer_append_text(out, ": ");
    terminal_append_json(out, slice_of(text));
    buffer_append_byte(out, '\n');
    free(text);
}

/* A line for each term that went or came. `path` names the two values, either of which may be NULL,
 * and is as it was afterwards. */
static void append_changes(struct buffer *out, struct buffer *path, json_t *old, json_t *new)
{
    if (json_equal(old, new))
        return;
    if (!json_is_object(old) && !json_is_object(new)) {
        if (old)
            append_value(out, '-', buffer_text(path), old);
        if (new)
            append_value(out, '+', buffer_text(path), new);
        return;
    }
    json_t *keys = json_object();
    json_object_update(keys, new);
    json_object_update(keys, old);
    size_t length = path->length;
    for (void *each = json_object_iter(keys); each; each = json_object_iter_next(keys, each)) {
        const char *key = json_object_iter_key(each);
        buffer_printf(path, "%s%s", length ? "." : "", key);
        append_changes(out, path, keys_get(old, key), keys_get(new, key));
        path->length = length;
    }
    json_decref(keys);
}

/* What a revision was an answer to: the one before, unless that was dropped for the agreed one. */
static const json_t *find_base(const json_t *items, size_t index)
{
    const json_t *previous = index ? json_array_get(items, index - 1) : NULL;
    if (!has_text(previous, "outcome", "rejected") && !has_text(previous, "outcome", "withdrawn"))
        return previous;
    while (index-- > 0)
        if (has_text(json_array_get(items, index), "outcome", "accepted"))
            return json_array_get(items, index);
    return previous;
}

static void append_revision(struct buffer *out, const json_t *items, size_t index)
{
    const json_t *item = json_array_get(items, index);
    const json_t *base = find_base(items, index);
    buffer_printf(out, "revision %lld", number_at(item, "revision"));
    append_text_at(out, " by ", item, "by");
    append_text_at(out, " at ", item, "proposed_at");
    append_text_at(out, ": ", item, "outcome");
    buffer_append_text(out, json_is_true(keys_get(item, "automatic")) ? " automatically" : "");
    append_text_at(out, " by ", item, "decided_by");
    append_text_at(out, " at ", item, "decided_at");
    append_text_at(out, ": ", item, "reason");
    if (base && base != json_array_get(items, index - 1))
        buffer_printf(out, "\n  against revision %lld:", number_at(base, "revision"));
    buffer_append_byte(out, '\n');
    struct buffer path = {0};
    append_changes(out, &path, keys_get(base, "terms"), keys_get(item, "terms"));
    buffer_free(&path);
}

static json_t *fetch_revisions(struct remote *remote, const struct arguments *arguments,
                               struct error *err)
{
    struct call call = {"GET", .path = {"contracts", arguments->words[0], "revisions"}};
    return remote_call_json(remote, &call, err);
}

static int revisions(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"text", "json", NULL};
    int format = arguments_choice(arguments, "format", formats, err);
    json_t *reply = format < 0 ? NULL : fetch_revisions(remote, arguments, err);
    if (!reply)
        return -1;
    struct buffer out = {0};
    const json_t *items = keys_get(reply, "items");
    for (size_t i = 0; format == 0 && i < json_array_size(items); i++)
        append_revision(&out, items, i);
    if (format == 1) {
        char *text = keys_to_text(reply);
        terminal_append_json(&out, slice_of(text));
        buffer_append_byte(&out, '\n');
        free(text);
    }
    json_decref(reply);
    return write_and_free(&out, err);
}

/* Whoever accepts without a number has some revision in mind. That can only be the last if it is
 * the first of all, or the first since the accepting side itself countered or rejected. */
static bool last_is_unmistakable(const json_t *items)
{
    size_t count = json_array_size(items);
    const json_t *last = json_array_get(items, count - 1);
    const json_t *previous = json_array_get(items, count - 2);
    bool is_same_side = json_equal(keys_get(last, "side"), keys_get(previous, "side"));
    return !has_text(last, "outcome", "pending") || number_at(last, "revision") == 1 ||
           has_text(previous, "outcome", "countered") ||
           (has_text(previous, "outcome", "rejected") && is_same_side);
}

static int choose_revision(struct remote *remote, const struct arguments *arguments,
                           int64_t *revision, struct error *err)
{
    json_t *reply = fetch_revisions(remote, arguments, err);
    if (!reply)
        return -1;
    const json_t *items = keys_get(reply, "items");
    size_t last = json_array_size(items) - 1;
    *revision = number_at(json_array_get(items, last), "revision");
    int result = 0;
    if (!last_is_unmistakable(items)) {
        struct buffer out = {0};
        append_revision(&out, items, last);
        write_and_free(&out, err);
        result = error_set(err, ERROR_CONFLICT,
                           "this may not be the revision that you have read: to accept it, add "
                           "--revision %lld",
                           (long long)*revision);
    }
    json_decref(reply);
    return result;
}

static int read_revision(struct arguments *arguments, int64_t *revision, struct error *err)
{
    *revision = 0;
    if (!arguments_has(arguments, "revision"))
        return 0;
    return arguments_quantity(arguments, "revision", quantity_parse_count, 1, INT32_MAX, revision,
                              err);
}

static int accept_revision(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int64_t revision = 0;
    if (read_revision(arguments, &revision, err) < 0 ||
        (!revision && choose_revision(remote, arguments, &revision, err) < 0))
        return -1;
    return post(remote, arguments, "accept", revision, err);
}

static int reject(struct remote *remote, struct arguments *arguments, struct error *err)
{
    int64_t revision = 0;
    if (read_revision(arguments, &revision, err) < 0)
        return -1;
    return post(remote, arguments, "reject", revision, err);
}

static int suspend(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return post(remote, arguments, "suspend", 0, err);
}

static int resume(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return post(remote, arguments, "resume", 0, err);
}

static int terminate(struct remote *remote, struct arguments *arguments, struct error *err)
{
    return post(remote, arguments, "terminate", 0, err);
}

static const struct flag revision_flags[] = {
    {"revision", "N", NULL, "the revision that you have read", 0},
    {0},
};

static const struct flag reason_flags[] = {
    {"reason", "TEXT", NULL, "for the other side to read", 0},
    {0},
};

const struct command accept_command = {
    .name = "contract accept",
    .usage = "NAME",
    .summary = "Agree to the terms that the other side has proposed",
    .example = "weir contract accept heat_study --revision 2",
    .words_min = 1,
    .words_max = 1,
    .flags = {revision_flags, remote_flags},
    .run_on_hub = accept_revision,
};

const struct command reject_command = {
    .name = "contract reject",
    .usage = "NAME",
    .summary = "Turn down the other side's proposal, or withdraw your own",
    .example = "weir contract reject heat_study --reason 'too dear'",
    .words_min = 1,
    .words_max = 1,
    .flags = {revision_flags, reason_flags, remote_flags},
    .run_on_hub = reject,
};

const struct command suspend_command = {
    .name = "contract suspend",
    .usage = "NAME",
    .summary = "Stop a contract until you resume it",
    .example = "weir contract suspend heat_study --reason 'invoice unpaid'",
    .words_min = 1,
    .words_max = 1,
    .flags = {reason_flags, remote_flags},
    .run_on_hub = suspend,
};

const struct command resume_command = {
    .name = "contract resume",
    .usage = "NAME",
    .summary = "Lift your suspension of a contract",
    .example = "weir contract resume heat_study",
    .words_min = 1,
    .words_max = 1,
    .flags = {reason_flags, remote_flags},
    .run_on_hub = resume,
};

const struct command terminate_command = {
    .name = "contract terminate",
    .usage = "NAME",
    .summary = "End a contract now, for good",
    .example = "weir contract terminate heat_study --reason 'study finished'",
    .words_min = 1,
    .words_max = 1,
    .flags = {reason_flags, remote_flags},
    .run_on_hub = terminate,
};

const struct command revisions_command = {
    .name = "contract revisions",
    .usage = "NAME",
    .summary = "Show each revision of a contract: who changed what, and what became of it",
    .example = "weir contract revisions heat_study",
    .words_min = 1,
    .words_max = 1,
    .flags = {(const struct flag[]){{"format", "FORMAT", "text", "text or json", 0}, {0}},
              remote_flags},
    .run_on_hub = revisions,
};
