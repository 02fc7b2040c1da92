/* Uploading a storlet's program from a file of its own. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* If the document is a storlet with a "file", puts that file's "script" or "binary" in its place.
 * `source` is the path of the document's own file, beside which the other is looked for. */
int apply_program_embed(json_t *document, const char *source, struct error *err);
