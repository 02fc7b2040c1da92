/* A program's line is either a whole answer, which names its task, or only the oldest one's result.
 * It is read with the hub's own scanner, so that what the hub takes, such as NaN, is taken here. */
#include "base/memory.h"
#include "base/text.h"
#include "cli/unit.h"
#include "refine/scan.h"

#define QUOTED_BYTES_MAX 200

/* The keys that matter in a line. One that is absent has no `raw`. */
struct outline {
    struct token id, result, error;
    size_t key_count;
};

/* Returns why it is not JSON, or NULL. */
static const char *read_outline(struct slice json, struct outline *outline)
{
    struct scan scan = scan_begin(json);
    struct token key;
    struct token value;
    *outline = (struct outline){0};
    if (!scan_whole(&scan, &value))
        return scan.problem;
    if (value.kind != TOKEN_OBJECT)
        return NULL;
    scan = scan_begin(json);
    scan_value(&scan, &value);
    for (; scan_whole_member(&scan, &key, &value); outline->key_count++) {
        if (slice_is(token_unquoted(&key), "id"))
            outline->id = value;
        else if (slice_is(token_unquoted(&key), "result"))
            outline->result = value;
        else if (slice_is(token_unquoted(&key), "error"))
            outline->error = value;
    }
    return NULL;
}

void docket_clear(struct docket *docket)
{
    while (docket->count > 0)
        free(docket->ids[--docket->count]);
}

/* `rest` is the rest of a JSON object, from its next key on. */
static void begin_answer(struct buffer *answer, const char *id, struct slice rest)
{
    buffer_printf(answer, "{\"id\":%s,", id);
    buffer_append_slice(answer, rest);
}

/* The hub writes it first, so the reading need not be scanned. */
static char *copy_id(struct slice task)
{
    struct scan scan = scan_begin(task);
    struct token key;
    struct token id;
    bool has_id = scan_value(&scan, &id) && id.kind == TOKEN_OBJECT &&
                  scan_whole_member(&scan, &key, &id) && slice_is(token_unquoted(&key), "id");
    return slice_copy(has_id ? id.raw : SLICE("null"));
}

bool docket_add(struct docket *docket, struct slice task, struct buffer *answer)
{
    char *id = copy_id(task);
    if (docket->count < DOCKET_TASKS_MAX) {
        docket->ids[docket->count++] = id;
        return true;
    }
    begin_answer(answer, id, SLICE("\"error\":\"the unit's program has stopped answering\"}"));
    free(id);
    return false;
}

static void strike(struct docket *docket, size_t index)
{
    free(docket->ids[index]);
    docket->count--;
    memmove((void *)(docket->ids + index), (void *)(docket->ids + index + 1),
            (docket->count - index) * sizeof(char *));
}

/* No reading would be only that, so it is taken for an answer without its id. */
static bool is_nameless_answer(const struct outline *line)
{
    enum token_kind kind = line->result.kind;
    bool has_readings = line->result.raw.data &&
                        (kind == TOKEN_OBJECT || kind == TOKEN_ARRAY || kind == TOKEN_NULL);
    return line->key_count == 1 && (line->error.kind == TOKEN_STRING || has_readings);
}

static int settle(struct docket *docket, struct slice line, const struct outline *outline,
                  struct buffer *answer, struct error *err)
{
    bool is_whole = outline->id.raw.data && (outline->result.raw.data || outline->error.raw.data);
    size_t index = 0;
    while (is_whole && index < docket->count && !slice_is(outline->id.raw, docket->ids[index]))
        index++;
    if (index == docket->count)
        return error_set(err, ERROR_INVALID, "%s",
                         is_whole ? "its \"id\" is of no task that is waiting"
                                  : "no task is waiting: write one line for each");
    if (is_whole) {
        buffer_append_slice(answer, line);
    } else if (is_nameless_answer(outline)) {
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
    struct outline outline;
    const char *problem = read_outline(line, &outline);
    if (problem)
        error_format(err, ERROR_INVALID,
                     "it is not JSON (%s): write each answer on one line, as jq -c does, and all "
                     "else on standard error",
                     problem);
    else if (settle(docket, line, &outline, answer, err) == 0)
        return 0;
    struct buffer quoted = {0};
    text_append_json_string(&quoted, text_shorten(line, QUOTED_BYTES_MAX));
    error_format_prefix(err, "its line %s", buffer_text(&quoted));
    buffer_free(&quoted);
    return -1;
}
