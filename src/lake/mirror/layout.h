/* Where things lie in a store. A table's folders have the same paths as on the hub's disk. */
#pragma once

#include "catalog/document.h"
#include "lake/delta.h"
#include "remote/store/store.h"

#define LAYOUT_DEED "_weir/lake.json"
#define LAYOUT_KNOCK "_weir/knock"
#define LAYOUT_INVENTORY "_weir/inventory.ndjson"
/* Has a folder for each table, named by its label, with these in it, and its manifest's bases. */
#define LAYOUT_TABLES "_weir/tables/"
#define LAYOUT_CLAIM "claim"
#define LAYOUT_HEAD "head.ndjson"

#define LAYOUT_NAME_SIZE (DOCUMENT_NAME_MAX + 32)

struct table_address {
    uint64_t stream;
    char table[LAYOUT_NAME_SIZE];
    char stream_name[LAYOUT_NAME_SIZE];
    char label[LAYOUT_NAME_SIZE];   /* <stream's id>-<table> */
    char rollups[LAYOUT_NAME_SIZE]; /* their folder; empty for a table of rejects */
};

void layout_address(struct table_address *address, const char *table, uint64_t stream);
const char *layout_folder(const struct table_address *address, enum tier tier);
/* Reads a key below LAYOUT_TABLES. Returns the rest after the label, or NULL if it has none. */
const char *layout_read_label(const char *key, struct table_address *address);

/* The key of a part of a table's manifest. It lasts until the end of the enclosing block. */
#define LAYOUT_PART(address, name) PATH_FORMAT(LAYOUT_TABLES "%s/%s", (address)->label, name)

enum log_part {
    LOG_PART_FOREIGN,
    LOG_PART_COMMIT,
    LOG_PART_CHECKPOINT,
    LOG_PART_POINTER,
};

/* What a file in a Delta log is. Sets *version for a commit or a checkpoint. */
enum log_part layout_read_log_name(const char *name, int64_t *version);
