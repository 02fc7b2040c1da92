#include "cli/import_post.h"

#include "base/text.h"
#include "catalog/keys.h"
#include "refine/file/parcel.h"

#include <inttypes.h>

int import_fetch_stream(struct remote *remote, const char *name, json_t **stream, struct error *err)
{
    *stream =
        remote_call_json(remote, &(struct call){.method = "GET", .path = {"streams", name}}, err);
    if (*stream)
        return 0;
    /* A refusal does not tell "absent" from the rest, but the list does. */
    json_t *list =
        remote_call_json(remote, &(struct call){.method = "GET", .path = {"streams"}}, err);
    size_t index = 0;
    json_t *item = NULL;
    if (!list)
        return -1;
    json_array_foreach(keys_get(list, "items"), index, item) {
        const char *own = keys_get_text(item, "name");
        if (own && strcmp(own, name) == 0 && !*stream)
            *stream = json_incref(item);
    }
    json_decref(list);
    return 0;
}

int import_stream_has_device(struct remote *remote, const char *name, const char *device,
                             struct error *err)
{
    if (!text_is_utf8(slice_of(device)))
        return 0;
    struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT count(*) FROM (SELECT 1 FROM ");
    buffer_append_quoted(&sql, slice_of(name), '"');
    buffer_append_text(&sql, " WHERE device = ");
    buffer_append_quoted(&sql, slice_of(device), '\'');
    buffer_append_text(&sql, " LIMIT 1)");
    int64_t count = 0;
    int result = remote_sql_integer(remote, buffer_text(&sql), &count, err);
    buffer_free(&sql);
    return result < 0 ? -1 : count > 0;
}

/* The stream is fetched anew, so as not to undo a change made while the file was being read. */
static int declare(struct remote *remote, const char *name, const struct import *import,
                   struct error *err)
{
    json_t *stream = NULL;
    if (import_fetch_stream(remote, name, &stream, err) < 0)
        return -1;
    json_t *document = import_declaration(import, stream);
    struct slice reply;
    int result =
        document ? remote_call(remote, &(struct call){"PUT", {"streams", name}, .body = document},
                               &reply, err)
                 : 0;
    json_decref(document);
    json_decref(stream);
    return result < 0 ? -1 : 0;
}

static size_t number_at(const json_t *array, size_t index)
{
    const json_t *number = json_array_get(array, index);
    return number ? (size_t)json_integer_value(number) : SIZE_MAX;
}

/* The reply's two lists are in the order of the readings. */
static void report_parcel(const struct parcel *parcel, const json_t *reply,
                          struct import_report *report)
{
    size_t next_error = 0;
    size_t next_range = 0;
    size_t index = 0;
    for (const struct import_row *row = parcel->rows; row < parcel->rows + parcel->count; row++) {
        const json_t *error = json_array_get(keys_get(reply, "errors"), next_error);
        const json_t *range = json_array_get(keys_get(reply, "duplicate_ranges"), next_range);
        const char *reason = keys_get_text(error, "reason");
        enum import_outcome outcome = OUTCOME_STORED;
        if (row->kind == IMPORT_READING && reason &&
            (size_t)json_integer_value(keys_get(error, "index")) == index) {
            outcome = OUTCOME_REJECTED;
            next_error++;
        } else if (row->kind == IMPORT_READING && number_at(range, 0) <= index) {
            outcome = OUTCOME_DUPLICATE;
            next_range += number_at(range, 1) == index;
        }
        index += row->kind == IMPORT_READING;
        import_report_row(report, row, outcome, reason);
    }
}

static int post_parcel(struct remote *remote, const char *name, const struct parcel *parcel,
                       struct import_report *report, struct error *err)
{
    json_t *reply = NULL;
    if (remote && parcel->lines.length > 0) {
        struct call call = {"POST",
                            {"streams", name, "readings"},
                            .parameters = {"report", "all"},
                            .lines = buffer_slice(&parcel->lines)};
        reply = remote_call_json(remote, &call, err);
        if (!reply)
            return error_prefix(err, "it stopped at %s %" PRIu64 ", and may be imported again",
                                report->line_word, parcel->rows[0].line);
    }
    report_parcel(parcel, reply, report);
    json_decref(reply);
    return 0;
}

int import_post(struct remote *remote, const char *name, struct import *import,
                struct import_report *report, struct error *err)
{
    if (remote && declare(remote, name, import, err) < 0)
        return -1;
    struct parcel parcel = {0};
    int result = 0;
    while (result == 0 && (result = parcel_fill(&parcel, import, err)) > 0)
        result = post_parcel(remote, name, &parcel, report, err);
    parcel_free(&parcel);
    return result;
}
