/* A store in memory, whose requests a test can watch, hold up and fail. */
#pragma once

#include "base/map.h"
#include "remote/store/store.h"

#include <pthread.h>

enum request_kind {
    REQUEST_GET,
    REQUEST_LIST,
    REQUEST_PUT,
    REQUEST_DELETE,
};

struct verdict {
    enum error_code failure; /* zero for none */
    bool has_effect;         /* in spite of the failure */
};

/* Set `lock` with PTHREAD_MUTEX_INITIALIZER. Both functions may be NULL, and run on any thread. */
struct shelving {
    pthread_mutex_t lock;
    struct map objects; /* by key, each a struct buffer */
    /* Before each request, without the lock. It may block. */
    struct verdict (*judge)(enum request_kind kind, const char *key);
    /* After each put or delete, with the lock. */
    void (*changed)(enum request_kind kind, const char *key);
};

/* `path` is only for its URL, and nothing may be there. */
struct store *memory_store_open(struct shelving *shelving, const char *path);

/* These three take no lock. The first is NULL if there is no such object. */
struct buffer *shelving_find(const struct shelving *shelving, const char *key);
void shelving_copy(struct shelving *to, const struct shelving *from);
void shelving_clear(struct shelving *shelving);
