/* Names made from data. */
#pragma once

#include "base/slice.h"

/* In lower case, with each run of characters other than letters and digits (of any script) as one
 * _, and none at either end: "PM2.5" is pm2_5. It may be empty. For free(). */
char *name_from_data(struct slice text);
