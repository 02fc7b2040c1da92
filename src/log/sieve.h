/* Which published records a subscriber wants. */
#pragma once

#include "log/record.h"

struct log_wish {
    struct slice filters; /* each as by buffer_append_sized; a record must match one */
    uint64_t party;       /* if not zero, a record must be this party's */
    uint8_t qos_min;
    int64_t since; /* if not zero, a record must not have arrived before it */
};

/* A wish, made ready for testing many records. */
struct log_sieve {
    struct log_wish wish;
    struct topic_tree *filters;
};

struct log_sieve log_sieve_make(const struct log_wish *wish);
void log_sieve_free(struct log_sieve *sieve);

bool log_sieve_passes(const struct log_sieve *sieve, const struct log_record *record);
