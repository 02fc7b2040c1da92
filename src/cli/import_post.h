/* The hub's side of `weir import`. */
#pragma once

#include "cli/import_report.h"
#include "cli/remote.h"

/* Sets *stream to its document with its status, or to NULL if it is absent. */
int import_fetch_stream(struct remote *remote, const char *name, json_t **stream,
                        struct error *err);
/* Returns 1 if the stream has a reading of the device, 0 or -1. */
int import_stream_has_device(struct remote *remote, const char *name, const char *device,
                             struct error *err);

/* Declares what the file needs, posts its readings, and reports on each row. With no `remote`, it
 * only reports, as if the hub had stored every reading. */
int import_post(struct remote *remote, const char *name, struct import *import,
                struct import_report *report, struct error *err);
