/* One value of a result, made safe for where it is going. */
#pragma once

#include "base/buffer.h"

/* Empty text is quoted, to tell it from NULL. If it `is_users` text and a spreadsheet would run it
 * as a formula, an apostrophe is put before it. */
void cell_write_csv(struct buffer *out, struct slice text, bool is_users);

/* Copies a value that DuckDB wrote as JSON or as a number, on one line, and with null for each
 * NaN and infinity. */
void cell_write_json(struct buffer *out, struct slice text);

/* As DuckDB would cast it to text: in the fewest digits that read back the same, and 1.0 for 1. */
void cell_write_real(struct buffer *out, double value);
