/* What became of readings that were posted together, for a sender who waits to hear. */
#pragma once

#include "log/log.h"

#include <pthread.h>

#define RECEIPT_FAULTS_MAX 100
#define RECEIPT_FULL_FAULTS_MAX 10000

struct receipt_fault {
    size_t index; /* of the reading, from 0 */
    char *reason;
};

/* Zero it before use. */
struct receipt {
    bool is_full; /* set it to have more of the faults, and `is_duplicate` */

    size_t logged, duplicates, rejected;
    struct receipt_fault *faults; /* the first of the rejected */
    size_t fault_count, fault_capacity;
    bool *is_duplicate; /* for each reading */

    log_position *positions;
    struct receipt *prev, *next;
};

void receipt_free(struct receipt *receipt);

/* The receipts that are being filled in. Any thread may call. */
struct receipts {
    pthread_mutex_t lock;
    struct receipt *open;
};

/* Opens the receipt, and appends `model` to the log with each payload in turn. Close it whatever
 * the result. Blocks while the log is busy, until the steady `deadline`. */
int receipts_append(struct receipts *receipts, struct receipt *receipt, struct log *log,
                    struct log_record model, const struct slice *payloads, size_t count,
                    int64_t deadline, struct error *err);
void receipts_close(struct receipts *receipts, struct receipt *receipt);

/* Each does nothing if no open receipt has the position. */
void receipts_note_duplicate(struct receipts *receipts, log_position position);
void receipts_note_reject(struct receipts *receipts, log_position position, struct slice reason);
