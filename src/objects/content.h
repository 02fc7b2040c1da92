/* An object and its bytes, which stay as they are whatever becomes of its key. One thread. */
#pragma once

#include "objects/bucket.h"
#include "objects/objects.h"

struct object_content {
    struct objects *objects;
    struct object object;
    struct file file; /* closed while the bytes are only in the store */
    bool is_pinned;
    struct buffer piece; /* the last that was read */
    uint64_t piece_offset;
};

/* ERROR_NOT_FOUND if there is none. Makes no request of the store. */
struct object_content *object_content_open(struct objects *objects, uint64_t bucket,
                                           const char *key, struct error *err);
/* An empty one in a spool, to be filled and given to objects_put. */
struct object_content *object_content_new(struct objects *objects, uint64_t bucket, const char *key,
                                          struct error *err);
void object_content_free(struct object_content *content);

int object_content_append(struct object_content *content, struct slice bytes, struct error *err);
/* Sets *bytes to at least one of those from `offset` up to `end`. They last until the next call. */
int object_content_read(struct object_content *content, uint64_t offset, uint64_t end,
                        struct slice *bytes, struct error *err);

struct object_filter {
    const struct document *bucket;
    struct bucket_call call;
    uint64_t party;  /* who asks. No party gets all the turns */
    int socket;      /* as in struct storlet_run */
    bool is_trusted; /* with the bytes, and so with why a storlet failed on them */
};

/* Puts a storlet's output, and its changes to the metadata, in place of what was there. It stores
 * nothing. After a failure the content is only fit to be freed. */
int object_content_filter(struct object_content *content, const struct object_filter *filter,
                          struct error *err);
