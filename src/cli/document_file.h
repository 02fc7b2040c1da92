/* The files that `weir apply` and `weir try` read: YAML, JSON and DOLCE. */
#pragma once

#include "cli/command.h"

#include <jansson.h>

#define DOCUMENT_FILE_EVENTS_FLAG                                                                  \
    {                                                                                              \
        "events", "[EVENT=]STREAM,...", NULL, "for DOLCE, existing streams to read events from", 0 \
    }

bool document_file_is_dolce(const char *path);
/* Whether a directory's file of this name is one. */
bool document_file_is_listed(const char *name);
/* Entries as from notation_read, whose errors have `name`. `events` is that flag, or NULL. */
json_t *document_file_read(const char *path, const char *name, const char *events,
                           struct error *err);
