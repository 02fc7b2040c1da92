/* The work on one fetch from the lake. Private to the supplier. */
#pragma once

#include "broker/fetch.h"
#include "broker/supply/draft.h"
#include "broker/supply/press.h"
#include "lake/lake.h"
#include "lake/readback.h"

struct supply_job {
    const struct fetch *fetch;
    struct lake *lake;
    struct lake_reader *reader;
    struct log_sieve sieve;
    struct press press; /* with the fetch's shares */
    struct draft draft; /* whose end is as far as the lake can answer */
};
