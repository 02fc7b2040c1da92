/* A JSON object that holds a table in some other way than as records: by column, as pandas and
 * Open-Meteo write it; as names and rows apart; or as records under keys. Such a table cannot be
 * read in one sweep, so the file is held in memory. */
#pragma once

#include "refine/file/sheet.h"

#define JSON_TABLE_BYTES_MAX (64 * MIB)

struct json_table;

/* Reads the sheet's source from its start. Returns 1 with *table, 0 if it holds none or is too
 * large, or -1. `path`, if not NULL, says where the table is. Sets the sheet's format and zone. */
int json_table_open(struct sheet *sheet, const char *path, struct json_table **table,
                    struct error *err);
void json_table_close(struct json_table *table);
void json_table_rewind(struct json_table *table);

/* Points *record at the next row as an object, valid until the next call. A row's label, which
 * pandas calls its index, has the key "". Returns 1, 0 at the end, or -1. */
int json_table_next(struct json_table *table, struct slice *record, struct error *err);
/* On which the last row starts, in its first column. */
uint64_t json_table_line(const struct json_table *table);
/* Of a pass, from 0 to 1. */
double json_table_progress(const struct json_table *table);
