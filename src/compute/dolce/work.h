/* What all steps of one compilation share: its memory, which is freed at once, and its first error.
 * A step that fails goes on with harmless results, and ends soon. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Of one expression, as in a rule. */
#define WORK_TEXT_MAX 4096

struct work {
    const char *path;
    struct error *err;
    bool has_failed;
    int line; /* that is being worked on */
    void **blocks;
    size_t count, capacity, text_bytes;
};

void work_clear(struct work *work);
/* Zeroed. */
void *work_new(struct work *work, size_t size);
/* Takes over a text from malloc. One that is too long fails the work, and is then empty. */
const char *work_keep(struct work *work, char *text);
#define work_print(work, ...) work_keep(work, memory_printf(__VA_ARGS__))

void work_fail(struct work *work, int line, const char *format, ...) PRINTF_LIKE(3);
/* For what is DOLCE, but cannot be said as a rule. The advice may be NULL. */
void work_refuse(struct work *work, int line, const char *construct, const char *advice);
