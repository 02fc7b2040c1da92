/* What a subject may know of their own readings: what they are, and who has read them. */
#include "access/subject.h"
#include "api/routes.h"
#include "api/sql.h"
#include "api/viewing.h"
#include "catalog/keys.h"
#include "contract/personal/footprint.h"
#include "contract/personal/readers.h"
#include "refine/stream.h"

/* One table for each stream, seen through a view that grants only the subject's tenancies. */
struct download {
    struct request *request;
    json_t *parameters;
    int tier;
    int64_t from, until;
    struct view **views;
    struct query_view *tables;
    size_t count;
};

static int read_parameters(struct download *download, struct error *err)
{
    static const char *const names[] = {"stream", "resolution", "from", "until"};
    const char *const tiers[] = {tier_names[TIER_RAW], tier_names[TIER_MINUTE],
                                 tier_names[TIER_HOUR], tier_names[TIER_DAY], NULL};
    json_t *given = download->parameters = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = NULL;
        if (request_parameter(download->request, names[i], &value, err) < 0)
            return -1;
        json_object_set_new(given, names[i], value ? json_string(value) : NULL);
    }
    if ((size_t)request_parameter_count(download->request) > json_object_size(given))
        return error_set(err, ERROR_INVALID,
                         "the only parameters are stream, resolution, from and until, once each");
    if (keys_get_choice(given, "resolution", tiers, &download->tier, err) < 0 ||
        keys_get_time(given, "from", &download->from, err) < 0)
        return -1;
    return keys_get_time(given, "until", &download->until, err);
}

static bool is_counter(const struct stream_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (strcmp(spec->fields[i].name, name) == 0)
            return spec->fields[i].is_counter;
    return false;
}

static json_t *describe_fields(const struct download *download, const struct document *stream)
{
    json_t *fields = json_array();
    struct lake_snapshot table;
    if (!lake_snapshot_from(download->request->hub->lake, stream->name, stream->id, UINT64_MAX,
                            &table))
        return fields;
    for (size_t i = READING_FIRST_FIELD; i < table.schema->count; i++) {
        const struct column *column = &table.schema->columns[i];
        json_array_append_new(fields, json_pack("{sssssb}", "name", column->name, "type",
                                                column_type_names[column->type], "counter",
                                                is_counter(stream->spec, column->name)));
    }
    if (download->tier == TIER_RAW)
        json_array_append_new(fields, json_pack("{ssss}", "name", "_extra", "type", "json"));
    lake_snapshot_free(&table);
    return fields;
}

static int add_table(struct download *download, const struct footprint_part *part,
                     struct error *err)
{
    const struct document *stream = part->stream;
    json_t *description =
        json_pack("{sIsssosIsIss*ss}", "stream", (json_int_t)stream->id, "stream_name",
                  stream->name, "fields", describe_fields(download, stream), "from",
                  (json_int_t)download->from, "until", (json_int_t)download->until, "zone",
                  ((const struct stream_spec *)stream->spec)->zone_name, "consent", "");
    struct view *view = view_parse(description, err);
    json_decref(description);
    if (!view)
        return -1;
    view_grant(view, part->readings);
    struct query_view *table = &download->tables[download->count];
    download->views[download->count++] = view;
    table->name = memory_copy_text(stream->name);
    scene_make(&table->scene, view, download->tier);
    return viewing_take(&table->scene, download->request->hub->lake, clock_now(), err);
}

/* A stream that another party has derived is that party's to show. */
static int add_tables(struct download *download, const struct document *subject,
                      const struct footprint *footprint, struct error *err)
{
    const char *wanted = keys_get_text(download->parameters, "stream");
    download->views = memory_new(footprint->count, sizeof(struct view *));
    download->tables = memory_new(footprint->count, sizeof *download->tables);
    for (size_t i = 0; i < footprint->count; i++) {
        const struct document *stream = footprint->parts[i].stream;
        if (stream->owner == subject->owner && (!wanted || strcmp(wanted, stream->name) == 0) &&
            add_table(download, &footprint->parts[i], err) < 0)
            return -1;
    }
    if (download->count == 0)
        return error_set(err, ERROR_NOT_FOUND, "\"%s\" has no device in %s stream", subject->name,
                         wanted ? "that" : "any");
    return 0;
}

static int run(const struct download *download, struct error *err)
{
    struct request *request = download->request;
    struct buffer sql = {0};
    buffer_append_text(&sql, "FROM (");
    for (size_t i = 0; i < download->count; i++)
        buffer_printf(&sql, "%sSELECT '%s' AS _stream, * FROM \"%s\"",
                      i ? " UNION ALL BY NAME " : "", download->tables[i].name,
                      download->tables[i].name);
    buffer_append_text(&sql, ") ORDER BY _stream, device, ts");
    struct query query = {.sql = buffer_text(&sql),
                          .format = sql_choose_format(request),
                          .views = download->tables,
                          .view_count = download->count,
                          .caller = request->caller,
                          .socket = request_socket(request)};
    int result = query_run(request->hub->queries, &query, &request->reply, err);
    if (result < 0 && err->code == ERROR_TOO_LARGE)
        error_format_prefix(err, "ask for less at a time, with stream, from and until");
    buffer_free(&sql);
    return result;
}

static void download_free(struct download *download)
{
    for (size_t i = 0; i < download->count; i++) {
        viewing_free(&download->tables[i]);
        view_free(download->views[i]);
    }
    free(download->tables);
    free(download->views);
    json_decref(download->parameters);
}

int subject_readings(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    struct download download = {request, .from = INT64_MIN, .until = NEVER};
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    struct footprint footprint = footprint_of_subject(snapshot, subject);
    bool is_ready = read_parameters(&download, err) == 0 &&
                    refinery_catch_up(request->hub->refinery, err) == 0 &&
                    add_tables(&download, subject, &footprint, err) == 0;
    int result = is_ready ? run(&download, err) : -1;
    download_free(&download);
    footprint_free(&footprint);
    snapshot_release(snapshot);
    document_release(subject);
    return result;
}

int subject_readers(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    if (!subject)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    json_t *items = readers_list(request->hub->audit, snapshot, subject, err);
    if (items)
        request_reply_json(request, json_pack("{so}", "items", items));
    snapshot_release(snapshot);
    document_release(subject);
    return items ? 0 : -1;
}
