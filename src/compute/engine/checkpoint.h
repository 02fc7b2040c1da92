/* A computation's saved place and states, in the catalogue's tables. Every call blocks. */
#pragma once

#include "catalog/database.h"
#include "compute/operator.h"

struct checkpoint {
    struct place place;        /* the states are those after all rows before this */
    log_position outputs_from; /* its later outputs are not before this in the log */
};

/* Gives it its first checkpoint, at `start`, unless it has one. */
int checkpoint_enrol(struct database *database, const struct document *document, log_position start,
                     struct error *err);
/* Leaves *checkpoint alone if there is none. */
int checkpoint_find(struct database *database, const struct document *document,
                    struct checkpoint *checkpoint, struct error *err);
/* Drops states of another format, and loads the rest unless `states` is NULL. */
int checkpoint_load_states(struct database *database, const struct document *document,
                           struct states *states, void *operator_self, struct error *err);
/* `changed` is as from states_pack_changed. */
int checkpoint_save(struct database *database, const struct document *document,
                    struct checkpoint checkpoint, struct slice changed, struct error *err);
/* Drops the state of a device, and any that is not one device's. */
int checkpoint_forget(struct database *database, const struct document *document,
                      struct slice device, struct error *err);
/* Takes `count` off its rank, if it is still at that place. */
int checkpoint_lower_rank(struct database *database, const struct document *document,
                          struct place place, uint64_t count, struct error *err);
/* With all of its states. */
int checkpoint_drop(struct database *database, const struct document *document, struct error *err);

/* The position before which no computation has an output that its checkpoint lacks. It only spares
 * a start from reading the log, so it may lag. */
int checkpoint_find_horizon(struct database *database, log_position *horizon, struct error *err);
int checkpoint_save_horizon(struct database *database, log_position horizon, struct error *err);
