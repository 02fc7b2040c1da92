/* SenML packs in JSON (RFC 8428). Records of one base name and time are one reading. */
#pragma once

#include "refine/payload/translation.h"

#define SENML_RECORDS_MAX 100000

/* Zero `records`, which is room to work in. */
struct senml_reader {
    int64_t received; /* what "now" means */
    struct slice time_key;
    struct buffer records;
};

/* Returns false, having done nothing, if the text is not plainly a pack, unless it `must` be one.
 */
bool senml_translate(struct translation *translation, struct senml_reader *reader,
                     struct slice text, bool must);
