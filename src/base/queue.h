/* Bytes that are added at the back and taken from the front. A zeroed queue is empty. */
#pragma once

#include "base/buffer.h"

struct queue {
    struct buffer bytes; /* append to this */
    size_t taken;
};

static inline struct slice queue_front(const struct queue *queue)
{
    return slice_after(buffer_slice(&queue->bytes), queue->taken);
}

static inline size_t queue_length(const struct queue *queue)
{
    return queue->bytes.length - queue->taken;
}

/* What is left moves only once it is the smaller part, so each byte costs constant time. */
static inline void queue_take(struct queue *queue, size_t count)
{
    queue->taken += count;
    if (queue->taken >= queue_length(queue)) {
        buffer_consume(&queue->bytes, queue->taken);
        queue->taken = 0;
    }
}

/* Leaves it empty and usable. */
static inline void queue_free(struct queue *queue)
{
    buffer_free(&queue->bytes);
    queue->taken = 0;
}

/* For a queue of one type of struct: an array of them, valid until the next change. */
#define QUEUE_ITEMS(queue, type) ((type *)(void *)queue_front(queue).data)
#define QUEUE_COUNT(queue, type) (queue_length(queue) / sizeof(type))
