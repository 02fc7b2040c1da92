/* SenML packs in JSON (RFC 8428). Records of one base name and time are one reading. */
#pragma once

#include "refine/payload/translation.h"

#define SENML_RECORDS_MAX 100000

/* `records` is room to work in. Returns false, having done nothing, if the text is not plainly a
 * pack, unless it `must` be one. Times relative to now count from `received`. */
bool senml_translate(struct translation *translation, struct buffer *records, struct slice text,
                     int64_t received, bool must);
