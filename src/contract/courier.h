/* Takes notices to parties: on $weir/events/<party>, and to the webhooks that the party's document
 * names. A notice is stored with the change that it tells of, and arrives at least once. */
#pragma once

#include "broker/listener.h"
#include "catalog/catalog.h"

struct courier;

struct courier *courier_open(struct catalog *catalog);
/* Starts its thread. Until then notices only wait. */
void courier_start(struct courier *courier, struct listener *listener);
/* Before the listener stops. Notices may still be added, and go after the next start. */
void courier_stop(struct courier *courier);
void courier_close(struct courier *courier);

/* Within a transaction of the catalogue's database, on any thread. `notice` has "type" and
 * "contract", and stays the caller's. It is given "id" and "ts". */
int courier_add(struct courier *courier, uint64_t party, const json_t *notice, struct error *err);
