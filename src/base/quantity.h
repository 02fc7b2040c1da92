/* Amounts as people write them in flags and documents. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* 250ms, 10s, 5m, 1h, 30d; more than zero, in microseconds. */
int quantity_parse_duration(const char *text, int64_t *duration, struct error *err);
/* 512KB, 64MB, 10GB, 1TB, in powers of 1024; more than zero, in bytes. */
int quantity_parse_size(const char *text, int64_t *size, struct error *err);
/* A whole number, zero or more. */
int quantity_parse_count(const char *text, int64_t *count, struct error *err);
