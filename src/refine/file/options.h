/* What a user may say about a file, as flags of `weir import` or parameters of a POST. */
#pragma once

#include "base/time_format.h"
#include "base/zone.h"

enum import_option {
    IMPORT_DEVICE,
    IMPORT_DEVICE_COLUMN,
    IMPORT_TIME_COLUMN,
    IMPORT_TIME_FORMAT,
    IMPORT_DATE_ORDER,
    IMPORT_ZONE,
    IMPORT_MISSING,
    IMPORT_DECIMAL,
    IMPORT_SEPARATOR,
    IMPORT_ENCODING,
    IMPORT_HEADER,
    IMPORT_COLUMNS,
    IMPORT_RECORDS,
    IMPORT_OPTIONS,
};

extern const char *const import_option_names[IMPORT_OPTIONS];

/* For --time-column and --header. */
#define IMPORT_NONE "none"

/* Zero it, set what is `given`, and have it checked. */
struct import_options {
    const char *given[IMPORT_OPTIONS];
    bool may_lack_time;          /* a file with no time column is stamped with its arrival */
    const char *fallback_device; /* if nothing else names one; may be NULL */
    bool declared_device_wins;   /* over the one that is given, as for posted JSON */
    /* Is told now and then how much of a pass over the file is done, from 0 to 1. May be NULL. */
    void (*on_progress)(void *context, double done);
    void *context;

    /* Set by the check. */
    char separator, decimal; /* or 0 */
    enum date_order order;   /* or DATE_ORDERS */
    uint64_t header_line;    /* or 0 */
    bool lacks_header;
    int64_t time_unit; /* of a time that is a number, where DAY is a spreadsheet's; or 0 */
};

/* Nanoseconds, as a `time_unit`. */
#define IMPORT_NANOSECOND (-1)

int import_options_check(struct import_options *options, struct error *err);
/* Reads a zone's name into *zone, or an offset such as +01:00 into *offset. */
int import_parse_zone(const char *text, struct zone **zone, int64_t *offset, struct error *err);
