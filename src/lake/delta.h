/* The Delta Lake log, through which other engines read a table. */
#pragma once

#include "base/fs.h"
#include "base/map.h"
#include "lake/part.h"

#define DELTA_ID_SIZE 37

struct delta_commit {
    int64_t version;
    int64_t time;
    const char *table;
    const char *id;
    const char *operation;
    bool changes_data;
    const struct schema *schema;
    bool schema_changed;
    const struct file_set *added, *removed;
};

/* A random UUID. */
void delta_make_id(char id[DELTA_ID_SIZE]);
/* The commit's actions, one a line. For free(). */
char *delta_commit_text(const struct delta_commit *commit);

/* These take a table's directory, and block. */

int delta_make_directories(struct fs *fs, const char *directory, struct error *err);
/* As fs_exists. */
int delta_has_version(struct fs *fs, const char *directory, int64_t version, struct error *err);
/* Durably. A version that is there already is left alone. */
int delta_publish(struct fs *fs, const char *directory, int64_t version, const char *text,
                  struct error *err);

/* Appends a commit without the statistics of the files that are not among the `listed` names.
 * Returns 1 if it had any, 0 if not or if it is gone, or -1. */
int delta_read_scrubbed(struct fs *fs, const char *directory, int64_t version,
                        const struct map *listed, struct buffer *text, struct error *err);
/* Durably. Readers may have the old text, so the new must describe the same table. */
int delta_overwrite(struct fs *fs, const char *directory, int64_t version, const char *text,
                    struct error *err);
int delta_sync(struct fs *fs, const char *directory, struct error *err);
