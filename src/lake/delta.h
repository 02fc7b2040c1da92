/* The Delta Lake log, through which other engines read a table. */
#pragma once

#include "base/fs.h"
#include "base/map.h"
#include "lake/part.h"

#define DELTA_ID_SIZE 37
#define DELTA_LOG_DIRECTORY "_delta_log"
/* In that directory: names the last checkpoint. */
#define DELTA_POINTER "_last_checkpoint"
#define DELTA_COMMIT_BYTES_MAX ((size_t)256 << 20)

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

/* The actions of a checkpoint, given a commit that adds every file of its version. */
size_t delta_state_size(const struct delta_commit *whole);
/* For free(). */
char *delta_state_action(const struct delta_commit *whole, size_t index);

/* The files of the log that are named by a version. */
enum delta_entry {
    DELTA_COMMIT,
    DELTA_CHECKPOINT,
    DELTA_UNFINISHED, /* a commit that has yet to get its name */
    DELTA_ENTRY_KINDS,
};

struct delta_versions {
    int64_t *each; /* rising */
    size_t count, capacity;
};

struct delta_log {
    struct delta_versions entries[DELTA_ENTRY_KINDS];
};

void delta_log_free(struct delta_log *log);
/* False if the name is of no such file. */
bool delta_read_name(const char *name, enum delta_entry *kind, int64_t *version);
/* Returns `path`. */
const char *delta_path(const char *directory, enum delta_entry kind, int64_t version,
                       char path[PATH_MAX]);

/* These take a table's directory, and block. */

int delta_make_directories(struct fs *fs, const char *directory, struct error *err);
/* As fs_exists. */
int delta_has_version(struct fs *fs, const char *directory, int64_t version, struct error *err);
/* The same, but also 1 if that commit has been removed for its age. */
int delta_has_reached(struct fs *fs, const char *directory, int64_t version, struct error *err);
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

/* On success, free the log. */
int delta_list(struct fs *fs, const char *directory, struct delta_log *log, struct error *err);
/* As fs_remove. */
int delta_remove(struct fs *fs, const char *directory, enum delta_entry kind, int64_t version,
                 struct error *err);
/* Durably points readers to the checkpoint of `whole`. */
int delta_name_checkpoint(struct fs *fs, const char *directory, const struct delta_commit *whole,
                          struct error *err);
/* The version that they are pointed to, or zero. */
int delta_last_checkpoint(struct fs *fs, const char *directory, int64_t *version,
                          struct error *err);
