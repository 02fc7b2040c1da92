#include "api/audit_table.h"

#include "access/audit/reading.h"
#include "access/party.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"

#include <inttypes.h>

enum {
    TS,
    PARTY,
    ACTION,
    RESOURCE,
    OUTCOME,
    DETAIL
};

struct audit_table {
    struct query_source source;
    struct audit_moment moment;
    uint64_t viewer; /* zero for one who sees all */
};

struct scan {
    query_emit *emit;
    void *sink;
    uint64_t viewer;
    struct batch rows;
    struct buffer detail;
};

/* Only a file that was changed by hand has any that is not UTF-8. */
static void set_text(struct batch *rows, size_t column, const char *text)
{
    if (*text && text_is_utf8(slice_of(text)))
        batch_set_text(rows, column, slice_of(text));
}

/* The number and the address come first, and of two members with one name SQL finds the first. */
static const char *write_detail(struct buffer *out, const struct audit_row *row)
{
    out->length = 0;
    buffer_printf(out, "{\"entry\":%" PRIu64, row->number);
    if (*row->address) {
        buffer_append_text(out, ",\"from\":");
        text_append_json_string(out, slice_of(row->address));
    }
    if (row->erased_by)
        buffer_printf(out, ",\"erased_by\":%" PRIu64, row->erased_by);
    if (slice_starts_with(slice_of(row->detail), SLICE("{\"")))
        buffer_printf(out, ",%s", row->detail + 1);
    else
        buffer_append_byte(out, '}');
    return buffer_text(out);
}

/* Whoever is watched is not told by which policies. */
static void hide_alerts(struct audit_row *row)
{
    json_t *detail = json_loads(row->detail, JSON_ALLOW_NUL, NULL);
    if (json_object_del(detail, "alerts") == 0) {
        free(row->detail);
        row->detail = keys_to_text(detail);
    }
    json_decref(detail);
}

static int emit_page(void *context, struct audit_rows *page, struct error *err)
{
    struct scan *scan = context;
    struct batch *rows = &scan->rows;
    batch_clear(rows);
    for (size_t i = 0; i < page->count; i++) {
        struct audit_row *row = &page->rows[i];
        if (scan->viewer && scan->viewer != row->owner && strstr(row->detail, "\"alerts\":"))
            hide_alerts(row);
        batch_open_row(rows);
        batch_set_integer(rows, TS, row->time);
        set_text(rows, PARTY, row->who);
        set_text(rows, ACTION, row->action);
        set_text(rows, RESOURCE, row->resource);
        set_text(rows, OUTCOME, row->outcome);
        set_text(rows, DETAIL, write_detail(&scan->detail, row));
        batch_keep_row(rows);
    }
    return scan->emit(scan->sink, rows, err);
}

static int scan_table(const struct query_source *source, int64_t from, int64_t to, query_emit *emit,
                      void *sink, struct error *err)
{
    const struct audit_table *table = CONTAINER_OF(source, struct audit_table, source);
    struct audit_filter filter = {from, to, .viewer = table->viewer};
    struct scan scan = {.emit = emit, .sink = sink, .viewer = table->viewer};
    int result = audit_moment_read(&table->moment, &filter, emit_page, &scan, err);
    batch_free(&scan.rows);
    buffer_free(&scan.detail);
    return result;
}

static struct schema *make_schema(void)
{
    static const char *const texts[] = {"party", "action", "resource", "outcome", "detail"};
    struct schema *schema = schema_new(false);
    schema_add(schema, "ts", COLUMN_TIME, NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        schema_add(schema, texts[i], COLUMN_TEXT, NULL);
    return schema;
}

int audit_table_query(const struct hub *hub, const struct query *query, struct buffer *result,
                      struct error *err)
{
    if (!query->caller || !query_may_need_table(query->sql, AUDIT_TABLE))
        return query_run(hub->queries, query, result, err);
    struct schema *schema = make_schema();
    struct audit_table table = {
        .source = {AUDIT_TABLE, schema, scan_table},
        .moment = audit_moment_take(hub->audit),
        .viewer = query->caller == PARTY_ADMIN_ID ? 0 : query->caller,
    };
    int outcome = query_run_with(hub->queries, query, &table.source, result, err);
    audit_moment_free(&table.moment);
    schema_release(schema);
    return outcome;
}
