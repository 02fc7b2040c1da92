/* One rule on a simulated clock. Its inputs may be "a", which has temp, lat and lon (numbers), n
 * and floor (whole), door and site (text), and ok (bool); and "b", which has level and n (numbers),
 * door (text), and site (a number). Times are in seconds from RULING_EPOCH. */
#pragma once

#include "base/clock.h"
#include "compute/operator.h"
#include "unit.h"

#define RULING_EPOCH (20000 * DAY)
#define RULING_TEST(name) cmocka_unit_test_setup_teardown(name, ruling_set_up, ruling_tear_down)

extern struct ruling {
    struct document *document;
    const struct operator_type *type;
    struct states *states;
    void *self;
    struct schema *schemas[2];
    struct map saved; /* a buffer for each key, as the catalogue would hold them */
    size_t dropped;   /* of those, at the last start */
    int64_t now;
    struct batch batch;
    struct yield yield;
    struct buffer told;
} ruling;

int ruling_set_up(void **state);
int ruling_tear_down(void **state);

/* The keys are in YAML, and `input` is "a" unless they have one. */
struct document *ruling_parse(const char *keys, struct error *err);
/* Saves the states of the rule before, if there is one, and starts this one from them. */
void ruling_apply(const char *format, ...) PRINTF_LIKE(1);
/* The same with no states, and the clock at zero. */
void ruling_begin(const char *format, ...) PRINTF_LIKE(1);
void ruling_save(void);
/* Saves, and goes on from what is saved. */
void ruling_restart(void);

/* Steps between semicolons. "10 temp=9" is a reading of the device d in "a", which arrives at its
 * own time unless that is past. "10@70 device=e stream=b" says when it arrives, and from where.
 * "until 90" lets time pass.
 *
 * Returns the outputs between semicolons, as in "10 e raised historical temp=9", with no device if
 * it is d. A reject has "!" and its reason in place of the state. Valid until the next call. */
const char *ruling_play(const char *format, ...) PRINTF_LIKE(1);
#define PLAYS(steps, outputs) assert_string_equal(ruling_play("%s", steps), outputs)

/* What the states count as their memory. */
size_t ruling_bytes(void);
