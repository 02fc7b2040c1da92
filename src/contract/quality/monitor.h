/* Measures every contract's readings as they are refined, and keeps the trail of windows. Any
 * thread may call, and calls may block on the disk. */
#pragma once

#include "contract/contract.h"
#include "contract/courier.h"

struct monitor;

struct monitor_options {
    struct catalog *catalog;
    struct lake *lake;
    struct courier *courier;
};

/* Before the refinery starts, so that it sees what a crash left in the log. */
struct monitor *monitor_open(const struct monitor_options *options, struct error *err);
/* The refinery's observer, whose context is the monitor. */
observer monitor_observe;
/* Once the refinery has caught up: windows now close by the clock. */
void monitor_start(struct monitor *monitor, struct refinery *refinery);
/* Before the refinery stops. */
void monitor_stop(struct monitor *monitor);
/* After the lake has closed. */
void monitor_close(struct monitor *monitor);

/* Refuses to let a contract become `after` if measuring it would take too much memory. `before` may
 * be NULL. It does not wait for the disk, so it may be called within a change of the catalogue. */
int monitor_check_room(struct monitor *monitor, const struct document *before,
                       const struct document *after, struct error *err);

/* The readings that a contract's views have let through since it started, each counted once. It
 * never falls, across crashes too. */
struct usage {
    uint64_t messages;
    uint64_t bytes; /* as on the feed; only while the price is by the megabyte */
};

/* Takes in all that was acknowledged before the call. */
int monitor_usage(struct monitor *monitor, const struct document *contract, struct usage *usage,
                  struct error *err);
/* The violations of the windows that ended in (from, until]: a list of the first, and in *count how
 * many there are. Each window that is due, by the clock or because the contract has ended, is
 * closed first. */
json_t *monitor_violations(struct monitor *monitor, const struct document *contract, int64_t from,
                           int64_t until, int64_t *count, struct error *err);
/* Whether it has a personal stream. Then consent decides at each reading which of its violations
 * may be listed, so keep no copy of them. */
bool monitor_is_personal(struct monitor *monitor, const struct document *contract);
/* The list of monitor_violations, for times whose windows have been stored. It writes nothing. */
json_t *monitor_past_violations(struct monitor *monitor, const struct document *contract,
                                int64_t from, int64_t until, struct error *err);

/* The newest `limit` windows, at least one, that overlap [from, until). */
struct quality_query {
    int64_t from, until;
    size_t limit;
};

/* The reply of …/quality, which takes in all that was acknowledged before the call. */
json_t *monitor_report(struct monitor *monitor, const struct document *contract,
                       const struct quality_query *query, struct error *err);

/* The recent quality of a stream that is on offer, over all of its devices and naming none:
 * {"samples", "completeness", "conformity", "availability", "age_ms", "currency_ms"}. See
 * showcase.h for how recent it is. */
json_t *monitor_stream_quality(struct monitor *monitor, const struct document *stream);

/* Removes what is kept of the quality of some readings of a stream, which are given by device and
 * ts: in memory, in the trail, and in statements. Adds to *figures how many went, or for a
 * rehearsal how many would. It is durable when it returns, and may be repeated. Not within a change
 * of the catalogue. The caller truncates the catalogue's WAL. */
int monitor_erase(struct monitor *monitor, const struct document *stream,
                  const struct grants *readings, bool is_rehearsal, uint64_t *figures,
                  struct error *err);
