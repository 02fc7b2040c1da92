/* Where content lies. A blob's name is "disk/<bucket>/<id>" or "store/<bucket>/<id>". In the store
 * each has a record beside it, from which the index can be made again. A failure of the store is
 * ERROR_IO. */
#pragma once

#include "objects/internal.h"

#define BLOB_STORE_FOLDER "_objects/"
#define BLOB_RECORD_ENDING ".json"

/* Names a new one, in the store if there is one. For free(). */
char *blob_new_name(const struct objects *objects, uint64_t bucket);
bool blob_is_in_store(const char *blob);

/* Comes before a change. Fails if there is a store, and it is down or another hub has taken it. */
int blob_check_tenancy(struct objects *objects, struct error *err);

/* Durably. On the disk, the file itself becomes the blob. */
int blob_write(struct objects *objects, const char *blob, struct file *file, struct error *err);
/* The content alone. Absence is success. */
int blob_remove(struct objects *objects, const char *blob, struct error *err);

/* For one on the disk. */
int blob_open(struct objects *objects, const char *blob, struct file *file, struct error *err);
/* For one in the store. */
int blob_fetch_range(struct objects *objects, const char *blob, uint64_t offset, size_t length,
                     struct buffer *out, struct error *err);

/* These two do nothing for a blob on the disk. */
int blob_write_record(struct objects *objects, const struct object *object, struct error *err);
int blob_remove_record(struct objects *objects, const char *blob, struct error *err);
/* Returns 1 with *out set, 0 if the record is of no bucket that the catalogue has, or -1.
 * ERROR_INVALID means that it is damaged. */
int blob_read_record(struct objects *objects, const char *store_key, struct object *out,
                     struct error *err);

/* Where a bucket's blobs are on the disk. For free(). */
char *blob_folder(const struct objects *objects, uint64_t bucket);
/* All of a bucket's blobs and records, in both places. */
int blob_remove_bucket(struct objects *objects, uint64_t bucket, struct error *err);
