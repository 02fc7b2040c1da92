/* The durable log, to which every message is appended once.
 *
 * Appending only fills a group in memory. The log's own thread writes and syncs one group while
 * the next fills, so many writers share each sync. Any thread may call; only the functions that
 * say so block. */
#pragma once

#include "base/fs.h"
#include "log/record.h"

/* The most that a record's slices may add up to. */
#define LOG_RECORD_MAX (((size_t)4 << 20) + ((size_t)128 << 10))

struct log;

struct log_options {
    struct fs *fs;
    const char *directory;
    int64_t sync_interval; /* 0: nothing is acknowledged before it is synced */
    int64_t keep_age;      /* see log_trim */
    int64_t keep_bytes;
    log_position floor; /* positions before this are known elsewhere, and are never reused */

    /* Zero for the default. */
    size_t segment_bytes;
    size_t group_bytes;
    size_t reserve_bytes; /* held back, and freed for the lake when the disk is full */
    size_t backlog_bytes; /* see log_pace */
    size_t stretch_bytes; /* the least that a search reads */
    uint64_t salt;        /* of a new log; random by default, so that no publisher can know it */
};

enum log_state {
    LOG_RUNNING,
    LOG_FULL,   /* appends are refused until there is room again */
    LOG_FAILED, /* a write or sync failed: appends are refused until a restart */
};

struct log_status {
    enum log_state state;
    log_position end;          /* after all that was appended */
    log_position acknowledged; /* what lies before this may be acknowledged */
    log_position synced;
    log_position oldest; /* the first that is still in the log */
    log_position newest; /* the first of the newest segment */
    uint64_t syncs;
    uint64_t damaged_ranges;
    uint64_t appended_bytes; /* since it was opened, as are the other counts */
    uint64_t searched_bytes; /* of the log, that searches have read */
};

/* Recovers what a crash left. It opens on a full disk, and in spite of damage. Blocks. */
struct log *log_open(const struct log_options *options, struct error *err);
/* Syncs what was appended and marks the stop as clean. Cursors must be closed first. Blocks. */
void log_close(struct log *log);

/* Copies a record into the group that is filling. ERROR_BUSY means that the log, or the reader
 * that paces it, is behind: try again after the next change. */
int log_append(struct log *log, const struct log_record *record, log_position *position,
               struct error *err);
/* The same for several, of which a crash leaves all or none. They must fit into a group. */
int log_append_all(struct log *log, const struct log_record *records, size_t count,
                   log_position *first, struct error *err);
/* Starts writing what was appended. Call it once for many appends. */
void log_submit(struct log *log);

struct log_status log_status(struct log *log);
uint64_t log_stored_bytes(struct log *log);

/* Sets the one function that is called when the status changes or ERROR_BUSY may have passed.
 * It runs on any thread with the log locked, so it may only wake another. NULL removes it. */
void log_watch(struct log *log, void (*changed)(void *context), void *context);

/* Blocks until the records might not get ERROR_BUSY; false if the steady `deadline` came first. */
bool log_wait_for_room(struct log *log, const struct log_record *records, size_t count,
                       int64_t deadline);
/* Has all before `end` synced without waiting for the sync interval. The second also blocks. */
void log_hurry(struct log *log, log_position end);
int log_sync(struct log *log, log_position end, struct error *err);

/* Has the log look at the disk's free room soon, as it does after each write. */
void log_check_room(struct log *log);
/* Reports as damage any records from `needed` on that are older than the log's oldest. */
void log_expect(struct log *log, log_position needed);

/* Removes the oldest records while they are older than `keep_age` or the log is larger than
 * `keep_bytes`, but none at or after `needed`. Blocks. */
int log_trim(struct log *log, log_position needed, int64_t now, struct error *err);

/* Finds the last synced record of a type, without its slices. Returns 1, 0 if there is none, or
 * -1. Blocks while it reads whole segments, from the newest back to the one that has it. */
int log_find_last(struct log *log, enum log_record_type type, struct log_record *found,
                  struct error *err);

/* A reader's place in the log. Not thread-safe, log_cursor_interrupt apart. */
struct log_cursor;

struct log_batch {
    const struct log_record *records;
    size_t count;
    log_position end; /* everything before this has now been read, or is lost */
    size_t bytes;
};

/* Starts at `from`, or at the oldest record if that has been trimmed. */
struct log_cursor *log_cursor_open(struct log *log, log_position from);
void log_cursor_close(struct log_cursor *cursor);

/* Points *batch at the next synced records, which stay valid until the next call. Damage is
 * reported, set aside and stepped over, so a batch may be empty. Returns 1 with a batch, 0 at
 * the end of the log, or -1. Blocks on the disk. */
int log_cursor_next(struct log_cursor *cursor, struct log_batch *batch, struct error *err);
/* Blocks until there is more to read, or another thread interrupts. */
void log_cursor_wait(struct log_cursor *cursor);
/* Ends the present wait, or else the next. */
void log_cursor_interrupt(struct log_cursor *cursor);

/* Says that the one reader that must keep up has dealt with `batch`. Appends get ERROR_BUSY
 * while it is more than `backlog_bytes` behind. */
void log_pace(struct log *log, const struct log_batch *batch);
/* While that reader waits for something that may take long, it is excused: appends go on, and what
 * it has fallen behind by is never held against it. */
void log_excuse(struct log *log, bool is_excused);
