/* The streams that hold events and complex events. */
#pragma once

#include "compute/dolce/declaration.h"

#include <jansson.h>

/* As a stream's name, with `ending`; `what` is for the error. */
const char *columns_name_stream(struct work *work, const char *what, const char *name,
                                const char *ending);
/* Sets the column of each attribute. One whose name is `taken`, a list that ends with NULL, gets
 * another. */
void columns_name(struct work *work, struct declaration *declaration, const char *const *taken);
/* The field that holds a part of an attribute. */
const char *columns_field(struct work *work, const struct dolce_attribute *attribute, size_t part);
/* Adds the attributes to a stream's `fields`, which other events may share. */
void columns_declare(struct work *work, const struct declaration *declaration, json_t *fields);
