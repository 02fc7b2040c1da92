/* Names made from data. */
#pragma once

#include "base/slice.h"

/* In lower case, with each run of characters other than letters and digits (of any script) as one
 * _, and none at either end: "PM2.5" is pm2_5. It may be empty. For free(). */
char *name_from_data(struct slice text);

/* Only so much of a text makes a field's name. */
#define NAME_SOURCE_MAX 100

typedef bool name_is_taken(const void *context, const char *name);

/* The same for a new field: never empty, and with _2, _3 and so on after one that is taken, as `ts`
 * and `device` always are. For free(). */
char *name_for_field(struct slice text, name_is_taken *is_taken, const void *context);
