/* A revision in its stored form, from which its views follow. */
#pragma once

#include "contract/contract.h"

/* Takes `stored`, which is {"number", "side", "proposer", "proposer_name", "proposed_at", "terms",
 * "from" (the start of the period) and "streams": [{"id", "table", "copy", "veiled"}]}, and once it
 * is agreed has "agreed_at", "automatic" and "added". */
struct contract_revision *revision_parse(json_t *stored, const char *key, struct error *err);
void revision_free(struct contract_revision *revision);

/* The revision, which may be NULL, covers the stream with this id. */
bool revision_covers(const struct contract_revision *revision, uint64_t stream);
/* The names of the fields that any of its streams shows. */
json_t *revision_field_names(const struct contract_revision *revision);
