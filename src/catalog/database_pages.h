/* SQLite's secure_delete zeroes a row where it lies. But a row that was once moved to balance a
 * tree can have left a copy in the unused middle of a page, and only VACUUM would remove that, by
 * writing the whole file again. This zeroes those middles in place: see "B-tree Pages" in
 * https://www.sqlite.org/fileformat.html. No byte that SQLite reads changes, so a crash is safe. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

/* Wipes some megabytes from *offset on, and moves that past them. The write-ahead log must be
 * empty, and the connection idle. Returns SQLITE_OK, SQLITE_DONE at the end, or an error's code. */
int database_pages_wipe(sqlite3 *handle, int64_t *offset);
