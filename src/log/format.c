#include "log/format.h"

#include <xxhash.h>

#define FILE_MAGIC "WEIRLOG\n"

static uint64_t file_checksum(const struct file_header *header)
{
    return XXH3_64bits(header, offsetof(struct file_header, checksum));
}

struct file_header file_header_make(uint64_t salt, log_position position, int64_t created,
                                    uint32_t flags)
{
    struct file_header header = {
        .version = LOG_FORMAT_VERSION,
        .flags = flags,
        .salt = salt,
        .position = position,
        .created = created,
    };
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checksum = file_checksum(&header);
    return header;
}

int file_header_check(const struct file_header *header, const char *path, struct error *err)
{
    if (memcmp(header->magic, FILE_MAGIC, sizeof header->magic) != 0 ||
        header->checksum != file_checksum(header))
        return 0;
    if (header->version > LOG_FORMAT_VERSION)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s has log format %u, and this Weir knows only %d: run a newer Weir",
                         path, header->version, LOG_FORMAT_VERSION);
    return 1;
}

static uint32_t header_checksum(struct block_header header, uint64_t salt)
{
    header.header_checksum = 0;
    return (uint32_t)XXH3_64bits_withSeed(&header, sizeof header, salt);
}

void block_header_seal(struct block_header *header, struct slice records, uint64_t salt)
{
    memcpy(header->magic, LOG_BLOCK_MAGIC, sizeof header->magic);
    header->length = (uint32_t)records.length;
    header->records_checksum = XXH3_64bits_withSeed(records.data, records.length, salt);
    header->header_checksum = header_checksum(*header, salt);
}

bool block_header_is_sound(const struct block_header *header, uint64_t salt)
{
    return memcmp(header->magic, LOG_BLOCK_MAGIC, sizeof header->magic) == 0 &&
           header->header_checksum == header_checksum(*header, salt) &&
           header->length <= LOG_BLOCK_MAX;
}

bool block_records_are_sound(const struct block_header *header, struct slice records, uint64_t salt)
{
    return header->records_checksum == XXH3_64bits_withSeed(records.data, records.length, salt);
}
