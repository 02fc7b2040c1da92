/* Readings that came under a contract are passed on only if that allows reproduction. */
#pragma once

#include "catalog/catalog.h"
#include "contract/contract.h"

/* NULL if it has none, or for NULL. */
const char *origin_of(const struct document *stream);

/* Whether a new or changed stream may have its `origin`, and with that its `offer`. */
int origin_check_stream(const struct snapshot *snapshot, const struct document *stream,
                        struct error *err);
/* Whether the stream may be the subject of a contract. */
int origin_check_sharing(const struct snapshot *snapshot, const struct document *stream,
                         struct error *err);
/* Fails if a stream that is offered or shared is sealed, or computed from one that is. */
int origin_check_seals(const struct snapshot *snapshot, struct error *err);
/* Whether it may be computed on, or learnt from. NULL may. */
int origin_check_deriving(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err);
/* Fails, with the way out, if what `caller` gave as a stream is a table of its own contract. */
int origin_check_not_table(const struct snapshot *snapshot, const char *name, uint64_t caller,
                           struct error *err);

/* Sets a key that a stream has by where its readings come from. Takes the value. */
int origin_mark(struct change *change, const struct document *stream, const char *key,
                json_t *value, struct error *err);
/* Gives a computed stream this `origin`. Fails if it has another, or is offered or shared though
 * that contract does not allow it. */
int origin_impose(struct change *change, const struct document *stream, const char *origin,
                  struct error *err);
