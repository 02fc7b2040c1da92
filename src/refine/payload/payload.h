/* Recognises a message's format, and translates it to readings in JSON. Not thread-safe. */
#pragma once

#include "refine/paths.h"
#include "refine/payload/senml.h"
#include "refine/payload/xml.h"

struct payload {
    struct slice text;   /* not empty */
    struct paths *paths; /* of its stream */
    struct slice field;  /* that its topic names, or empty */
    bool topic_hints;    /* at a description: see shape.h */
    int64_t received;    /* by the first hub that had it */
};

/* Room to work in. Zero it. */
struct payload_reader {
    struct translation translation;
    bool is_description;
    struct xml_reader xml;
    struct senml_reader senml;
};

void payload_reader_free(struct payload_reader *reader);

/* Without what senders put around their text. */
struct slice payload_trim(struct slice bytes);
bool payload_is_binary(struct slice bytes);
/* Spells a binary one as in a BLOB literal, so that payload::BLOB restores it. */
struct slice payload_escape(struct buffer *scratch, struct slice payload);

/* Whether it seems, as most do, a JSON object or a number that can be read as it stands. This does
 * not parse it, so if reading it fails, it may yet be something else. */
bool payload_seems_plain(const struct payload *payload);
bool payload_may_be_other(const struct payload *payload);

/* Fills the reader's translation. */
void payload_translate(struct payload_reader *reader, const struct payload *payload);
