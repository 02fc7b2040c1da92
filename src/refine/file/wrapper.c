#include "refine/file/wrapper.h"

#include "refine/file/cell.h"
#include "refine/file/json_table.h"
#include "refine/file/json_text.h"
#include "refine/file/words.h"
#include "refine/scan.h"

#include <inttypes.h>

#define DEPTH_MAX 8
#define KEY_BYTES_MAX 256
#define SHARED_BYTES_MAX (4 * KIB)

struct search {
    struct wrapper *wrapper;
    struct inlet *source;
    const char *wanted;
    uint64_t offset;
    struct slice text; /* what comes next */
    struct buffer path;
    int best_rank;
    struct buffer rival; /* the path of another array that is as good */
    bool has_own_time, has_scalars, is_plainly_records;
    struct error *err;
};

void wrapper_free(struct wrapper *wrapper)
{
    buffer_free(&wrapper->path);
    buffer_free(&wrapper->shared);
}

static int advance(struct search *search, size_t count)
{
    inlet_advance(search->source, count);
    search->offset += count;
    return inlet_peek(search->source, &search->text, search->err);
}

static int pass_gap(struct search *search)
{
    for (size_t gap; (gap = json_text_gap(search->text)) > 0;)
        if (advance(search, gap) < 0)
            return -1;
    return 0;
}

static int refuse(const struct search *search)
{
    return error_set(search->err, ERROR_INVALID, "line %" PRIu64 ": it is not JSON: %s",
                     inlet_line(search->source),
                     search->text.length ? "expected a key in double quotes, and a value"
                                         : "it ends too soon");
}

static int pass_value(struct search *search)
{
    for (struct json_walk walk = {0}; !walk.has_ended;) {
        if (search->text.length == 0)
            return refuse(search);
        if (advance(search, json_text_walk(&walk, search->text)) < 0)
            return -1;
    }
    return 0;
}

static bool names_a_time(struct slice object)
{
    struct scan scan = scan_begin(object);
    struct token key;
    struct token value;
    scan_value(&scan, &value);
    while (scan_whole_member(&scan, &key, &value))
        if (words_like_time(key.raw) != LIKENESS_NONE)
            return true;
    return false;
}

/* Records name a time, are objects rather than arrays, and lie near the top. */
static void consider_array(struct search *search, int depth)
{
    struct slice first = slice_after(search->text, 1);
    first = slice_after(first, json_text_gap(first));
    bool has_objects = slice_starts_with(first, SLICE("{"));
    if (search->wanted ? !slice_is(buffer_slice(&search->path), search->wanted)
                       : !has_objects && !slice_starts_with(first, SLICE("[")))
        return;
    bool is_timed = has_objects && names_a_time(first);
    int rank = (is_timed ? 3 : has_objects ? 2 : 1) * DEPTH_MAX - depth;
    if (rank < search->best_rank)
        return;
    struct buffer *path = rank == search->best_rank ? &search->rival : &search->wrapper->path;
    search->rival.length = path->length = 0;
    buffer_append_slice(path, buffer_slice(&search->path));
    if (rank > search->best_rank)
        search->wrapper->offset = search->offset;
    search->best_rank = rank;
    search->is_plainly_records = is_timed;
}

static void consider_scalar(struct search *search)
{
    struct buffer *shared = &search->wrapper->shared;
    struct slice key = buffer_slice(&search->path);
    struct slice value = {search->text.data, json_text_walk(&(struct json_walk){0}, search->text)};
    struct scan scan = scan_begin(value);
    struct token token;
    search->has_scalars = true;
    search->has_own_time |= words_like_time(key) >= LIKENESS_FAIR;
    if (words_like_device(key) < LIKENESS_FAIR || !scan_whole(&scan, &token) ||
        shared->length + value.length > SHARED_BYTES_MAX)
        return;
    buffer_append_byte(shared, shared->length ? ',' : '{');
    text_append_json_string(shared, key);
    buffer_printf(shared, ":%.*s", SLICE_ARGS(value));
}

static int pass_key(struct search *search)
{
    size_t length = json_text_walk(&(struct json_walk){0}, search->text);
    if (length < 2 || search->text.data[0] != '"')
        return refuse(search);
    buffer_append_slice(
        &search->path,
        text_shorten((struct slice){search->text.data + 1, length - 2}, KEY_BYTES_MAX));
    if (advance(search, length) < 0 || pass_gap(search) < 0)
        return -1;
    if (!slice_starts_with(search->text, SLICE(":")))
        return refuse(search);
    return advance(search, 1) < 0 ? -1 : pass_gap(search);
}

static int search_object(struct search *search, int depth)
{
    size_t prefix_length = search->path.length;
    int result = advance(search, 1);
    while (result == 0 && pass_gap(search) == 0) {
        if (slice_starts_with(search->text, SLICE("}")))
            return advance(search, 1);
        search->path.length = prefix_length;
        if (pass_key(search) < 0)
            return -1;
        bool is_object = slice_starts_with(search->text, SLICE("{"));
        if (slice_starts_with(search->text, SLICE("[")))
            consider_array(search, depth);
        else if (!is_object && depth == 0)
            consider_scalar(search);
        buffer_append_byte(&search->path, '.');
        result = is_object && depth + 1 < DEPTH_MAX ? search_object(search, depth + 1)
                                                    : pass_value(search);
    }
    return -1;
}

static int conclude(struct search *search)
{
    struct wrapper *wrapper = search->wrapper;
    wrapper->may_be_table = search->text.length == 0 && !search->is_plainly_records;
    if (search->wanted && (search->best_rank == 0 || search->text.length > 0))
        return error_set(search->err, ERROR_INVALID,
                         "--records: the file is not one object with an array at \"%s\"",
                         search->wanted);
    if (search->text.length > 0 ||
        (search->has_own_time && !search->is_plainly_records && !search->wanted))
        return 0;
    if (search->best_rank == 0)
        return search->has_scalars
                   ? 0
                   : error_set(
                         search->err, ERROR_INVALID,
                         "it holds no array of records, nor a table of up to %zu MB: write an "
                         "object for each reading (in pandas, orient=\"records\")",
                         JSON_TABLE_BYTES_MAX / MIB);
    if (search->rival.length > 0)
        return error_set(search->err, ERROR_INVALID,
                         "\"%.*s\" and \"%.*s\" both hold records: choose one with --records",
                         CELL_SHOWN(buffer_slice(&wrapper->path)),
                         CELL_SHOWN(buffer_slice(&search->rival)));
    if (wrapper->shared.length > 0)
        buffer_append_byte(&wrapper->shared, '}');
    return 1;
}

int wrapper_find(struct wrapper *wrapper, struct inlet *source, const char *path, struct error *err)
{
    struct search search = {.wrapper = wrapper, .source = source, .wanted = path, .err = err};
    bool was_read = advance(&search, 0) == 0 && pass_gap(&search) == 0 &&
                    search_object(&search, 0) == 0 && pass_gap(&search) == 0;
    int result = was_read ? conclude(&search) : -1;
    buffer_free(&search.path);
    buffer_free(&search.rival);
    return result;
}
