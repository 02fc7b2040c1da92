/* Posts JSON to any number of URLs at once, so that a slow one delays no other. It follows no
 * redirect. One thread, but for poster_wake. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/slice.h"

#define POSTER_WEBHOOK_TIMEOUT (10 * SECOND)

struct poster;

/* `err` is NULL if the reply's status was 2xx. Otherwise it holds nothing of the URL or of the
 * reply but that status, and is ERROR_INVALID if that finds fault with the body. */
typedef void poster_done(void *context, const struct error *err);

/* A post fails if it takes longer than `timeout`. */
struct poster *poster_new(int64_t timeout, poster_done *done);
/* Abandons the posts that are under way, at once and without a call of `done`. */
void poster_free(struct poster *poster);

/* Copies the URL and the body. The caller bounds how many are under way. */
void poster_post(struct poster *poster, const char *url, struct slice body, void *context);
/* Waits for the network, for poster_wake, or for clock_steady() to reach `deadline`. Then it moves
 * the posts on, and calls `done` for each that is over. */
void poster_run(struct poster *poster, int64_t deadline);
/* Ends that wait, or else the next one. */
void poster_wake(struct poster *poster);
