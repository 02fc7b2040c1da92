/* The stream that a document writes, and that has its name: a computation's outputs, or a watch's
 * history. It outlasts its writer. */
#pragma once

#include "catalog/catalog.h"
#include "lake/lake.h"

/* For a kind's `admit`. In both, `stream` is the one that the writer would take over, or NULL. */
int outlet_check_name(const struct snapshot *snapshot, const struct document *writer,
                      const struct document *stream, struct error *err);
/* Fails if it has readings that were posted or imported, from which outputs could never be told. */
int outlet_check_unused(const struct snapshot *snapshot, struct lake *lake,
                        const struct document *stream, struct error *err);

/* The document that writes the stream of this name, and does so only on a change; or NULL. */
const struct document *outlet_find_steady(const struct snapshot *snapshot, const char *name);

/* For a kind's `follow`. It makes the stream, with `fields` unless that is NULL, and refuses a
 * change that takes it from its writer. */
int outlet_keep(struct change *change, const struct snapshot *before, const struct document *writer,
                const json_t *fields, struct error *err);
