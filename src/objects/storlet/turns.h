/* Bounds how many storlets run at once in this process. Any thread may call. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define TURNS_MAX 4
#define TURNS_OF_PARTY_MAX 2
#define TURNS_ASKED_MAX 32 /* by one party, those that it has included */

struct turn {
    uint64_t party;
    bool is_granted;
    struct turn *next;
};

/* Waits for its turn, in the order of asking, until clock_steady() reaches `deadline`. */
int turn_take(struct turn *turn, uint64_t party, int64_t deadline, struct error *err);
void turn_give_back(struct turn *turn);
