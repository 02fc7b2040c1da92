/* Takes notices to parties: on $weir/events/<party>, and to the webhooks that the party's document
 * names. A notice is stored with the change that it tells of, and arrives at least once. */
#pragma once

#include "base/memory.h"
#include "broker/listener.h"
#include "catalog/catalog.h"

#define COURIER_NOTICE_BYTES_MAX (64 * KIB)

struct courier;

struct courier *courier_open(struct catalog *catalog);
/* Starts its threads. Until then notices only wait. */
void courier_start(struct courier *courier, struct listener *listener);
/* Before the listener stops. Notices may still be added, and go after the next start. */
void courier_stop(struct courier *courier);
void courier_close(struct courier *courier);

/* Within a transaction of the catalogue's database, on any thread. `notice` has "type" and
 * "contract", and stays the caller's. It is given "id" and "ts". One that is too large keeps only
 * those four, and one for a party that is gone is ignored. */
int courier_add(struct courier *courier, uint64_t party, const json_t *notice, struct error *err);

/* Lists {"to", "waiting", "dropped", "failures"}, with "error" while it fails, for each of the
 * party's webhooks, and for its topic if that is failing. Not within a transaction. */
json_t *courier_status(struct courier *courier, const struct document *party);
