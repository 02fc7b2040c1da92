/* Changing bytes of a sealed segment: in a copy, made at the first change, which then takes its
 * place. All of these block. Private to src/log. */
#pragma once

#include "log/internal.h"
#include "log/scanner.h"

struct patch {
    struct log *log;
    log_position segment;
    struct file original, copy;
    uint64_t size;
    bool salvages; /* as in struct scanner */
    struct buffer bytes;
};

/* ERROR_NOT_FOUND means that the segment is gone. After a failure there is nothing to close. */
int patch_open(struct patch *patch, struct log *log, log_position segment, struct error *err);
/* Removes a copy that was not committed. */
void patch_close(struct patch *patch);

/* Returns 1 if the original has only zeroes from `offset` to before `end`, 0 if not, or -1. */
int patch_is_blank(struct patch *patch, uint64_t offset, uint64_t end, struct error *err);
int patch_wipe(struct patch *patch, uint64_t offset, uint64_t end, struct error *err);
/* Gives a block other records, which it pads with zeroes to the length of those that it had. */
int patch_block(struct patch *patch, const struct block *block, struct buffer *records,
                struct error *err);

/* Durably, unless nothing has changed or the segment has been trimmed meanwhile. */
int patch_commit(struct patch *patch, struct error *err);
