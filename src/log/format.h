/* The log's bytes on disk, as in docs/storage-format.md. Private to src/log. */
#pragma once

#include "base/error.h"
#include "log/record.h"

#define LOG_FORMAT_VERSION 3
#define LOG_FIRST_POSITION 1
#define LOG_BLOCK_MAGIC "WBLK"
/* No block is longer, which bounds what a damaged length can make a reader allocate. */
#define LOG_BLOCK_MAX ((size_t)64 << 20)

/* No record of the segment before this one has a time later than `created`. */
#define FILE_POSTDATES_PREVIOUS 1u

/* Starts each segment, and is the whole of the mark file. */
struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t flags;
    uint64_t salt;         /* random for each log, so that no payload can pose as a block */
    log_position position; /* a segment's first; in the mark, the end of what was synced */
    int64_t created;
    uint64_t checksum;
};

/* Starts each group of records. */
struct block_header {
    char magic[4];
    uint32_t length; /* of the records */
    uint32_t count;
    uint32_t header_checksum;
    log_position first;
    log_position synced; /* all before this was synced when the block was written */
    uint64_t records_checksum;
};

_Static_assert(sizeof(struct file_header) == 48, "no padding");
_Static_assert(sizeof(struct block_header) == 40, "no padding");

struct file_header file_header_make(uint64_t salt, log_position position, int64_t created,
                                    uint32_t flags);
/* Returns 1 if it is sound, 0 if it is damaged, or -1 if it is of a newer version. */
int file_header_check(const struct file_header *header, const char *path, struct error *err);

/* Given its count, first and synced, fills in the rest. */
void block_header_seal(struct block_header *header, struct slice records, uint64_t salt);
bool block_header_is_sound(const struct block_header *header, uint64_t salt);
bool block_records_are_sound(const struct block_header *header, struct slice records,
                             uint64_t salt);
