/* The watch document. */
#pragma once

#include "broker/headcount/question.h"
#include "catalog/document.h"

extern const struct kind watch_kind;

double watch_imprecision(const struct document *watch);
/* What it asks, of the topics that its owner may see at the moment `now`. Free it. */
struct question watch_question(const struct snapshot *snapshot, const struct document *watch,
                               int64_t now);
/* The stream of its reports, with the fields low, high, complete, hubs and unreachable; or NULL. */
const struct document *watch_history(const struct snapshot *snapshot, const struct document *watch);

/* The contract whose feed it watches, if that is on this hub and its owner is a side; or NULL. */
const struct document *watch_contract(const struct snapshot *snapshot,
                                      const struct document *watch);
/* Fails if its owner's rights, or policies, leave it no topic at the moment `now`. */
int watch_check_purview(const struct snapshot *snapshot, const struct document *watch, int64_t now,
                        struct error *err);
