/* The local log's state, shared by the files of src/log and by no others. */
#pragma once

#include "log/format.h"
#include "log/log.h"

#include <pthread.h>

struct segment {
    log_position first;
    int64_t created;
    uint64_t length;  /* of what cursors may read */
    uint32_t version; /* zero if its header is damaged */
    uint32_t flags;
    uint64_t patches; /* how often its file has been replaced since the log was opened */
};

/* The segment that is being written. Only the log's thread touches it. */
struct active_segment {
    struct file file; /* closed when the next write must start a new segment */
    uint64_t length;
    uint64_t allocated;
    bool is_new; /* it was started since the log was opened */
};

/* Damage is reported again only if this many other ranges have been since. */
#define REPORTED_DAMAGE_MAX 1024

struct log {
    struct log_options options;
    uint64_t salt;
    log_position recovered; /* the end of the log when it was opened */
    pthread_t thread;
    struct active_segment active;
    bool holds_reserve;

    /* Held while a sealed segment is replaced or removed, and while a file is made from one, so
     * that none brings back what a redaction has erased. Taken before `lock`. */
    pthread_mutex_t files_lock;

    pthread_mutex_t lock;     /* over all that follows */
    pthread_cond_t work;      /* wakes the log's thread */
    pthread_cond_t progress;  /* wakes those who wait for the status to change */
    struct log_status status; /* but for `oldest` and `newest`, which the segments give */
    struct segment *segments; /* oldest first */
    size_t segment_count, segment_capacity;
    struct buffer filling; /* room for a block header, then records */
    uint32_t filling_count;
    int64_t latest; /* of the times of all that was appended since the log was opened */
    uint64_t backlog;
    bool is_excused;
    bool turned_away; /* someone got ERROR_BUSY and waits to hear of a change */
    log_position sync_wanted;
    bool roll_wanted, check_wanted;
    bool stopping;
    struct error refusal;                              /* why the state is not LOG_RUNNING */
    log_position reported_damage[REPORTED_DAMAGE_MAX]; /* a ring of the ranges' ends */
    void (*changed)(void *context);
    void *changed_context;
};

/* A read error may pass, so a record is given up only if a restart has not helped. */
static inline bool log_gives_up_on(const struct log *log, log_position unreadable)
{
    return unreadable < log->recovered;
}

/* log.c. With the lock held: tells every waiter that something has changed. */
void log_announce(struct log *log);
/* With the lock held: the first position that is still in the log. */
log_position log_oldest(const struct log *log);
/* These take the lock. */
void log_count_searched(struct log *log, uint64_t bytes);
void log_count_patch(struct log *log, log_position segment);
/* False once the segment has been trimmed, or has had more patches than these. */
bool log_segment_is_current(struct log *log, log_position segment, uint64_t patches);

/* writer.c: the log's thread, and its first step, which may run before it starts. */
void *log_writer_run(void *argument);
void log_writer_make_room(struct log *log);

/* recovery.c: fills in the segments, the positions, the salt and the active segment. */
int log_recover(struct log *log, struct error *err);

/* files.c */

const char *log_segment_path(const struct log *log, log_position first, char path[PATH_MAX]);
bool log_segment_parse_name(const char *name, log_position *first);
const char *log_summary_path(const struct log *log, log_position first, char path[PATH_MAX]);
/* One that stays does no harm, so this may fail. */
void log_remove_summary(const struct log *log, log_position first);
/* Of one that is no longer listed, with its summary. Durably. Takes the files' lock. */
int log_remove_segment(struct log *log, log_position first, struct error *err);
/* What a crash or a failure has left of trimmed segments, and of a patch. Not during a patch. */
int log_remove_leftovers(struct log *log, struct error *err);
/* As file_header_check. An absent or short file counts as damaged, and has *size 0 if absent. */
int log_read_header(const struct log *log, const char *path, struct file_header *header,
                    uint64_t *size, struct error *err);
/* Records that all before `synced` is on disk. It only sharpens recovery, so it may fail. */
void log_write_mark(const struct log *log, log_position synced);

struct damage {
    log_position segment;
    uint64_t offset, end_offset; /* the same if the records' file is gone */
    log_position first, end;
};

/* Reports lost records and copies their bytes aside, unless that has been done. Takes both locks.
 */
void log_set_aside(struct log *log, const struct damage *damage);
/* Adds the number of those copies to *count, and unless it `only_counts`, removes them. */
int log_remove_damaged(struct log *log, bool only_counts, uint64_t *count, struct error *err);

#define LOG_MARK_NAME "mark"
#define LOG_COPY_NAME "copy.tmp"
