/* All that has been settled about a file: shared by import.c, render.c and describe.c. */
#pragma once

#include "refine/file/binding.h"
#include "refine/file/import.h"
#include "refine/file/local_time.h"

struct import {
    const struct import_options *options;
    const json_t *stream;
    struct inlet *source;
    struct sheet *sheet;
    struct timing timing;
    struct census census;
    struct local_time local_time;
    char *zone_name;
    bool zone_is_assumed;
    size_t device_column; /* or SHEET_NO_COLUMN, and then: */
    const char *device;   /* or NULL */
    bool device_is_guess;
    struct bindings bindings;

    /* The row in hand. */
    uint64_t records;
    struct buffer json, note, scratch;
};

/* Appends the row's fields to the JSON, and notes the first cell that does not suit its field. */
void import_render_fields(struct import *import, const struct sheet_row *row);
