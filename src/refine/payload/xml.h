/* XML, read by Expat. Elements and attributes are paths from below the root. */
#pragma once

#include "refine/payload/translation.h"

/* Room to work in. Zero it. */
struct xml_reader {
    struct XML_ParserStruct *parser;
    struct buffer path, text, shared;
};

void xml_reader_free(struct xml_reader *reader);

bool xml_is_likely(struct slice text);
void xml_translate(struct translation *translation, struct xml_reader *reader, struct slice text);
