/* The encodings in which text files are saved, and turning them into UTF-8. */
#pragma once

#include "base/buffer.h"

enum encoding {
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
    ENCODING_UTF32_LITTLE,
    ENCODING_UTF32_BIG,
    ENCODING_WINDOWS_1252, /* which covers Latin-1 */
};

/* Tells a text's encoding from its start, and moves *start past a byte order mark. With no mark,
 * UTF-16 shows by its zeros, and what is not UTF-8 is taken for Windows-1252. */
enum encoding encoding_detect(struct slice *start);
/* A name that iconv knows. */
const char *encoding_name(enum encoding encoding);

/* Appends a whole text as UTF-8 with no byte order mark, whichever of these it is in. */
int encoding_to_utf8(struct slice text, struct buffer *out, struct error *err);

/* For text that comes in pieces. */
struct decoder;

/* From any encoding that iconv knows. */
struct decoder *decoder_new(const char *name, struct error *err);
void decoder_free(struct decoder *decoder);
/* Appends *input as UTF-8. Unless this `is_last`, a character that is cut short stays in *input. */
int decoder_run(struct decoder *decoder, struct slice *input, bool is_last, struct buffer *out,
                struct error *err);
