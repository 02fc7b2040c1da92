/* The web console's files, which console/build.js makes into a C file of the build. */
#pragma once

#include <stddef.h>

struct console_file {
    const char *name;
    const char *media_type;
    const unsigned char *data;
    size_t length;
};

/* Ends with a zeroed one. */
extern const struct console_file console_files[];
