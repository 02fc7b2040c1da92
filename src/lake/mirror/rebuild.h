/* Filling an empty catalogue from what a store holds. */
#pragma once

#include "lake/lake.h"

/* Fetches each table's Delta log, and no Parquet file of its rows. The catalogue is changed in one
 * transaction, so after a failure or a crash it can be done again. Blocks. */
int rebuild_catalogue(const struct lake_options *options, bool is_per_stream, struct error *err);
