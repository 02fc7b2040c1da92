/* Answers to the questions that are about streams' readings, kept up to date off the broker's
 * thread. A reading that another hub has too is that hub's to count. */
#pragma once

#include "broker/headcount/question.h"
#include "broker/listener.h"
#include "network/watch/figure.h"
#include "refine/refinery.h"

struct tallies;
struct tally;

/* Before the refinery starts. */
struct tallies *tallies_open(struct catalog *catalog, struct lake *lake, struct error *err);
/* The refinery must be given the first, and call the second with all that it stores. */
struct relays *tallies_relays(const struct tallies *tallies);
void tallies_hear(struct tallies *tallies, const struct stream_readings *streams, size_t count);
/* Until it is stopped, it wakes the listener, if there is one, when an answer has changed. */
void tallies_start(struct tallies *tallies, struct listener *listener);
/* The one before listener_stop, and the other after lake_close. Both take NULL. */
void tallies_stop(struct tallies *tallies);
void tallies_close(struct tallies *tallies);

/* Fails if the question reaches streams now, and none of them can answer it. Any thread. */
int tally_check(const struct snapshot *snapshot, struct lake *lake, const struct question *question,
                struct error *err);

/* These three are for the broker's thread, at any time from opening to closing, and never block. */

/* For a question_is_of_readings, which it copies. */
struct tally *tally_open(struct tallies *tallies, const struct question *question);
void tally_close(struct tally *tally);
/* The exact value, with `low` and `high` alike. False until it has first been worked out, and
 * again while that takes seconds to redo, fails, or has no room. */
bool tally_read(struct tally *tally, struct figure *figure);
