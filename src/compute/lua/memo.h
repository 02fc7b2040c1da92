/* What a Lua process remembers under one key. The hub keeps it as bytes, and never looks inside. */
#pragma once

#include "compute/operator.h"

/* Its readings are the latest of any device. No device has this name. */
#define MEMO_ANY_DEVICE SLICE("")

struct kept_reading {
    int64_t ts;
    struct buffer plain; /* empty if there is none */
};

struct memo {
    struct buffer state;         /* the script's */
    struct kept_reading *latest; /* by input; NULL until there is one */
};

/* The first member of the operator, which is all that memo_type knows of it. */
struct memos {
    struct states *states;
    const struct computation *computation;
};

extern const struct state_type memo_type;

/* Of this input, or NULL. The memo may be NULL too. */
const struct kept_reading *memo_latest(const struct memo *memo, size_t input);

/* Makes sure that a state of this size can be set. NULL if there is no room. */
struct memo *memo_reserve(const struct memos *memos, struct slice device, size_t bytes);
void memo_set_state(const struct memos *memos, struct memo *memo, struct slice state);
/* Keeps a reading unless one with a later time is kept. False if there is no room. */
bool memo_offer_latest(const struct memos *memos, struct slice key, size_t input, int64_t ts,
                       struct slice plain);
