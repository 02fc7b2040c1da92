/* The readings of one message, as JSON, in memory that is used again for the next message. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "refine/sources.h"

#define TRANSLATION_READINGS_MAX 10000
#define TRANSLATION_BYTES_MAX (32 * MIB)

struct translated {
    struct slice json;   /* or, if it is rejected, the reason */
    struct slice extra;  /* members for _extra */
    struct slice source; /* what a reject shows of it */
    struct slice place;  /* its part of the message, or empty if it is no single part */
    bool is_rejected;
};

/* A zeroed one is empty. A reading is written to `json` and `extra`, and then ended. */
struct translation {
    struct buffer json, extra;
    struct buffer problem; /* if it is not empty, all of the message is rejected */
    struct buffer scratch;
    struct buffer entries;
    size_t count;
};

void translation_free(struct translation *translation);
void translation_clear(struct translation *translation);
size_t translation_memory(const struct translation *translation);
/* False once there is a problem. It sets one if too much has been written. */
bool translation_may_go_on(struct translation *translation);

/* `source` is the reading's part of the message, or empty if it is no single part. If nothing has
 * been written, it is the JSON. */
void translation_end_reading(struct translation *translation, struct slice source);
/* The same, where a reject is to show something other than that part. */
void translation_end_part(struct translation *translation, struct slice source, struct slice place);
/* The same, where what has been written to `json` is a reason. */
void translation_end_reject(struct translation *translation, struct slice source);
/* Valid until the translation changes. */
struct translated translation_get(const struct translation *translation, size_t index);

/* Starts a member of the object that `json` ends in. */
void translation_append_key(struct buffer *json, struct slice key);
/* A value from a format that has no types. Inference finds the numbers among them. */
void translation_append_untyped(struct buffer *json, struct slice text);
/* A value that its format says is text, written so that inference does not take it for a number. */
void translation_append_text(struct buffer *json, struct slice text);
/* The key under which a time that a format defines becomes the reading's: the stream's `time_from`,
 * which may be NULL, or one from which it is guessed, so that an unset clock is passed over. */
struct slice translation_time_key(const struct sources *time_from);
