/* The part of the catalogue that says what a lake holds and whose it is, as text from which a new
 * hub can start. It has nothing secret, and nothing that lets anyone in. Both functions block. */
#pragma once

#include "base/buffer.h"
#include "catalog/database.h"

#define INVENTORY_BYTES_MAX ((size_t)1 << 30)

int inventory_write(struct database *database, struct buffer *text, struct error *err);
/* Into an empty catalogue, within database_transact. Documents keep their ids. */
int inventory_restore(struct database *database, struct slice text, struct error *err);
