/* The simulated devices and subscribers, as MQTT clients of the stage's hubs. One that a hub turns
 * away tries again later, and a fleet rests while its stream is gone or has another topic. For the
 * main thread. Every call may block. */
#pragma once

#include "cli/demo/stage.h"

struct cast;

/* Once the story has declared the streams. */
struct cast *cast_new(struct stage *stage);
/* Disconnects them, and remembers how far their readings reach. */
void cast_free(struct cast *cast);

/* Posts the readings that are missing since the last run, or since the machine went to sleep. */
int cast_catch_up(struct cast *cast, struct error *err);
/* Has every device that is in reach report now, and waits for the acknowledgements. */
void cast_report_all(struct cast *cast);
/* To be called each second. */
void cast_tick(struct cast *cast);
