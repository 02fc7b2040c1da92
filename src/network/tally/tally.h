/* Answers to the questions that are about streams' readings, kept up to date off the broker's
 * thread. A reading that another hub has too is that hub's to count. */
#pragma once

#include "broker/headcount/question.h"
#include "broker/listener.h"
#include "network/watch/figure.h"

struct tallies;
struct tally;

/* Before the refinery starts. */
struct tallies *tallies_open(struct catalog *catalog, struct lake *lake, struct error *err);
/* Until it is stopped, it wakes the listener when an answer has changed. */
void tallies_start(struct tallies *tallies, struct refinery *refinery, struct listener *listener);
/* The one before listener_stop, and the other after the refinery has stopped. Both take NULL. */
void tallies_stop(struct tallies *tallies);
void tallies_close(struct tallies *tallies);

/* These three are for the broker's thread, at any time from opening to closing, and never block. */

/* For a question_is_of_readings, which it copies. */
struct tally *tally_open(struct tallies *tallies, const struct question *question);
void tally_close(struct tally *tally);
/* The exact value, with `low` and `high` alike. False until it has first been worked out. */
bool tally_read(struct tally *tally, struct figure *figure);
