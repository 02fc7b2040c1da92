/* What a storlet is told in its environment, and what it may answer on descriptor 3. */
#pragma once

#include "base/slice.h"
#include "objects/storlet/storlet.h"
#include "objects/storlet/words.h"

#define PROTOCOL_ANSWER_MAX (16 * KIB)

/* Fails for a parameter that the storlet does not declare. */
int protocol_write_environment(const struct storlet_run *run, struct words *environment,
                               struct error *err);
/* Sets the run's results. An error quotes nothing of the answer. */
int protocol_read_answer(struct storlet_run *run, struct slice answer, struct error *err);
