/* Terms to a revision: finds the streams and parties that they name, as far as the caller may know
 * of them, and judges whether the caller may propose them. */
#pragma once

#include "contract/deal.h"

/* Fills in the deal's contract, if it is new, from the terms. */
int proposal_open(struct deal *deal, const struct contract_terms *terms, struct error *err);
/* The next revision of the deal's contract, by this side. */
struct contract_revision *proposal_make(const struct deal *deal, const struct contract_terms *terms,
                                        enum side side, struct error *err);
/* The revision as it would be agreed now, with fresh copies of its streams. Fails if those have
 * done anything since it was proposed but gain fields. */
struct contract_revision *proposal_renew(const struct deal *deal,
                                         const struct contract_revision *proposed,
                                         bool is_automatic, struct error *err);
