#pragma once

#include "unit.h"

/* For a call that is given `&err`, and must fail with this code. */
#define FAILS(call, expected)                                        \
    do {                                                             \
        CHECK((call) < 0, "%s succeeded", #call);                    \
        CHECK(err.code == (expected), "%s: %s", #call, err.message); \
    } while (0)
