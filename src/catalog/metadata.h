/* What users note about devices: a JSON object for each, which goes with its stream. Any thread may
 * call, and every call blocks on the disk. */
#pragma once

#include "base/slice.h"
#include "catalog/catalog.h"

#define METADATA_BYTES_MAX 4096
/* Devices that have some, in all of one party's streams. */
#define METADATA_DEVICES_MAX 100000

/* An empty object removes it. Returns 1 if the device had none and now has some, else 0, or -1. */
int metadata_set(struct catalog *catalog, const struct document *stream, const char *device,
                 const json_t *metadata, struct error *err);

/* Removes a device's, and adds one to *count if it had any. A rehearsal only counts. */
int metadata_erase(struct catalog *catalog, const struct document *stream, struct slice device,
                   bool is_rehearsal, uint64_t *count, struct error *err);

/* Must not call the catalogue. */
typedef void metadata_visit(void *context, struct slice device, struct slice json);

/* Visits up to `limit` devices in the order of their names, from `first` on. */
int metadata_each(struct catalog *catalog, const struct document *stream, struct slice first,
                  size_t limit, metadata_visit *visit, void *context, struct error *err);
