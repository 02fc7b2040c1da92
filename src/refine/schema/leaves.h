/* The single values of a message, each with its path: what fields can be made of. */
#pragma once

#include "refine/schema/shape.h"

struct leaf {
    const struct shape *shape;
    const char *wrapped_path; /* with the keys that Avro's own JSON puts around a union's value */
    bool is_optional;
    bool is_nested;
};

/* It starts zeroed, but for the first two. */
struct leaves {
    struct shapes *shapes;
    json_t *notes;     /* a list of sentences for the user */
    struct map paths;  /* of leaves, in the schema's order */
    bool are_complete; /* the message holds nothing else that the schema knows of */
    bool has_date;
};

void leaves_gather(struct leaves *leaves, const struct shape *message);
/* Its path or paths, as a stream's document has them. */
json_t *leaves_source(const struct leaf *leaf);
/* Adds "path: words" to the notes. */
void leaves_note(const struct leaves *leaves, const char *path, const char *format, ...)
    PRINTF_LIKE(3);
/* Notes that the value gets no declared field, and why. */
void leaves_omit(struct leaves *leaves, const char *path, const char *reason);

/* NULL where there is no plain choice. */
const struct leaf *leaves_choose_time(const struct leaves *leaves);
const struct leaf *leaves_choose_device(const struct leaves *leaves);
