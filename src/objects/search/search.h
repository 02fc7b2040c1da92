/* One page of a search of objects and lake files, as docs/search.md describes. The caller decides
 * which buckets and streams may be searched, and goes through them in order of name. */
#pragma once

#include "expr/predicate.h"
#include "lake/lake.h"
#include "objects/search/cursor.h"

#define SEARCH_LAKE "_lake" /* the bucket of lake files. No document has such a name */

/* Work is counted in entries of the index. Reading an object is worth so many. */
#define SEARCH_OBJECT_WORK INT64_C(32)
#define SEARCH_PAGE_WORK (20000 * SEARCH_OBJECT_WORK)

struct search {
    const struct predicate *predicate;
    struct search_cursor cursor;
    size_t limit;
    int64_t work_left;
    int64_t deadline; /* by the steady clock */

    struct buffer *out; /* it gains the items as JSON, with commas between */
    size_t count;
    bool is_cut; /* the page has ended, and there may be more after `cursor` */
};

struct predicate *search_compile(const char *text, struct error *err);

/* Comes before each bucket, and then each stream. Returns whether to search it: not if earlier
 * pages have, or if this one has ended. */
bool search_enter(struct search *search, bool is_stream, const char *name);

/* A bucket as one party sees it. */
struct search_bucket {
    struct object_index *index;
    uint64_t id;
    const char *name;
    /* Of the metadata, and of the other names that object_datum knows but for `key`. */
    bool (*shows)(void *context, const char *name);
    void *context;
};

/* Blocks. */
int search_objects(struct search *search, const struct search_bucket *bucket, struct error *err);
void search_files(struct search *search, struct lake *lake, const char *stream, uint64_t id);

/* The rest is for those two. */

/* Ends the page if its work or its time is spent. Returns whether it goes on. */
bool search_goes_on(struct search *search);
/* Writes an item up to the first member of its `meta`; or ends the page, if that is full. */
bool search_begin_item(struct search *search, const char *bucket, const char *key);
