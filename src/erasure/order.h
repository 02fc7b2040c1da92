/* An erasure as the catalogue keeps it: an internal document named "<subject's id>/<number>". While
 * it is under way it has no owner, and all that it needs, so that it outlasts its subject and its
 * streams. Then it is only a receipt, which goes when its subject does.
 *
 * An order is that document's body. The functions that are given the hub block. */
#pragma once

#include "erasure/erasure.h"

/* How many of a subject's receipts are kept. */
#define ORDER_RECEIPTS_MAX 16

/* Works out where the subject's readings are, and who has had them. Stores nothing. */
json_t *order_draft(const struct eraser_options *hub, const struct erasure_request *request,
                    struct error *err);
/* Stores a draft, and withdraws the subject's consents with it. Returns its name, for free(). */
char *order_place(const struct eraser_options *hub, const struct erasure_request *request,
                  json_t *order, struct error *err);

typedef int order_check(void *context, struct error *err);

/* Counts what would go. */
int order_rehearse(const struct eraser_options *hub, json_t *order, order_check *check_wanted,
                   void *context, struct error *err);
/* Returns the stored order once it is done. After a failure, call it again. */
json_t *order_carry_out(const struct eraser_options *hub, const char *name,
                        order_check *check_wanted, void *context, struct error *err);

/* A subject's documents, oldest first. */
struct shelf order_shelf(const struct snapshot *snapshot, uint64_t subject);
uint64_t order_subject(const json_t *order);
bool order_is_done(const json_t *order);
/* As replies have it. */
json_t *order_receipt(const json_t *order);
