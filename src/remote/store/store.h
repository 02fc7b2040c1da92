/* A place that keeps whole objects under keys: a directory, an S3 bucket or a Swift container.
 * Any thread may call, and every call may block.
 *
 * A key is UTF-8, with "/" between levels, none of them empty, "." or "..". A request that may
 * succeed later is tried again with back-off, for a few seconds, and then fails with ERROR_BUSY. A
 * refused credential is ERROR_IO. No error holds a secret.
 *
 * A key has no control characters, and at most 1,024 bytes with the store's prefix. A directory and
 * MinIO also need that no level passes 255 bytes, and that no key is the folder of another. */
#pragma once

#include "base/buffer.h"
#include "base/fs.h"

/* The most that one request can put, in S3 and in Swift. */
#define STORE_OBJECT_MAX (UINT64_C(5) << 30)

struct store;

/* For a flag. Accepts s3://BUCKET[/PREFIX], swift://CONTAINER[/PREFIX] and file:///DIRECTORY. */
int store_check_url(const char *url, struct error *err);
/* Takes the server's address and the credentials from the environment. Makes no request. */
struct store *store_open(const char *url, struct error *err);
/* A directory, which is made by store_prepare. While it is absent, requests are ERROR_BUSY. */
struct store *store_open_directory(struct fs *fs, const char *path);
/* The same prefix in another container of the same account: this one's name, "-", and the suffix,
 * bent to fit. It is cancelled with this store, and must be closed before it. */
struct store *store_open_sibling(struct store *store, const char *suffix);
/* Ends the requests that are under way, and fails all later ones, with ERROR_BUSY. */
void store_cancel(struct store *store);
void store_close(struct store *store);

/* Its URL, which is fit to be shown. */
const char *store_url(const struct store *store);

/* Makes its container, unless that exists. */
int store_prepare(struct store *store, struct error *err);
/* Removes its container, if that is empty. Absence is success. */
int store_retire(struct store *store, struct error *err);

/* One item of an object's metadata, for other programs to read. Both texts are escaped as need be.
 * Those that do not fit within the store's limits are left out, the last first. */
struct store_label {
    const char *name;
    struct slice value;
};

/* An object's content: a file, in constant memory, or else `bytes`. */
struct store_upload {
    struct file *file;
    struct slice bytes;
    const struct store_label *labels;
    size_t label_count;
};

/* Durably, and all of it or none. The store checks the content against its checksum. */
int store_put(struct store *store, const char *key, const struct store_upload *upload,
              struct error *err);

/* These three fail with ERROR_NOT_FOUND if there is no such object, or no container. */

/* Writes the whole object to an empty file, in constant memory. It is not synced. */
int store_get_file(struct store *store, const char *key, struct file *file, struct error *err);
/* Appends a whole object of at most `limit` bytes. */
int store_get(struct store *store, const char *key, size_t limit, struct buffer *out,
              struct error *err);
/* Appends `length` bytes, all of which must lie within the object, or else ERROR_INVALID. */
int store_get_range(struct store *store, const char *key, uint64_t offset, size_t length,
                    struct buffer *out, struct error *err);

/* Durably. Absence is success. */
int store_delete(struct store *store, const char *key, struct error *err);

/* Is given each whole key. It may call the store, and its failure ends the listing. */
typedef int store_visit(void *context, const char *key, uint64_t bytes, struct error *err);

/* Visits all objects below `folder`, which ends in "/" or is empty, in no promised order and a page
 * at a time. A container that is absent has none. In a cluster of Swift a listing can lag: it may
 * lack an object that was put lately, and have one that was deleted. */
int store_list(struct store *store, const char *folder, store_visit *visit, void *context,
               struct error *err);
