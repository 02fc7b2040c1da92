/* The rows of a query, in the format that --format names. */
#pragma once

#include "cli/command.h"

#define RESULTS_FORMAT_FLAG                                                   \
    {                                                                         \
        "format", "FORMAT", "table", "table, csv, json, ndjson or parquet", 0 \
    }

enum results_format {
    RESULTS_TABLE,
    RESULTS_CSV,
    RESULTS_JSON,
    RESULTS_NDJSON,
    RESULTS_PARQUET,
};

/* What to accept from the hub, by format. */
extern const char *const results_media_types[];

/* Returns the format, or -1 with an error of usage. */
int results_choose_format(struct arguments *arguments, struct error *err);
/* Prints a reply that was asked for in that format. */
int results_print(struct slice reply, enum results_format format, struct error *err);
/* Prints a JSON result as aligned text. */
int results_print_table(struct slice reply, struct error *err);
