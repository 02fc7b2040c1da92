/* Devices, as `weir get` and `weir apply` show them: like documents, though they are a stream's. */
#pragma once

#include "cli/remote.h"

#define DEVICES_KIND "device"

/* What a listing shows after the device. Ends with NULL. */
extern const char *const devices_columns[];

bool devices_is_kind(const char *word);

/* All of a stream's, or one if it is named, as {"items": […]}. */
json_t *devices_fetch(struct remote *remote, const char *stream, const char *device,
                      struct error *err);
/* One of those items, in the form that is applied. */
json_t *devices_to_document(const char *stream, json_t *item);

int devices_check_document(json_t *document, struct error *err);
/* The call that sets a checked document's metadata. It points into the document. */
struct call devices_call(const json_t *document);
