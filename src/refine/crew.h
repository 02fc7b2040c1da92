/* Refiners that share out a run of records, each taking a consecutive stretch. Taken in turn,
 * their outputs are what one refiner would have made, so every device keeps its order. */
#pragma once

#include "refine/refiner.h"

#define CREW_SIZE_MAX 16

struct crew;

/* Is given each run that counts, in the order of the log. */
typedef void crew_take(void *context, const struct run *run);

/* The caller's thread is the first of the `size` workers, and must be the lake's feeder. */
struct crew *crew_start(struct streams *streams, int size);
void crew_stop(struct crew *crew);

/* Refines records from the first on, and sets *done to how many, which can be fewer than all. */
int crew_refine(struct crew *crew, const struct log_record *records, size_t count, crew_take *take,
                void *context, size_t *done, struct error *err);
/* Must follow a change to the streams. */
void crew_forget(struct crew *crew);
