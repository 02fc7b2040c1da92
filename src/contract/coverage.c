#include "contract/coverage.h"

#include "access/purpose.h"
#include "base/memory.h"
#include "contract/personal/binding.h"
#include "contract/revision.h"

/* NULL unless the stream is personal, and the terms name a purpose that it may go under. */
static const struct purpose *purpose_of(const struct coverage *coverage,
                                        const struct document *stream)
{
    const struct document *purpose =
        purpose_find(coverage->snapshot, coverage->terms->purpose, stream->owner);
    return purpose && stream_is_personal(stream) ? purpose->spec : NULL;
}

static bool is_wanted(const struct coverage *coverage, const struct document *stream,
                      const char *field)
{
    const struct purpose *purpose = purpose_of(coverage, stream);
    return (!coverage->terms->fields || keys_list_has(coverage->terms->fields, field)) &&
           (!purpose || purpose_covers(purpose, field));
}

static void copy_declared(json_t *fields, const struct coverage *coverage,
                          const struct document *stream, json_t *declared)
{
    const struct field *field = ((const struct stream_spec *)stream->spec)->fields;
    const char *key = NULL;
    json_t *body = NULL;
    json_object_foreach(declared, key, body) {
        if (is_wanted(coverage, stream, field->name))
            json_object_set_new(fields, key,
                                json_is_object(body)
                                    ? json_incref(body)
                                    : json_pack("{ss}", "type", column_type_names[field->type]));
        field++;
    }
}

static void copy_inferred(json_t *fields, const struct coverage *coverage,
                          const struct document *stream)
{
    const struct stream_spec *spec = stream->spec;
    struct lake_snapshot table;
    if (!spec->infers_fields ||
        !lake_snapshot_from(coverage->lake, stream->name, stream->id, UINT64_MAX, &table))
        return;
    for (size_t i = READING_FIRST_FIELD; i < table.schema->count; i++) {
        const struct column *column = &table.schema->columns[i];
        if (stream_spec_infers(spec, table.schema, i) && is_wanted(coverage, stream, column->name))
            json_object_set_new(fields, column->name,
                                json_pack("{ssss*}", "type", column_type_names[column->type],
                                          "from", *column->source ? column->source : NULL));
    }
    lake_snapshot_free(&table);
}

static json_t *copy_stream(const struct coverage *coverage, const struct document *stream)
{
    const struct stream_spec *spec = stream->spec;
    json_t *body = json_loads(stream->body, 0, NULL);
    json_t *fields = json_object();
    copy_declared(fields, coverage, stream, keys_get(body, "fields"));
    copy_inferred(fields, coverage, stream);
    json_t *copy = json_pack("{sosO*}", "fields", fields, "every", keys_get(body, "every"));
    if (spec->zone_name)
        json_object_set_new(copy, "time", json_pack("{ss}", "zone", spec->zone_name));
    json_decref(body);
    return copy;
}

/* With no regard yet to whether the terms suit the copies. */
static struct contract_revision *copy_streams(const struct coverage *coverage, json_t *heading,
                                              json_t *terms, struct error *err)
{
    json_t *streams = json_array();
    for (size_t i = 0; i < coverage->terms->stream_count; i++) {
        const struct document *stream = coverage->streams[i];
        char *table = terms_table(coverage->terms, coverage->name, i);
        json_array_append_new(
            streams, json_pack("{sIsssosb}", "id", (json_int_t)stream->id, "table", table, "copy",
                               copy_stream(coverage, stream), "veiled", coverage->is_hidden[i]));
        free(table);
    }
    json_t *stored = json_copy(heading);
    json_object_update_new(stored, json_pack("{sOsIso}", "terms", terms, "from",
                                             (json_int_t)coverage->from, "streams", streams));
    return revision_parse(stored, coverage->key, err);
}

/* The streams with no `where`, for judging expressions: with the shared fields, or with all. */
static struct contract_revision *copy_plainly(const struct coverage *coverage, bool has_all_fields,
                                              struct error *err)
{
    struct contract_terms terms = *coverage->terms;
    struct coverage plain = *coverage;
    plain.terms = &terms;
    json_t *given = json_copy(terms.given);
    json_object_del(given, "where");
    json_object_del(given, "devices");
    if (has_all_fields)
        terms.fields = NULL;
    json_t *heading = json_object();
    struct contract_revision *revision = copy_streams(&plain, heading, given, err);
    json_decref(heading);
    json_decref(given);
    return revision;
}

static bool hides_any(const struct coverage *coverage)
{
    return memchr(coverage->is_hidden, true, coverage->terms->stream_count) != NULL;
}

static int refuse_field(const struct coverage *coverage, const char *name, struct error *err)
{
    for (size_t i = 0; i < coverage->terms->stream_count; i++) {
        const struct purpose *purpose = purpose_of(coverage, coverage->streams[i]);
        if (purpose && !purpose_covers(purpose, name))
            return error_set(err, ERROR_INVALID,
                             "fields: the purpose \"%s\" has no field \"%.100s\", so no one has "
                             "consented to sharing it",
                             coverage->terms->purpose, name);
    }
    struct contract_revision *whole =
        hides_any(coverage) ? NULL : copy_plainly(coverage, true, err);
    json_t *names = whole ? revision_field_names(whole) : NULL;
    struct buffer known = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        buffer_printf(&known, "%s%s",
                      i ? ", " : "; there are: ", json_string_value(json_array_get(names, i)));
    if (names && !known.length)
        buffer_append_text(&known, "; there are none yet: declare them, or send a reading first");
    error_format(err, ERROR_INVALID, "fields: there is no field \"%.100s\"%s", name,
                 buffer_text(&known));
    buffer_free(&known);
    json_decref(names);
    revision_free(whole);
    return -1;
}

static int check_fields(const struct coverage *coverage, const struct contract_revision *plain,
                        struct error *err)
{
    const json_t *wanted = coverage->terms->fields;
    json_t *found = revision_field_names(plain);
    int result = 0;
    for (size_t i = 0; result == 0 && i < json_array_size(wanted); i++) {
        const char *name = json_string_value(json_array_get(wanted, i));
        bool is_always_shown = strcmp(name, "ts") == 0 || strcmp(name, "device") == 0;
        if (!is_always_shown && !keys_list_has(found, name))
            result = refuse_field(coverage, name, err);
    }
    json_decref(found);
    return result;
}

/* Says so if the expression failed only for want of a field that is not shared. */
static void blame_unshared(const struct coverage *coverage, size_t index, const struct view *shared,
                           const char *text, struct error *err)
{
    struct error ignored;
    struct contract_revision *whole = copy_plainly(coverage, true, &ignored);
    const struct view *view = whole ? whole->streams[index].view : NULL;
    struct expr *expr = view ? view_compile(view, text, &ignored) : NULL;
    size_t count = 0;
    const size_t *inputs = expr ? expr_inputs(expr, &count) : NULL;
    for (size_t i = count; i-- > 0;) {
        const char *name = view->schema->columns[inputs[i]].name;
        if (schema_find(shared->schema, name) < 0)
            error_format(err, ERROR_INVALID,
                         "the field \"%s\" is not shared, and the outcome would give its values "
                         "away: add it to \"fields\", or leave it out here",
                         name);
    }
    expr_free(expr);
    revision_free(whole);
}

/* Returns its type, or -1. */
static int check_expression(const struct coverage *coverage, size_t index, const struct view *view,
                            const char *text, struct error *err)
{
    struct expr *expr = view_compile(view, text, err);
    int type = expr ? (int)expr_type(expr) : -1;
    if (!expr && coverage->is_hidden[index] && !coverage->terms->fields)
        error_format(err, ERROR_INVALID, "it does not suit the stream: list \"fields\" to see why");
    else if (!expr && !coverage->is_hidden[index])
        blame_unshared(coverage, index, view, text, err);
    expr_free(expr);
    return type;
}

static bool reads_column(const struct view *view, const char *text, size_t column)
{
    struct expr *expr = view_compile(view, text, &(struct error){0});
    size_t count = 0;
    const size_t *inputs = expr ? expr_inputs(expr, &count) : NULL;
    bool reads = false;
    for (size_t i = 0; i < count; i++)
        reads |= inputs[i] == column;
    expr_free(expr);
    return reads;
}

static int check_metric(const struct coverage *coverage, size_t index, const struct view *view,
                        const struct metric_term *metric, struct error *err)
{
    int type = check_expression(coverage, index, view, metric->expression, err);
    /* With ts, a metric could pick out the readings of part of a bucket. */
    if (view->resolution != TIER_RAW && reads_column(view, metric->expression, READING_TS))
        error_format(err, ERROR_INVALID, "it cannot read ts unless \"resolution\" is raw");
    else if (type == EXPR_BOOL || type == EXPR_INT || type == EXPR_FLOAT)
        return 0;
    else if (type >= 0)
        error_format(err, ERROR_INVALID, "\"value\" must be a number or a condition");
    return error_prefix(err, "quality: metric \"%s\"", metric->name);
}

static int check_stream(const struct coverage *coverage, size_t index,
                        const struct covered_stream *covered, struct error *err)
{
    const struct contract_terms *terms = coverage->terms;
    if (terms->where && check_expression(coverage, index, covered->view, terms->where, err) < 0)
        return error_prefix(err, "where");
    /* It would be given the pseudonym, and so device != 'a' would hold for a too. */
    if (terms->where && terms->pseudonymises &&
        reads_column(covered->view, terms->where, READING_DEVICE))
        return error_set(
            err, ERROR_INVALID,
            "where: it cannot read device under \"pseudonymise\", which hides the real "
            "names from it: list those to share in \"devices\"");
    for (size_t i = 0; i < terms->quality.metric_count; i++)
        if (check_metric(coverage, index, covered->view, &terms->quality.metrics[i], err) < 0)
            return -1;
    if (terms->quality.is_promised[QUALITY_AVAILABILITY] && !covered->spec->every)
        return error_set(err, ERROR_INVALID,
                         "quality: \"availability\" needs the stream to have an \"every\", which "
                         "says how often each device is meant to report");
    return 0;
}

static int check_terms(const struct coverage *coverage, struct error *err)
{
    const struct contract_terms *terms = coverage->terms;
    struct contract_revision *plain = copy_plainly(coverage, false, err);
    int result = plain ? check_fields(coverage, plain, err) : -1;
    for (size_t i = 0; result == 0 && i < terms->stream_count; i++) {
        result = check_stream(coverage, i, &plain->streams[i], err);
        if (result < 0 && terms->names_several)
            error_format_prefix(err, "stream \"%s\"", terms->streams[i]);
    }
    revision_free(plain);
    return result;
}

/* Consent changes what expressions are given. */
static int check_under_consent(const struct coverage *coverage,
                               const struct contract_revision *revision, struct error *err)
{
    const struct quality_terms *quality = &coverage->terms->quality;
    int result = 0;
    for (size_t i = 0; result == 0 && i < coverage->terms->stream_count; i++) {
        struct view *view = binding_shape(coverage->snapshot, coverage->key, revision, i, err);
        result = err->code ? -1 : 0;
        for (size_t j = 0; view && result == 0 && j < quality->metric_count; j++)
            result = check_metric(coverage, i, view, &quality->metrics[j], err);
        view_free(view);
    }
    return result;
}

struct contract_revision *coverage_make_revision(const struct coverage *coverage, json_t *heading,
                                                 struct error *err)
{
    struct contract_revision *revision =
        check_terms(coverage, err) < 0
            ? NULL
            : copy_streams(coverage, heading, coverage->terms->given, err);
    json_decref(heading);
    if (!revision || check_under_consent(coverage, revision, err) == 0)
        return revision;
    revision_free(revision);
    return NULL;
}

json_t *coverage_describe(const struct covered_stream *covered)
{
    json_t *fields = json_object();
    const struct field *field = covered->spec->fields;
    const char *key = NULL;
    json_t *body = NULL;
    json_object_foreach(keys_get(covered->copy, "fields"), key, body) {
        json_t *shown = json_copy(body);
        json_object_del(shown, "from");
        json_object_set_new(shown, "type", json_string(column_type_names[field->type]));
        json_object_set_new(fields, field->name, shown);
        field++;
    }
    return json_pack("{sosO*ss*}", "fields", fields, "every", keys_get(covered->copy, "every"),
                     "zone", covered->spec->zone_name);
}

/* Takes the descriptions. */
static bool has_only_grown(json_t *earlier, json_t *later, json_t *added)
{
    json_t *fields = keys_get(later, "fields");
    const char *name = NULL;
    json_t *field = NULL;
    void *next = NULL;
    json_object_foreach_safe(fields, next, name, field)
    {
        if (keys_get(keys_get(earlier, "fields"), name))
            continue;
        if (!keys_list_has(added, name))
            json_array_append_new(added, json_string(name));
        json_object_del(fields, name);
    }
    bool is_same = json_equal(earlier, later);
    json_decref(earlier);
    json_decref(later);
    return is_same;
}

int coverage_compare(const struct contract_revision *earlier, const struct contract_revision *later,
                     json_t *added, struct error *err)
{
    for (size_t i = 0; i < earlier->terms.stream_count; i++) {
        const struct covered_stream *was = &earlier->streams[i];
        const struct covered_stream *is = &later->streams[i];
        if (was->view->stream != is->view->stream ||
            !has_only_grown(coverage_describe(was), coverage_describe(is), added))
            return error_set(err, ERROR_CONFLICT,
                             "the stream \"%s\" has other fields, limits, \"every\" or zone",
                             earlier->terms.streams[i]);
    }
    return 0;
}
