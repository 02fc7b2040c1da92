/* Where in a payload a field, the time or the device is found: a document's path, or list of them.
 * A path is keys and array positions joined by dots; a[0] is another way to write a.0. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <jansson.h>

#define SOURCES_MAX 16
#define STREAM_PATH_MAX 256

struct source_path {
    char *path; /* as written */
    char *dotted;
};

struct sources {
    size_t count; /* at least one */
    struct source_path each[];
};

struct sources *sources_of_one(const char *path);
/* Leaves *sources alone if the key is absent. */
int sources_parse(const json_t *body, const char *key, struct sources **sources, struct error *err);
void sources_free(struct sources *sources);

/* The rest take NULL as no sources. */

/* The path's place in the list, or -1. */
int sources_find(const struct sources *sources, struct slice path);
/* Whether one of them lies within what the path names. */
bool sources_lie_within(const struct sources *sources, struct slice path);
