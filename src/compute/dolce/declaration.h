/* Parses a DOLCE program into its declarations. */
#pragma once

#include "base/map.h"
#include "compute/dolce/tree.h"

#define DECLARATIONS_MAX 500
#define DECLARATION_ATTRIBUTES_MAX 100
#define DECLARATION_UNTIL_MAX 8

enum declaration_kind {
    DECLARES_EXTERNAL,
    DECLARES_EVENT,
    DECLARES_COMPLEX
};

/* Of a `use` or a `payload`. */
struct dolce_attribute {
    const char *name;
    enum dolce_type type;
    int line;
    const struct tree *value; /* in a payload */
    const char *column;       /* set when it is translated */
};

struct declaration {
    enum declaration_kind kind;
    const char *name;
    int line;
    struct dolce_value constant; /* an external's */
    /* With room for the one that a complex event is grouped by. */
    struct dolce_attribute attributes[DECLARATION_ATTRIBUTES_MAX + 1];
    size_t attribute_count;
    /* Each is NULL if it is left out. `counted` is the Temp of [10 Temp]. */
    const struct tree *accept, *lasts, *group, *detect, *where, *window, *counted;
    const struct tree *until[DECLARATION_UNTIL_MAX];
    size_t until_count;

    /* The rest is set when it is translated. */
    const char *stream;
    bool shares_stream; /* and is told from other events by a field */
    struct dolce_value accepted;
    enum {
        TRANSLATION_WAITS,
        TRANSLATION_BEGUN,
        TRANSLATION_DONE
    } progress;
};

/* Fills an empty map with them, by name. The text is UTF-8. */
void declarations_parse(struct map *declarations, struct work *work, const char *text);

/* NULL if it has none of that name. */
const struct dolce_attribute *declaration_attribute(const struct declaration *declaration,
                                                    const char *name);
