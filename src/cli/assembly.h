/* Starts a hub's parts and wires them together, and stops them in the order that loses nothing.
 * For the main thread, before it has started any other but those of another assembly. Only one of a
 * process may have HTTPS. */
#pragma once

#include "cli/directory.h"
#include "cli/settings.h"
#include "cli/signals.h"

struct assembly;

/* The settings' texts must outlast it. From now on the signals to stop wait for signals_wait. */
struct assembly *assembly_start(const struct settings *settings, struct error *err);
const struct addresses *assembly_addresses(const struct assembly *assembly);
/* Rereads the certificates too. On failure nothing has changed. */
int assembly_configure(struct assembly *assembly, const struct settings *settings,
                       struct error *err);
/* It is stopped whatever the result. */
int assembly_stop(struct assembly *assembly, struct error *err);
