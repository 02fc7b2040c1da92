/* Puts contracts on personal streams under consent. A share is stored with the view that was
 * agreed. In every snapshot it has that view as the purpose and people's consents narrow it, so
 * whoever reads through a share needs to know of neither. The view in a contract's own revision is
 * never narrowed, and must not be put to a personal stream's rows. */
#pragma once

#include "catalog/catalog.h"
#include "contract/contract.h"

/* A contract's `follow`. It also marks the streams that are derived from personal ones. */
int binding_follow(struct change *change, const struct snapshot *before, struct error *err);

/* What the contract would show of one of the revision's streams, if that were in force. For
 * view_free. */
struct view *binding_view(const struct snapshot *snapshot, const struct contract *contract,
                          const struct contract_revision *revision, size_t index);

/* The same with no grants, so that it shows nothing; or NULL if the stream is not personal. Unless
 * consents could make it show anything, *fault says why not; else it has the code zero. */
struct view *binding_shape(const struct snapshot *snapshot, const char *key,
                           const struct contract_revision *revision, size_t index,
                           struct error *fault);
