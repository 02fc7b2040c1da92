/* /v1/contracts/{name}/preview. Rows are read as the consumer's are, with the same view. */
#include "access/rights.h"
#include "api/routes.h"
#include "api/sql.h"
#include "api/viewing.h"
#include "catalog/keys.h"
#include "contract/personal/binding.h"
#include "contract/quality/score.h"

#include <inttypes.h>

#define USUAL_LIMIT 20
#define LIMIT_MAX 1000000
#define SCORED_SPAN (7 * DAY)

struct preview {
    struct request *request;
    const struct snapshot *snapshot;
    json_t *body;
    int64_t now, limit;
    const struct contract *contract;
    const struct contract_revision *revision;
    size_t stream;     /* among the revision's */
    struct view *view; /* of that, under consent */
};

const struct key preview_keys[] = {
    {"terms", KEY_OBJECT, false},
    {"stream", KEY_TEXT, false},
    {"limit", KEY_NUMBER, false},
    {0},
};

static int write_rows(const struct preview *preview, const struct viewing *viewing,
                      enum query_format format, struct error *err)
{
    char *sql = memory_printf("FROM " VIEWING_TABLE " ORDER BY ts DESC, device LIMIT %" PRId64,
                              preview->limit);
    int result = viewing_query(viewing, sql, format, &preview->request->reply, err);
    free(sql);
    return result;
}

/* The time of the stream's newest reading, but no later than now. */
static int64_t find_newest(const struct preview *preview)
{
    const struct view *view = preview->view;
    struct lake_snapshot table = {0};
    int64_t newest = TIMESTAMP_MIN;
    lake_snapshot(preview->request->hub->lake, view->stream_name, view->stream, &table);
    for (size_t i = 0; i < table.file_count; i++)
        newest = MAX(newest, table.files[i]->newest);
    for (size_t i = 0; i < table.chunk_count; i++)
        newest = MAX(newest, table.chunks[i]->newest);
    lake_snapshot_free(&table);
    return MIN(newest, preview->now);
}

/* The last two days with readings, through all of the terms but their period. */
static int write_recent(const struct preview *preview, struct error *err)
{
    json_t *description = json_loads(preview->view->description, 0, NULL);
    json_object_set_new(description, "from", json_integer(find_newest(preview) - 2 * DAY));
    json_object_del(description, "until");
    struct view *view = view_parse(description, err);
    json_decref(description);
    if (!view)
        return -1;
    if (preview->view->grants)
        view_grant(view, preview->view->grants);
    buffer_append_text(&preview->request->reply, ",\"recent\":");
    struct viewing viewing;
    int result = viewing_open(&viewing, preview->request, view, view->resolution, err) < 0
                     ? -1
                     : write_rows(preview, &viewing, QUERY_JSON, err);
    viewing_free(&viewing.table);
    view_free(view);
    return result;
}

/* NULL if the consumer could read the rows as soon as the terms were agreed. */
static const char *find_hindrance(const struct preview *preview)
{
    const struct contract *contract = preview->contract;
    if (!contract->agreed)
        return "The contract was rejected, so the consumer can read nothing.";
    if (!contract_is_live(contract, preview->now))
        return "The contract has ended, so the consumer can read nothing.";
    if (contract->state == CONTRACT_SUSPENDED)
        return "The consumer can read nothing while the contract is suspended.";
    return preview->now < contract->starts
               ? "The consumer can read nothing until the contract starts."
               : NULL;
}

static json_t *describe(const struct preview *preview, int64_t total, struct error *err)
{
    const struct contract_terms *terms = &preview->revision->terms;
    struct covered_stream covered = preview->revision->streams[preview->stream];
    covered.view = preview->view;
    const struct document *stream =
        snapshot_find_id(preview->snapshot, &stream_kind, covered.view->stream);
    json_t *quality =
        stream ? score_past(preview->request->hub->lake, stream, &covered, &terms->quality,
                            preview->now - SCORED_SPAN, preview->now, err)
               : json_null();
    if (!quality)
        return NULL;
    json_t *streams = json_array();
    for (size_t i = 0; i < terms->stream_count; i++)
        json_array_append_new(streams, json_string(terms->streams[i]));
    json_t *notes = json_array();
    if (find_hindrance(preview))
        json_array_append_new(notes, json_string(find_hindrance(preview)));
    if (preview->view->grants)
        json_array_append_new(notes, json_string("The stream is personal, so this is only what "
                                                 "people consent to now."));
    if (terms->history == NEVER)
        json_array_append_new(notes, json_string("The terms have no history, so the consumer sees "
                                                 "no reading from before their period."));
    char *table = viewing_table_name(covered.table, terms->resolution);
    json_t *description =
        json_pack("{sssosssIsoso}", "stream", terms->streams[preview->stream], "streams", streams,
                  "table", table, "total", (json_int_t)total, "notes", notes, "quality", quality);
    free(table);
    return description;
}

/* Results are joined as text, which leaves their numbers exactly as SQL gives them. */
static int write_report(const struct preview *preview, const struct viewing *viewing,
                        struct error *err)
{
    struct buffer *reply = &preview->request->reply;
    int64_t total = 0;
    if (viewing_integer(viewing, "SELECT count(*) FROM " VIEWING_TABLE, &total, err) < 0)
        return -1;
    json_t *description = describe(preview, total, err);
    if (!description)
        return -1;
    char *text = keys_to_text(description);
    buffer_append(reply, text, strlen(text) - 1);
    free(text);
    json_decref(description);
    buffer_append_text(reply, ",\"result\":");
    if (write_rows(preview, viewing, QUERY_JSON, err) < 0 ||
        (total == 0 && preview->revision->terms.history == NEVER && write_recent(preview, err) < 0))
        return -1;
    buffer_append_text(reply, "}\n");
    return 0;
}

static int read_choices(struct preview *preview, struct error *err)
{
    const struct contract_terms *terms = &preview->revision->terms;
    const json_t *limit = keys_get(preview->body, "limit");
    preview->limit = limit ? json_integer_value(limit) : USUAL_LIMIT;
    if ((limit && !json_is_integer(limit)) || preview->limit < 0 || preview->limit > LIMIT_MAX)
        return error_set(err, ERROR_INVALID, "\"limit\" must be a whole number from 0 to %d",
                         LIMIT_MAX);
    const char *stream = keys_get_text(preview->body, "stream");
    while (stream && strcmp(stream, terms->streams[preview->stream]) != 0)
        if (++preview->stream == terms->stream_count)
            return error_set(err, ERROR_INVALID, "the terms name no stream \"%.100s\"", stream);
    return 0;
}

static int check_provider(const struct preview *preview, const struct document *document,
                          struct error *err)
{
    const struct contract *contract = document->spec;
    uint64_t caller = preview->request->caller;
    return caller == contract->provider || rights_is_admin(caller)
               ? 0
               : error_set(err, ERROR_FORBIDDEN, "only the provider can preview a contract");
}

static int show(struct preview *preview, const struct document *document, struct error *err)
{
    preview->contract = document->spec;
    preview->revision = contract_current(preview->contract);
    /* A draft can name other streams than the gate knew of. */
    if (check_provider(preview, document, err) < 0 ||
        !request_admit(preview->request, ACTION_PREVIEW, document, err) ||
        read_choices(preview, err) < 0)
        return -1;
    enum query_format format = sql_choose_format(preview->request);
    struct view *view = preview->view =
        binding_view(preview->snapshot, preview->contract, preview->revision, preview->stream);
    if (!view)
        return error_set(err, ERROR_INVALID, "its terms and its purpose together show nothing");
    struct viewing viewing;
    int result = viewing_open(&viewing, preview->request, view, view->resolution, err);
    if (result == 0)
        result = format == QUERY_JSON ? write_report(preview, &viewing, err)
                                      : write_rows(preview, &viewing, format, err);
    viewing_free(&viewing.table);
    view_free(view);
    return result;
}

/* What is pending is taken as agreed now, for that fixes its fields and the start of its period. */
static struct document *find_document(const struct preview *preview, struct error *err)
{
    const struct request *request = preview->request;
    json_t *terms = keys_get(preview->body, "terms");
    struct document *stored = terms ? NULL : request_document(request, &contract_kind, err);
    if (!terms && (!stored || check_provider(preview, stored, err) < 0)) {
        document_release(stored);
        return NULL;
    }
    const struct contract *contract = stored ? stored->spec : NULL;
    if (contract && !contract->pending)
        return stored;
    struct document *draft =
        contract_draft(preview->snapshot, request->hub->lake, request->name, request->caller,
                       contract ? contract->pending->terms.given : terms, preview->now, err);
    document_release(stored);
    return draft;
}

int preview_post(struct request *request, struct error *err)
{
    json_t *body = request_object(request, preview_keys, err);
    if (!body)
        return -1;
    /* A draft copies the stream's fields, which readings that are on their way can add to. */
    int result = refinery_catch_up(request->hub->refinery, err);
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    struct preview preview = {request, snapshot, body, .now = clock_now()};
    struct document *document = result < 0 ? NULL : find_document(&preview, err);
    result = document ? show(&preview, document, err) : -1;
    document_release(document);
    snapshot_release(snapshot);
    json_decref(body);
    return result;
}
