/* The files that `weir import` is given. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct import_file {
    const char *path; /* "-" for standard input */
    const char *name; /* for messages */
    char *device;     /* what its name suggests; NULL for a pipe */
    FILE *spool;      /* a copy of what cannot be read twice */
};

struct import_file *import_files_new(char **paths, size_t count);
void import_files_free(struct import_file *files, size_t count);

/* Returns a descriptor of a regular file, to close; or -1. */
int import_file_open(struct import_file *file, struct error *err);
