/* How each device was left: its newest reading, when it was last heard from, and where it was. */
#pragma once

#include "lake/lake.h"

/* Valid during one visit. */
struct latest_device {
    struct slice name;
    const struct schema *schema;
    const struct batch *batch; /* holds its newest reading by `ts` */
    size_t row;
    int64_t last_seen; /* the latest arrival of a reading that was stored */
    bool is_located;
    double lat, lon;
    int64_t located_at; /* the `ts` of the newest reading that has both */
};

/* Returns whether to go on. */
typedef bool latest_visit(void *context, const struct latest_device *device);

/* Visits a stream's devices in the order of their names, from `first` on. They outlive their raw
 * readings. ERROR_BUSY means that the stream's summaries are being made again. Blocks. */
int lake_visit_devices(struct lake *lake, const char *name, uint64_t stream, struct slice first,
                       latest_visit *visit, void *context, struct error *err);
