/* What the catalogue lists of one table at one moment, and the text of that which a store keeps so
 * that a new hub can list the table again. docs/storage-format.md has the form. */
#pragma once

#include "base/map.h"
#include "catalog/database.h"
#include "lake/part.h"

#include <jansson.h>

#define MANIFEST_BYTES_MAX ((size_t)1 << 30)

struct lake_table;

struct manifest {
    json_t *row; /* the table's in the catalogue, with its columns */
    int64_t versions;
    struct file_set tiers[TIERS];
};

/* With the flush lock. */
struct manifest *manifest_of(const struct lake_table *table);
void manifest_free(struct manifest *manifest);
/* Puts `next` in the place of *manifest, which may be NULL and is freed. Those of its readings'
 * files that `next` lacks, and that are not in the store yet, are added to `passing`. */
void manifest_succeed(struct manifest **manifest, struct manifest *next, struct file_set *passing);
size_t manifest_count_files(const struct manifest *manifest);
/* Adds the name of each of its files. */
void manifest_name_files(const struct manifest *manifest, struct map *names);

/* The text is a head, which is written with each change, and perhaps a base that the head adds to.
 * Each of these appends lines. */

/* A head's first line. `base` is that one's name, or NULL. */
void manifest_write_row(const struct manifest *manifest, const char *base, struct buffer *text);
/* How its files differ from those that are named. Returns the number of lines. */
size_t manifest_write_files(const struct manifest *manifest, const struct map *in_base,
                            struct buffer *text);
/* A Delta commit that may not be in the store yet. */
void manifest_write_commit(int64_t version, struct slice commit, struct buffer *text);

json_t *manifest_parse_line(struct slice line, struct error *err);
/* Enters a head's first line in the catalogue, and then any line about a file. Both within
 * database_transact. */
int manifest_restore_row(struct database *database, const json_t *row, const char *last_commit,
                         struct error *err);
int manifest_restore_file(struct database *database, const char *table, const json_t *line,
                          struct error *err);
