/* What a link adds to each PUBLISH, as its first property. docs/link-protocol.md has the text. */
#pragma once

#include "base/buffer.h"

#define MARK_PROPERTY "weir"
/* The most news that can ride on one message. */
#define MARK_NEWS_MAX 32768

/* In a sequence: the name has come through another kind of broker, where anyone can give any. */
#define MARK_HEARSAY (UINT64_C(1) << 63)

struct mark {
    /* Together they name the message in the whole network. A reading has no origin, and is known by
     * its sequence and its content. What comes from another kind of broker has neither. */
    uint64_t origin, sequence;
    int64_t time; /* at which its first hub took it, or zero */
    uint8_t qos;  /* as it was published */
    /* It is sent for being retained, and not because it has just been published. */
    bool is_greeting;
    struct slice news;
};

void mark_append(struct buffer *properties, const struct mark *mark);
/* Takes it from the front of the properties. False, and they are as they were, if none is there. */
bool mark_take(struct slice *properties, struct mark *mark);
