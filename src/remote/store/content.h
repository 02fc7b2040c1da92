/* An object's bytes on their way to or from a store, whether in a file or in memory. */
#pragma once

#include "remote/store/store.h"

int64_t upload_size(const struct store_upload *upload, struct error *err);
/* Exactly `length` bytes, which must lie within it. */
int upload_read(const struct store_upload *upload, void *data, size_t length, uint64_t offset,
                struct error *err);

struct download {
    struct file *file; /* or else `buffer` */
    struct buffer *buffer;
    bool is_range;
    uint64_t offset; /* of a range */
    uint64_t limit;  /* a range's length, or the most that a whole object may have */
    uint64_t received;
};

/* Fails with ERROR_TOO_LARGE beyond the limit. */
int download_add(struct download *download, struct slice bytes, struct error *err);
/* Takes back all that was added. */
int download_undo(struct download *download, struct error *err);
/* Says that the range does not lie within the object. */
int download_fail_range(const struct download *download, struct error *err);
