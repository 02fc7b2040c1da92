/* A JSON object, of any size, that holds the array of records among other things. */
#pragma once

#include "refine/file/inlet.h"

struct wrapper {
    uint64_t offset;      /* in the file's text, of the array's bracket */
    struct buffer path;   /* the keys that lead to it, joined by dots */
    struct buffer shared; /* an object with the top-level members that name a device, or nothing */
    bool may_be_table;    /* it is all of the file, and holds no records that name a time */
};

/* Reads the object at the source's start. Returns 1 if it is all of the file and wraps records, 0
 * if it is a record itself, or -1. `path`, if not NULL, says where they are. Zero the wrapper
 * before, and free it whatever the result. */
int wrapper_find(struct wrapper *wrapper, struct inlet *source, const char *path,
                 struct error *err);
void wrapper_free(struct wrapper *wrapper);
