/* Readings on their way from the refinery's tap to the event loop. Private to the supplier, whose
 * header has the contract. */
#pragma once

#include "broker/supply/supplier.h"

struct live_readings;

struct live_readings *live_readings_start(const struct supplier_options *options,
                                          _Atomic uint64_t *renderings);
/* Drops what has not been taken, and frees it. */
void live_readings_stop(struct live_readings *live);

void live_readings_want(struct live_readings *live, bool wants_streams);
void live_readings_set_readership(struct live_readings *live, struct readership *readership);
struct slice live_readings_take(struct live_readings *live);
