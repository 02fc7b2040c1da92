/* Finds the sound blocks of one segment file, stepping over whatever lies between them.
 * Private to src/log. */
#pragma once

#include "base/fs.h"
#include "log/format.h"

struct scanner {
    struct file *file;
    uint64_t salt;
    uint64_t offset; /* where the search goes on */
    uint64_t limit;  /* nothing at or past this is read; it may be raised between calls */
    bool salvages;   /* reads with scanner_salvage */
    uint64_t lost_end;
    struct buffer window;
    uint64_t window_offset;
};

struct block {
    struct block_header header;
    struct slice records; /* in the scanner's window */
    uint64_t offset;
    bool sound; /* else only the header can be trusted */
};

/* As file_read, but a few pages that stay unreadable come as zeroes, and so count as damage. More
 * than a few is a failing disk, and an error. Raises *lost_end to the end of the last of them. */
int64_t scanner_salvage(struct file *file, void *data, size_t length, uint64_t offset,
                        uint64_t *lost_end, struct error *err);

/* Returns 1 with the next block whose header is sound, 0 at the limit, or -1. */
int scanner_next(struct scanner *scanner, struct block *block, struct error *err);
/* Whether the next call will leave the blocks returned so far where they are in memory. */
bool scanner_has_buffered_block(const struct scanner *scanner);

static inline log_position block_end(const struct block *block)
{
    return block->header.first + block->header.count;
}

static inline uint64_t block_end_offset(const struct block *block)
{
    return block->offset + sizeof block->header + block->header.length;
}
