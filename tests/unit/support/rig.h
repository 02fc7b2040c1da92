/* A lake with the table "t" and none of its threads, and a plain model of its readings, which have
 * the counter `energy`. A failure in any of these fails the test. */
#pragma once

#include "base/clock.h"
#include "lake/internal.h"
#include "unit.h"
#include "world.h"

#define ENERGY READING_FIRST_FIELD
#define START (INT64_C(1742860800) * SECOND) /* five days before London's clocks go forward */
#define READINGS_MAX 2000
#define DEVICES 3 /* "a", "b" and "c" */

struct reading {
    int64_t device, time, position;
    double energy; /* NULL if it is negative */
    bool is_erased;
};

struct bucket {
    int64_t n;
    double sum, last, delta;
    bool lacks_delta;
};

extern struct rig {
    struct world world;
    struct fs fs; /* the real one, but for a sync that fails */
    struct fs_operations operations;
    int syncs_until_failure;
    struct table_rules rules;
    struct lake *lake;
    struct lake_table *table;
    struct workshop workshop;
    struct reading readings[READINGS_MAX];
    size_t count;
} rig;

int rig_set_up(void **state);
int rig_tear_down(void **state);
#define ON_A_LAKE(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* By `rules`. */
void rig_define(void);
void rig_reopen(void);

void rig_add_row(struct batch *batch, struct reading reading);
/* Frees the batch. */
void rig_append(struct batch *batch);
/* Half of them are near `now`, and the rest anywhere before. */
void rig_append_random(uint64_t *seed, int64_t now);
void rig_flush(void);
/* Does all that is due after a long rest. */
int rig_tend(int64_t wall);

/* By device and start. */
struct map rig_model_buckets(enum tier tier);

/* For these three, the tail must be empty. The first empties the map. */
void rig_check_buckets(enum tier tier, struct map expected);
void rig_check_rollup(enum tier tier);
void rig_check_summaries(void);
/* Each reading is there once, and comes to a subscriber in the order of the log. */
void rig_check_replay(void);

size_t rig_files_on_disk(const char *folder);
void rig_check_no_strays(void);
