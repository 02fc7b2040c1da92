/* The consumer's tables, as the Open Data Contract Standard describes them. */
#pragma once

#include "contract/contract.h"

/* The name of the stream's table at that resolution. For free(). */
char *odcs_table_name(const struct covered_stream *stream, enum tier tier);
/* Appends one object for each of the stream's tables, the finest first. */
void odcs_append_tables(json_t *schema, const struct covered_stream *stream);
/* Appends to the object's custom properties. Takes the value, and does nothing if it is NULL. */
void odcs_add_custom(json_t *object, const char *property, json_t *value);
/* Without decimals if it is whole; NULL if it is not finite. */
json_t *odcs_number(double value);
