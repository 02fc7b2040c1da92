/* A Delta checkpoint as Parquet. These take a table's directory, in which one thread at a time may
 * use them, and block. */
#pragma once

#include "lake/delta.h"

/* Durably. `whole` adds every file of its version. One that is there already is left alone. */
int checkpoint_file_write(struct fs *fs, const char *directory, const struct delta_commit *whole,
                          struct error *err);
/* Writes one again, durably, without its files' statistics, if it has any. */
int checkpoint_file_strip(struct fs *fs, const char *directory, int64_t version, struct error *err);
/* What a crash may have left of either. */
int checkpoint_file_remove_draft(struct fs *fs, const char *directory, struct error *err);
