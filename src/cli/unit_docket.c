/* A program's line is either a whole answer, which names its task, or only the oldest one's result.
 */
#include "base/memory.h"
#include "base/text.h"
#include "cli/unit.h"

#define QUOTED_BYTES_MAX 200
/* Numbers are passed on as they were written, so none need fit an integer. */
#define PARSING (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

void docket_clear(struct docket *docket)
{
    while (docket->count > 0)
        json_decref(docket->ids[--docket->count]);
}

/* `rest` is the rest of a JSON object, from its next key on. */
static void begin_answer(struct buffer *answer, const json_t *id, struct slice rest)
{
    buffer_append_text(answer, "{\"id\":");
    text_append_json_string(answer, (struct slice){json_string_value(id), json_string_length(id)});
    buffer_append_byte(answer, ',');
    buffer_append_slice(answer, rest);
}

bool docket_add(struct docket *docket, struct slice task, struct buffer *answer)
{
    json_t *parsed = json_loadb(task.data, task.length, PARSING, NULL);
    json_t *id = json_object_get(parsed, "id");
    bool has_room = docket->count < DOCKET_TASKS_MAX;
    if (has_room)
        docket->ids[docket->count++] = json_incref(id);
    else
        begin_answer(answer, id, SLICE("\"error\":\"the unit's program has stopped answering\"}"));
    json_decref(parsed);
    return has_room;
}

static void strike(struct docket *docket, size_t index)
{
    json_decref(docket->ids[index]);
    docket->count--;
    memmove(docket->ids + index, docket->ids + index + 1,
            (docket->count - index) * sizeof(json_t *));
}

/* No reading would be only that, so it is taken for an answer without its id. */
static bool is_nameless_answer(const json_t *value)
{
    const json_t *result = json_object_get(value, "result");
    return json_object_size(value) == 1 &&
           (json_is_string(json_object_get(value, "error")) || json_is_object(result) ||
            json_is_array(result) || json_is_null(result));
}

static int settle(struct docket *docket, struct slice line, const json_t *value,
                  struct buffer *answer, struct error *err)
{
    const json_t *id = json_object_get(value, "id");
    bool is_whole = id && (json_object_get(value, "result") || json_object_get(value, "error"));
    size_t index = 0;
    while (is_whole && index < docket->count && !json_equal(docket->ids[index], id))
        index++;
    if (index == docket->count)
        return error_set(err, ERROR_INVALID, "%s",
                         is_whole ? "its \"id\" is of no task that is waiting"
                                  : "no task is waiting: write one line for each");
    if (is_whole) {
        buffer_append_slice(answer, line);
    } else if (is_nameless_answer(value)) {
        begin_answer(answer, docket->ids[index], slice_after(line, 1));
    } else {
        begin_answer(answer, docket->ids[index], SLICE("\"result\":"));
        buffer_append_slice(answer, line);
        buffer_append_byte(answer, '}');
    }
    strike(docket, index);
    return 0;
}

int docket_settle(struct docket *docket, struct slice line, struct buffer *answer,
                  struct error *err)
{
    line = slice_trim(line);
    if (line.length == 0)
        return 0;
    json_error_t problem;
    json_t *value = json_loadb(line.data, line.length, PARSING, &problem);
    int result = value ? settle(docket, line, value, answer, err)
                       : error_set(err, ERROR_INVALID,
                                   "it is not JSON (%s): write each answer on one line, as jq -c "
                                   "does, and all else on standard error",
                                   problem.text);
    json_decref(value);
    if (result == 0)
        return 0;
    struct buffer quoted = {0};
    text_append_json_string(&quoted, text_shorten(line, QUOTED_BYTES_MAX));
    error_format_prefix(err, "its line %s", buffer_text(&quoted));
    buffer_free(&quoted);
    return -1;
}
