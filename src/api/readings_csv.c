#include "api/readings_csv.h"

#include "access/rights.h"
#include "api/destination.h"
#include "api/gate.h"
#include "api/readings_preview.h"
#include "api/resources.h"
#include "api/routes.h"
#include "catalog/keys.h"
#include "refine/file/parcel.h"
#include "refine/stream.h"

#include <inttypes.h>

static int read_options(const struct request *request, const struct outcome *outcome,
                        struct import_options *options, struct error *err)
{
    int count = outcome->is_full + outcome->is_dry;
    for (size_t i = 0; i < IMPORT_OPTIONS; i++) {
        if (request_parameter(request, import_option_names[i], &options->given[i], err) < 0)
            return -1;
        count += options->given[i] != NULL;
    }
    if (request_parameter_count(request) > count)
        return error_set(
            err, ERROR_INVALID,
            "the only parameters are \"report\" and the flags of \"weir import\", such "
            "as \"device\" and \"time-format\", once each");
    return import_options_check(options, err);
}

/* A request of the caller's own, to write the stream's document. It points to `route`. */
static struct request begin_inner(const struct request *request, struct api_route *route,
                                  struct error *err)
{
    *route = *request->route;
    route->action = ACTION_WRITE;
    struct request inner = {.hub = request->hub,
                            .route = route,
                            .resource = resource_find("stream", err),
                            .name = memory_copy_text(request->name),
                            .caller = request->caller};
    memcpy(inner.address, request->address, sizeof inner.address);
    return inner;
}

/* Gets the stream's document, or with a body puts it. */
static json_t *ask(const struct request *request, const json_t *body, struct error *err)
{
    struct api_route route;
    struct request inner = begin_inner(request, &route, err);
    char *text = body ? keys_to_text(body) : NULL;
    buffer_append_text(&inner.body, text ? text : "");
    int result =
        body
            ? gate_leave(&inner, gate_enter(&inner, err) < 0 ? -1 : documents_put(&inner, err), err)
            : documents_get(&inner, err);
    json_t *reply = result == 0 ? json_loads(buffer_text(&inner.reply), 0, NULL) : NULL;
    free(text);
    request_free(&inner);
    return reply;
}

/* NULL if it is absent, or another party's, which posting to it then says. */
static json_t *fetch_stream(const struct request *request)
{
    struct error ignored;
    return ask(request, NULL, &ignored);
}

static int declare(const struct request *request, const struct import *import, struct error *err)
{
    json_t *stream = fetch_stream(request);
    json_t *document = import_declaration(import, stream);
    json_t *applied = document ? ask(request, document, err) : NULL;
    int result = document && !applied ? -1 : 0;
    json_decref(applied);
    json_decref(document);
    json_decref(stream);
    return result;
}

static void note_row(const struct import_row *row, struct outcome *outcome)
{
    if (row->kind == IMPORT_UNREADABLE)
        outcome_add_unreadable(outcome, row->line, row->note);
    else if (row->note.length > 0)
        outcome_warn(outcome, json_sprintf("line %" PRIu64 ": %s%.*s", row->line,
                                           row->kind == IMPORT_REMARK ? "skipped: " : "",
                                           SLICE_ARGS(row->note)));
}

static void note_rows(const struct parcel *parcel, const struct receipt *receipt,
                      struct outcome *outcome)
{
    size_t index = 0;
    for (const struct import_row *row = parcel->rows; row < parcel->rows + parcel->count; row++) {
        if (row->kind == IMPORT_READING)
            outcome_add_posted(outcome, receipt, index++, row->line);
        note_row(row, outcome);
    }
}

static int post_parcel(const struct request *request, const struct document *stream,
                       const struct parcel *parcel, struct outcome *outcome, struct error *err)
{
    struct slice *readings = memory_new(parcel->count, sizeof *readings);
    size_t count = 0;
    for (size_t i = 0; i < parcel->count; i++)
        if (parcel->rows[i].kind == IMPORT_READING)
            readings[count++] = parcel->rows[i].json;
    struct receipt receipt = {.is_full = outcome->is_full};
    int result =
        refinery_post(request->hub->refinery, stream, SLICE(""), readings, count, &receipt, err);
    if (result == 0)
        note_rows(parcel, &receipt, outcome);
    receipt_free(&receipt);
    free(readings);
    return result < 0 ? error_prefix(err, "from line %" PRIu64, parcel->rows[0].line) : 0;
}

static void add_warnings(const struct import *import, struct outcome *outcome)
{
    struct buffer text = {0};
    import_warn(import, &text);
    struct slice rest = buffer_slice(&text);
    for (struct slice line; slice_split(&rest, '\n', &line) && line.length > 0;)
        outcome_warn(outcome, json_stringn(line.data, line.length));
    buffer_free(&text);
}

static int store(const struct request *request, struct import *import, struct outcome *outcome,
                 struct error *err)
{
    struct document *stream =
        declare(request, import, err) < 0 ? NULL : destination_open(request, request->name, err);
    if (!stream)
        return -1;
    add_warnings(import, outcome);
    struct parcel parcel = {0};
    int result = 0;
    while (result == 0 && (result = parcel_fill(&parcel, import, err)) > 0)
        result = post_parcel(request, stream, &parcel, outcome, err);
    parcel_free(&parcel);
    document_release(stream);
    return result;
}

static int check_may_declare(const struct request *request, struct error *err)
{
    struct api_route route;
    struct request inner = begin_inner(request, &route, err);
    int result = gate_enter(&inner, err) < 0 ? gate_leave(&inner, -1, err) : 0;
    request_free(&inner);
    return result;
}

/* Refuses whom `store` would refuse. */
static int check_rights(const struct request *request, const struct import *import,
                        const json_t *stream, struct error *err)
{
    const struct document *found = snapshot_find(request->rules, &stream_kind, request->name);
    if (found && !rights_may_see(request->caller, found))
        return error_set(err, ERROR_CONFLICT, "the name \"%s\" is taken by another party",
                         request->name);
    if (document_check_name(request->name, err) < 0)
        return -1;
    json_t *document = import_declaration(import, stream);
    int result = document ? check_may_declare(request, err) : 0;
    json_decref(document);
    return result;
}

static int rehearse(const struct request *request, struct import *import, const json_t *stream,
                    struct outcome *outcome, struct error *err)
{
    if (check_rights(request, import, stream, err) < 0)
        return -1;
    add_warnings(import, outcome);
    outcome->preview = readings_preview_new(import);
    struct import_row row;
    int result = 0;
    while ((result = import_next(import, &row, err)) > 0) {
        if (row.kind == IMPORT_READING) {
            readings_preview_add(outcome->preview, &row);
            outcome->count++;
        }
        note_row(&row, outcome);
    }
    return result;
}

/* The reader's messages name flags. */
static int blame_body(bool is_table, struct error *err)
{
    struct error cause = *err;
    return error_set(err, cause.code == ERROR_NOT_FOUND ? ERROR_INVALID : cause.code, "%s: %s%s",
                     is_table ? "the body" : "the body is not JSON, nor a table with times",
                     cause.message,
                     strstr(cause.message, "--") ? " (here, --a-flag X is ?a-flag=X)" : "");
}

int readings_post_csv(struct request *request, bool is_table, struct outcome *outcome,
                      struct error *err)
{
    struct import_options options = {.may_lack_time = is_table, .declared_device_wins = true};
    if (read_options(request, outcome, &options, err) < 0)
        return -1;
    json_t *stream = fetch_stream(request);
    struct inlet_input input = {-1, buffer_slice(&request->body)};
    struct import *import = import_open(input, &options, stream, err);
    int result = !import           ? blame_body(is_table, err)
                 : outcome->is_dry ? rehearse(request, import, stream, outcome, err)
                                   : store(request, import, outcome, err);
    import_close(import);
    json_decref(stream);
    return result;
}
