/* Writes rows as an agenda to a worker: see protocol.h. It changes no memo, for the worker may not
 * get through them all. Not thread-safe. */
#pragma once

#include "compute/lua/memo.h"

struct agenda;

struct agenda *agenda_new(const struct memos *memos, struct slice code);
void agenda_free(struct agenda *agenda);

/* Of the first rows: at least one, and no more than there is room for. Sets *count. The bytes are
 * valid until the next call of either of these. */
struct slice agenda_write(struct agenda *agenda, const struct input_rows *rows, size_t *count);
/* One reading as plain data that means the same outside an agenda. */
struct slice agenda_write_reading(struct agenda *agenda, const struct input_rows *rows,
                                  const struct input_row *row);
