/* Which stored readings are copies of another hub's. Rows do not say, so this remembers where in
 * the log each device changed sides. Any thread may call. */
#pragma once

#include "catalog/catalog.h"
#include "lake/lake.h"

#define RELAYS_DEVICES_MAX 1000000
/* Kept for each device. A reading from before those counts as this hub's. */
#define RELAYS_CHANGES_MAX 8

struct relays;

/* Guards the lake, so that no file is listed before what is known of its rows. Blocks. */
struct relays *relays_open(struct catalog *catalog, struct lake *lake, struct error *err);
/* After the lake. Takes NULL. */
void relays_close(struct relays *relays);

/* Comes before the readings are appended. Both they and their records are in the order of the log.
 * To be shown them again, after a crash, changes nothing. */
void relays_note(struct relays *relays, uint64_t stream, const struct batch *readings,
                 const struct log_record *records);
/* Blocks. */
int relays_save(struct relays *relays, struct error *err);

/* Whether the stream has ever had a relayed reading. */
bool relays_touch(struct relays *relays, uint64_t stream);
bool relays_brought(struct relays *relays, uint64_t stream, struct slice device,
                    log_position position);
