/* Avro schemas, as descriptions of JSON messages. */
#pragma once

#include "refine/schema/shape.h"

/* Whether it is meant as an Avro record, a list of them, or an array of them. */
bool avro_is_schema(const json_t *schema);
/* The record that describes one reading. */
const json_t *avro_message(const json_t *schema);
/* The shape lives as long as both arguments. */
struct shape *avro_read(struct shapes *shapes, const json_t *schema, struct error *err);
