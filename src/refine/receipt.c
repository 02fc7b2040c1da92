#include "refine/receipt.h"

#include "base/memory.h"

#include <utlist.h>

/* The lock is let go after this many appends, so that refining is not held up. */
#define APPENDS_PER_TURN 1024

void receipt_free(struct receipt *receipt)
{
    for (size_t i = 0; i < receipt->fault_count; i++)
        free(receipt->faults[i].reason);
    free(receipt->faults);
    free(receipt->is_duplicate);
    free(receipt->positions);
}

int receipts_append(struct receipts *receipts, struct receipt *receipt, struct log *log,
                    struct log_record model, const struct slice *payloads, size_t count,
                    int64_t deadline, struct error *err)
{
    receipt->positions = memory_new(count, sizeof *receipt->positions);
    if (receipt->is_full)
        receipt->is_duplicate = memory_new(count, sizeof *receipt->is_duplicate);
    pthread_mutex_lock(&receipts->lock);
    DL_APPEND(receipts->open, receipt);
    pthread_mutex_unlock(&receipts->lock);

    while (receipt->logged < count) {
        int result = 0;
        /* Under the lock, so that no outcome can be noted before its position is. */
        pthread_mutex_lock(&receipts->lock);
        for (size_t end = MIN(count, receipt->logged + APPENDS_PER_TURN);
             result == 0 && receipt->logged < end; receipt->logged += result == 0) {
            model.payload = payloads[receipt->logged];
            result = log_append(log, &model, &receipt->positions[receipt->logged], err);
        }
        pthread_mutex_unlock(&receipts->lock);
        log_submit(log);
        if (result < 0 && (err->code != ERROR_BUSY || !log_wait_for_room(log, &model, 1, deadline)))
            return -1;
    }
    return 0;
}

void receipts_close(struct receipts *receipts, struct receipt *receipt)
{
    pthread_mutex_lock(&receipts->lock);
    DL_DELETE(receipts->open, receipt);
    pthread_mutex_unlock(&receipts->lock);
}

static int compare_positions(const void *first, const void *second)
{
    log_position a = *(const log_position *)first;
    log_position b = *(const log_position *)second;
    return COMPARE(a, b);
}

static struct receipt *find(const struct receipts *receipts, log_position position, size_t *index)
{
    for (struct receipt *receipt = receipts->open; receipt; receipt = receipt->next) {
        const log_position *found = bsearch(&position, receipt->positions, receipt->logged,
                                            sizeof position, compare_positions);
        if (found) {
            *index = (size_t)(found - receipt->positions);
            return receipt;
        }
    }
    return NULL;
}

void receipts_note_duplicate(struct receipts *receipts, log_position position)
{
    size_t index = 0;
    pthread_mutex_lock(&receipts->lock);
    struct receipt *receipt = find(receipts, position, &index);
    if (receipt)
        receipt->duplicates++;
    if (receipt && receipt->is_full)
        receipt->is_duplicate[index] = true;
    pthread_mutex_unlock(&receipts->lock);
}

void receipts_note_reject(struct receipts *receipts, log_position position, struct slice reason)
{
    size_t index = 0;
    pthread_mutex_lock(&receipts->lock);
    struct receipt *receipt = find(receipts, position, &index);
    if (receipt &&
        receipt->rejected++ < (receipt->is_full ? RECEIPT_FULL_FAULTS_MAX : RECEIPT_FAULTS_MAX)) {
        struct receipt_fault fault = {index, slice_copy(reason)};
        ARRAY_PUSH(receipt->faults, receipt->fault_count, receipt->fault_capacity, fault);
    }
    pthread_mutex_unlock(&receipts->lock);
}
