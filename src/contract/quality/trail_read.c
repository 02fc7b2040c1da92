#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/trail.h"
#include "contract/quality/verdict.h"

#include <inttypes.h>

#define VIOLATIONS_MAX 1000

struct loading {
    const struct snapshot *snapshot;
    struct board *board;
};

static int check_whole(const struct reader *reader, sqlite3_stmt *row, struct error *err)
{
    return reader->failed || reader->rest.length > 0
               ? error_set(err, ERROR_IO,
                           "the catalogue's measured quality for document %lld is damaged: restore "
                           "catalog.db from a copy",
                           sqlite3_column_int64(row, 0))
               : 0;
}

static struct gauge *gauge_of(struct loading *loading, sqlite3_stmt *row)
{
    return assay_ground_gauge(&loading->board->ground, (uint64_t)sqlite3_column_int64(row, 0));
}

static int load_names(void *loading, sqlite3_stmt *row, struct error *err)
{
    struct reader reader = {.rest = database_bytes(row, 2)};
    gauge_unpack_names(&reader, gauge_of(loading, row), (size_t)sqlite3_column_int64(row, 1));
    return check_whole(&reader, row, err);
}

static int load_gauge(void *context, sqlite3_stmt *row, struct error *err)
{
    struct loading *loading = context;
    struct reader reader = {.rest = database_bytes(row, 1)};
    struct gauge *gauge = gauge_of(loading, row);
    gauge_unpack(&reader, gauge);
    assay_ground_chain(&loading->board->ground, gauge);
    return check_whole(&reader, row, err);
}

/* The document as the assay last knew it, which may be from before an amendment. */
static struct document *recall(const struct document *current, const char *body, struct error *err)
{
    if (strcmp(current->body, body) == 0)
        return document_retain(current);
    json_t *parsed = json_loads(body, JSON_ALLOW_NUL, NULL);
    struct document *document =
        document_new(current->kind, current->name, current->owner, parsed, err);
    json_decref(parsed);
    if (document)
        document->id = current->id;
    return document;
}

static int load_assay(void *context, sqlite3_stmt *row, struct error *err)
{
    struct loading *loading = context;
    bool is_stream = strcmp(database_text(row, 1), stream_kind.name) == 0;
    const struct document *current = snapshot_find(
        loading->snapshot, is_stream ? &stream_kind : &contract_kind, database_text(row, 2));
    struct document *document = current ? recall(current, database_text(row, 3), err) : NULL;
    if (!document)
        return current ? error_prefix(err, "the terms by which \"%s\" is measured", current->name)
                       : 0;
    struct reader reader = {.rest = database_bytes(row, 4)};
    struct charter charter;
    if (charter_of(document, 0, &charter))
        assay_unpack(&reader, board_put(loading->board, document->id, &charter));
    document_release(document);
    return check_whole(&reader, row, err);
}

int trail_load(struct database *database, const struct snapshot *snapshot, struct board *board,
               struct error *err)
{
    struct loading loading = {snapshot, board};
    if (database_each(database, "SELECT * FROM gauge_devices ORDER BY stream, first_slot",
                      load_names, &loading, err) < 0 ||
        database_each(database,
                      "SELECT id, kind, name, charters.body, state FROM assays JOIN charters USING "
                      "(document) JOIN documents ON id = document",
                      load_assay, &loading, err) < 0)
        return -1;
    return database_each(database, "SELECT * FROM gauges", load_gauge, &loading, err);
}

/* False if the page is full. The card is copied. */
static bool add_to_page(struct trail_page *page, size_t limit, struct window window,
                        struct slice card)
{
    page->has_earlier = page->count == limit || page->bytes > VERDICT_CARD_BYTES_MAX;
    if (page->has_earlier)
        return false;
    window.card = (struct buffer){0};
    buffer_append_slice(&window.card, card);
    page->bytes += card.length;
    ARRAY_PUSH(page->windows, page->count, page->capacity, window);
    return true;
}

void trail_read_unsaved(const struct board *board, struct trail_range *range,
                        struct trail_page *page)
{
    const struct closed_window *first = board->ground.closed;
    for (const struct closed_window *closed = first ? first->prev : NULL; closed;
         closed = closed == first ? NULL : closed->prev) {
        const struct window *window = &closed->window;
        if (closed->legend.charter.document->id != range->contract ||
            window->number >= range->before_number)
            continue;
        range->before_number = window->number;
        if (window->until > range->from && window->from < range->until)
            add_to_page(page, range->limit, *window, buffer_slice(&window->card));
    }
}

struct paging {
    size_t limit;
    struct trail_page *page;
};

/* Fails, to read no further, when the page is full. */
static int add_window(void *context, sqlite3_stmt *row, struct error *err)
{
    struct paging *paging = context;
    struct window window = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                            .until = sqlite3_column_int64(row, 2)};
    return add_to_page(paging->page, paging->limit, window, database_bytes(row, 3))
               ? 0
               : error_set(err, ERROR_TOO_LARGE, "the page is full");
}

int trail_read(struct database *database, const struct trail_range *range, struct trail_page *page,
               struct error *err)
{
    char *sql =
        memory_printf("SELECT number, begins, ends, card FROM windows WHERE contract = %" PRIu64
                      " AND number < %" PRId64 " AND ends > %" PRId64 " AND begins < %" PRId64
                      " ORDER BY number DESC",
                      range->contract, range->before_number, range->from, range->until);
    int result =
        database_each(database, sql, add_window, &(struct paging){range->limit, page}, err);
    free(sql);
    return page->has_earlier ? 0 : result;
}

void trail_page_free(struct trail_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        buffer_free(&page->windows[i].card);
    free(page->windows);
}

struct listing {
    const struct legend *legend;
    json_t *list;
    int64_t count;
};

/* Of a window that had too many to list, only the card can tell how many consent allows now. */
static int64_t recount(const struct legend *legend, int64_t from, int64_t until, struct slice card)
{
    struct window window = {.from = from, .until = until};
    size_t count = 0;
    buffer_append_slice(&window.card, card);
    json_decref(verdict_violations(&window, legend, &count));
    buffer_free(&window.card);
    return (int64_t)count;
}

static int add_violations(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct listing *listing = context;
    const struct legend *legend = listing->legend;
    json_t *list = listing->list;
    if (!legend->is_personal) {
        listing->count += sqlite3_column_int64(row, 3);
        if (json_array_size(list) >= VIOLATIONS_MAX)
            return 0;
    }
    int64_t from = sqlite3_column_int64(row, 0);
    int64_t until = sqlite3_column_int64(row, 1);
    json_t *violations = json_loads(database_text(row, 2), 0, NULL);
    int64_t cleared = 0;
    for (size_t i = 0; i < json_array_size(violations); i++) {
        json_t *violation = json_array_get(violations, i);
        bool is_cleared = verdict_recall(violation, legend, from, until);
        cleared += is_cleared;
        if (!is_cleared || json_array_size(list) >= VIOLATIONS_MAX)
            continue;
        json_t *dated =
            json_pack("{soso}", "from", keys_from_time(from), "until", keys_from_time(until));
        json_object_update(dated, violation);
        json_array_append_new(list, dated);
    }
    json_decref(violations);
    struct slice card = database_bytes(row, 4);
    if (legend->is_personal)
        listing->count += card.length > 0 ? recount(legend, from, until, card) : cleared;
    return 0;
}

json_t *trail_violations(struct database *database, uint64_t contract, const struct legend *legend,
                         int64_t from, int64_t until, int64_t *count, struct error *err)
{
    char *sql = memory_printf(
        "SELECT begins, ends, listed, count, CASE WHEN count > json_array_length(listed) THEN "
        "(SELECT card FROM windows WHERE contract = v.contract AND number = v.number) END "
        "FROM violations v WHERE contract = %" PRIu64 " AND ends > %" PRId64 " AND ends <= %" PRId64
        " ORDER BY number",
        contract, from, until);
    struct listing listing = {legend, json_array(), 0};
    int result = database_each(database, sql, add_violations, &listing, err);
    free(sql);
    *count = listing.count;
    if (result == 0)
        return listing.list;
    json_decref(listing.list);
    return NULL;
}
