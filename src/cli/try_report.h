/* What `weir try` prints of the hub's reply. */
#pragma once

#include "cli/results.h"

/* Outputs go to standard output. So does the rest with a table, and otherwise to standard error. */
int try_report(struct slice reply, enum results_format format, struct error *err);
