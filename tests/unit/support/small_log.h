/* A log with tiny segments, whose messages can be told from their positions. */
#pragma once

#include "log/log.h"

#define SMALL_LOG_DIRECTORY "/log"
#define SMALL_LOG_FIRST_SEGMENT SMALL_LOG_DIRECTORY "/00000000000000000001.log"

struct log_options small_log_options(struct fs *fs);
/* Fails the test if it does not open. */
struct log *small_log_open(struct log_options options);

/* Appends one message, waiting while the log is busy. Only one thread may. */
int small_log_append(struct log *log, struct error *err);
/* Appends, then waits as a publisher would for its acknowledgements. */
int small_log_publish(struct log *log, int count, struct error *err);

struct small_log_contents {
    log_position first, end; /* both zero if there are no records */
    size_t count;
};

/* Reads from `from`, and fails the test if a record is out of order or not as it was appended. */
struct small_log_contents small_log_read(struct log *log, log_position from);
