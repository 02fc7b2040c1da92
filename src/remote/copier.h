/* A thread that follows the audit trail and has a carrier take each entry away, in order and at
 * least once. It reads from the disk, so an outage costs no memory and holds up nothing. Any thread
 * may call, and all but the first take NULL for no copier. */
#pragma once

#include "remote/carrier.h"

struct copier;

/* Takes the carrier. It goes on from where its destination had got to, or from the beginning. */
struct copier *copier_start(struct audit *audit, struct carrier *carrier);
/* Gives it two seconds to send what is left. Blocks. */
void copier_stop(struct copier *copier);

const char *copier_destination(const struct copier *copier);
