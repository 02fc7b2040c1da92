/* What makes two readings the same: their device, time and every value, as a 128-bit hash. */
#pragma once

#include "reading/batch.h"

#include <xxhash.h>

XXH128_hash_t fingerprint_reading(const struct batch *batch, size_t row, struct buffer *scratch);
