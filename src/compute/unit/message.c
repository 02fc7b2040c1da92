#include "compute/unit/message.h"

#include "base/text.h"
#include "catalog/keys.h"
#include "compute/yield.h"
#include "refine/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ERROR_BYTES_MAX 1000
#define ID_FORMAT "%016" PRIx64 "-%" PRIu64
#define ID_SIZE 40

static const struct key registration_keys[] = {
    {"functions", KEY_LIST, true},
    {"concurrency", KEY_NUMBER, false},
    {0},
};

int message_check_function(const char *name, struct error *err)
{
    if (name && *name && strlen(name) <= UNIT_FUNCTION_NAME_MAX)
        return 0;
    return error_set(err, ERROR_INVALID, "a function's name is a text of 1 to %d bytes",
                     UNIT_FUNCTION_NAME_MAX);
}

static int check_functions(const json_t *functions, struct error *err)
{
    size_t count = json_array_size(functions);
    if (count == 0 || count > UNIT_FUNCTIONS_MAX)
        return error_set(err, ERROR_INVALID, "\"functions\" must have 1 to %d names",
                         UNIT_FUNCTIONS_MAX);
    for (size_t i = 0; i < count; i++)
        if (message_check_function(json_string_value(json_array_get(functions, i)), err) < 0)
            return -1;
    return 0;
}

static int read_registration(json_t *body, struct registration *registration, struct error *err)
{
    if (!json_is_object(body))
        return error_set(err, ERROR_INVALID, "a registration is {\"functions\":[…]}");
    if (keys_check(body, registration_keys, err) < 0 ||
        check_functions(keys_get(body, "functions"), err) < 0)
        return -1;
    const json_t *given = keys_get(body, "concurrency");
    json_int_t concurrency = given ? json_integer_value(given) : 1;
    if (concurrency < 1 || concurrency > UNIT_CONCURRENCY_MAX)
        return error_set(err, ERROR_INVALID, "\"concurrency\" is a whole number from 1 to %d",
                         UNIT_CONCURRENCY_MAX);
    *registration =
        (struct registration){json_incref(keys_get(body, "functions")), (size_t)concurrency};
    return 0;
}

int message_read_registration(struct slice payload, struct registration *registration,
                              struct error *err)
{
    json_error_t problem;
    json_t *body = json_loadb(payload.length ? payload.data : "", payload.length,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!body)
        return error_set(err, ERROR_INVALID, "the registration is not JSON: %s", problem.text);
    int result = read_registration(body, registration, err);
    json_decref(body);
    return result;
}

static void append_member(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, ",\"%s\":", key);
    text_append_json_string(out, slice_of(text));
}

void message_write_task(struct buffer *out, const struct task_message *task)
{
    buffer_printf(out, "{\"id\":\"" ID_FORMAT "\"", task->id.era, task->id.ticket);
    append_member(out, "function", task->function);
    append_member(out, "process", task->process);
    append_member(out, "stream", task->stream);
    buffer_append_text(out, ",\"reading\":");
    buffer_append_slice(out, task->reading);
    buffer_append_byte(out, '}');
}

static struct task_id read_id(struct slice text)
{
    char given[ID_SIZE];
    char written[ID_SIZE];
    char *dash;
    snprintf(given, sizeof given, "%.*s", SLICE_ARGS(text));
    struct task_id id = {.era = strtoull(given, &dash, 16)};
    id.ticket = *dash ? strtoull(dash + 1, NULL, 10) : 0;
    snprintf(written, sizeof written, ID_FORMAT, id.era, id.ticket);
    return slice_is(text, written) ? id : (struct task_id){0};
}

/* One that is absent has no `raw`. */
struct answer_members {
    struct token id, result, error;
};

static bool means_no_error(const struct token *error)
{
    return error->kind == TOKEN_NULL || slice_is(error->raw, "false");
}

static int scan_answer(struct slice payload, struct answer_members *members, struct error *err)
{
    struct scan scan = scan_begin(payload);
    struct token key;
    struct token value;
    if (!scan_value(&scan, &value) || value.kind != TOKEN_OBJECT)
        return error_set(err, ERROR_INVALID, "an answer must be a JSON object");
    while (scan_whole_member(&scan, &key, &value)) {
        if (slice_is(token_unquoted(&key), "id"))
            members->id = value;
        else if (slice_is(token_unquoted(&key), "result"))
            members->result = value;
        else if (slice_is(token_unquoted(&key), "error") && !means_no_error(&value))
            members->error = value;
    }
    if (!scan_finish(&scan))
        return error_set(err, ERROR_INVALID, "the answer is not JSON: %s", scan.problem);
    return 0;
}

static int check_answer(const struct answer_members *members, struct error *err)
{
    if (members->id.kind != TOKEN_STRING)
        return error_set(err, ERROR_INVALID, "the answer lacks its task's \"id\", which is a text");
    if (members->error.raw.data)
        return 0;
    if (!members->result.raw.data)
        return error_set(err, ERROR_INVALID, "the answer has neither \"result\" nor \"error\"");
    if (members->result.raw.length > YIELD_CAUSE_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a result is at most 1 MB");
    return 0;
}

static void append_error(struct buffer *out, const struct token *error)
{
    struct buffer scratch = {0};
    struct slice text = error->kind == TOKEN_STRING ? scan_text(error, &scratch) : error->raw;
    buffer_append_slice(out, text_shorten(text, ERROR_BYTES_MAX));
    buffer_free(&scratch);
}

int message_read_answer(struct slice payload, struct answer *answer, struct error *err)
{
    struct answer_members members = {0};
    int result = scan_answer(payload, &members, err) < 0 ? -1 : check_answer(&members, err);
    *answer = (struct answer){.has_failed = result < 0 || members.error.raw.data};
    if (members.id.kind != TOKEN_STRING)
        return -1;
    answer->id = read_id(token_unquoted(&members.id));
    if (result < 0)
        buffer_append_text(&answer->text, err->message);
    else if (answer->has_failed)
        append_error(&answer->text, &members.error);
    else
        buffer_append_slice(&answer->text, members.result.raw);
    return 0;
}
