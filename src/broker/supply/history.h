/* Answers fetches from the lake's files and tails. Private to the supplier. */
#pragma once

#include "broker/supply/desk.h"
#include "broker/supply/supplier.h"

struct history;

struct history *history_new(const struct supplier_options *options, _Atomic uint64_t *renderings);
void history_free(struct history *history);

/* These are a desk's, with the history as its clerk. */
int history_answer(void *clerk, struct fetch *fetch, const struct round *round, struct error *err);
void history_rest(void *clerk);
