/* /v1/search: the buckets and streams that a caller may search, a page at a time. */
#include "objects/search/search.h"

#include "access/rights.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "objects/bucket.h"
#include "objects/objects.h"
#include "refine/stream.h"

#include <xxhash.h>

#define PAGE_ITEMS_USUAL 100
#define PAGE_ITEMS_MAX 1000
#define PAGE_TIME_MAX (2 * SECOND)

struct question {
    const char *text;
    const char *bucket; /* or NULL for all */
    const char *after;
    int64_t limit;
};

/* A parameter that is empty counts as absent. */
static int read_parameter(const struct request *request, const char *name, const char **value,
                          int *count, struct error *err)
{
    if (request_parameter(request, name, value, err) < 0)
        return -1;
    *count += *value != NULL;
    *value = *value && **value ? *value : NULL;
    return 0;
}

static int read_question(const struct request *request, struct question *question,
                         struct error *err)
{
    const char *limit = NULL;
    int count = 0;
    if (read_parameter(request, "q", &question->text, &count, err) < 0 ||
        read_parameter(request, "bucket", &question->bucket, &count, err) < 0 ||
        read_parameter(request, "after", &question->after, &count, err) < 0 ||
        read_parameter(request, "limit", &limit, &count, err) < 0)
        return -1;
    if (request_parameter_count(request) > count)
        return error_set(err, ERROR_INVALID,
                         "the parameters are \"q\", \"bucket\", \"limit\" and \"after\"");
    if (!question->text)
        return error_set(err, ERROR_INVALID,
                         "give a condition in the parameter \"q\", such as camera = 'gate'");
    if (limit && (quantity_parse_count(limit, &question->limit, err) < 0 || question->limit < 1 ||
                  question->limit > PAGE_ITEMS_MAX))
        return error_set(err, ERROR_INVALID, "\"limit\" must be from 1 to %d", PAGE_ITEMS_MAX);
    return 0;
}

static uint64_t identify(const struct question *question)
{
    const char *bucket = question->bucket ? question->bucket : "";
    return XXH3_64bits_withSeed(question->text, strlen(question->text),
                                XXH3_64bits(bucket, strlen(bucket)));
}

/* What the caller may see of one bucket. */
struct outlook {
    const struct request *request;
    const struct document *bucket;
    struct map answers; /* by name, since each object would ask again */
};

static bool shows(void *context, const char *name)
{
    struct outlook *outlook = context;
    const struct request *request = outlook->request;
    bool *answer = map_find(&outlook->answers, slice_of(name));
    if (!answer) {
        answer = map_add(&outlook->answers, slice_of(name), sizeof *answer);
        *answer = bucket_shows_meta(request->rules, outlook->bucket, request->caller, name);
    }
    return *answer;
}

static bool shows_objects(const struct request *request, const struct document *bucket)
{
    return bucket_shows_meta(request->rules, bucket, request->caller, NULL);
}

/* A bucket that is asked for by name is refused aloud, where any other is left out. */
static int admit_bucket(struct request *request, const char *name, struct error *err)
{
    if (document_check_name(name, err) < 0)
        return error_prefix(err, "\"bucket\"");
    const struct document *bucket = snapshot_find(request->rules, &bucket_kind, name);
    struct visit *visit = visit_find(request, ACTION_QUERY, &bucket_kind, name);
    visit->is_hidden = bucket && !shows_objects(request, bucket);
    if (!bucket || visit->is_hidden)
        return error_set(err, ERROR_NOT_FOUND, "there is no bucket \"%s\" that you may search",
                         name);
    return visit_judge(request, visit, err);
}

static int search_buckets(struct request *request, struct search *search, const char *only,
                          struct error *err)
{
    struct shelf shelf = snapshot_range(request->rules, &bucket_kind, only ? only : "");
    int result = 0;
    for (size_t i = 0; result == 0 && !search->is_cut && i < shelf.count; i++) {
        const struct document *bucket = shelf.documents[i];
        if ((only && strcmp(bucket->name, only) != 0) || !shows_objects(request, bucket) ||
            visit_is_denied(request, ACTION_QUERY, bucket, NULL) ||
            !search_enter(search, false, bucket->name))
            continue;
        size_t before = search->count;
        struct outlook outlook = {request, .bucket = bucket};
        struct search_bucket seen = {objects_index(request->hub->objects), bucket->id, bucket->name,
                                     shows, &outlook};
        result = search_objects(search, &seen, err);
        map_clear(&outlook.answers);
        if (search->count > before)
            visit_document(request, ACTION_QUERY, bucket, NULL);
    }
    return result;
}

/* A file's bounds are readings, so they are only for those who may query the whole stream. */
static void search_streams(struct request *request, struct search *search)
{
    const struct shelf *shelf = snapshot_shelf(request->rules, &stream_kind);
    for (size_t i = 0; !search->is_cut && i < shelf->count; i++) {
        const struct document *stream = shelf->documents[i];
        if (!rights_may_see(request->caller, stream) ||
            visit_is_denied(request, ACTION_QUERY, stream, NULL) ||
            !search_enter(search, true, stream->name))
            continue;
        size_t before = search->count;
        search_files(search, request->hub->lake, stream->name, stream->id);
        if (search->count > before)
            visit_document(request, ACTION_QUERY, stream, NULL);
    }
}

static int write_page(struct request *request, const struct question *question,
                      struct search *search, struct error *err)
{
    bool is_of_lake = question->bucket && strcmp(question->bucket, SEARCH_LAKE) == 0;
    if (question->after &&
        search_cursor_read(&search->cursor, identify(question), question->after, err) < 0)
        return -1;
    if (question->bucket && !is_of_lake && admit_bucket(request, question->bucket, err) < 0)
        return -1;
    buffer_append_text(search->out, "{\"items\":[");
    if (!is_of_lake && search_buckets(request, search, question->bucket, err) < 0)
        return -1;
    if (is_of_lake || !question->bucket)
        search_streams(request, search);
    buffer_append_text(search->out, search->is_cut ? "],\"next\":\"" : "],\"next\":null");
    if (search->is_cut)
        search_cursor_write(&search->cursor, identify(question), search->out);
    buffer_append_text(search->out, search->is_cut ? "\"}\n" : "}\n");
    return 0;
}

int search_get(struct request *request, struct error *err)
{
    struct question question = {.limit = PAGE_ITEMS_USUAL};
    if (read_question(request, &question, err) < 0)
        return -1;
    struct predicate *predicate = search_compile(question.text, err);
    if (!predicate)
        return error_prefix(err, "q");
    struct search search = {
        .predicate = predicate,
        .limit = (size_t)question.limit,
        .work_left = SEARCH_PAGE_WORK,
        .deadline = clock_steady() + PAGE_TIME_MAX,
        .out = &request->reply,
    };
    int result = write_page(request, &question, &search, err);
    search_cursor_free(&search.cursor);
    predicate_free(predicate);
    return result;
}
