#include "log/scanner.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"

#include <inttypes.h>

#define WINDOW_BYTES (2 * MIB)
#define PAGE_BYTES 4096
#define READ_TRIES 4
#define RETRY_INTERVAL (100 * MILLISECOND)
#define BAD_PAGES_MAX 64

static int64_t read_page(struct file *file, char *data, size_t length, uint64_t offset,
                         struct error *err)
{
    int64_t count = file_read(file, data, length, offset, err);
    for (int i = 1; count < 0 && i < READ_TRIES; i++) {
        clock_sleep(RETRY_INTERVAL);
        count = file_read(file, data, length, offset, err);
    }
    return count;
}

int64_t scanner_salvage(struct file *file, void *data, size_t length, uint64_t offset,
                        uint64_t *lost_end, struct error *err)
{
    int64_t count = file_read(file, data, length, offset, err);
    if (count >= 0)
        return count;
    int bad_pages = 0;
    size_t done = 0;
    for (; done < length && count != 0; done += (size_t)count) {
        size_t part = MIN(length - done, PAGE_BYTES - (offset + done) % PAGE_BYTES);
        count = read_page(file, (char *)data + done, part, offset + done, err);
        if (count < 0 && ++bad_pages > BAD_PAGES_MAX)
            return -1;
        if (count < 0) {
            report(REPORT_ERROR, "%s, at byte %" PRIu64, err->message, offset + done);
            memset((char *)data + done, 0, part);
            count = (int64_t)part;
            *lost_end = MAX(*lost_end, offset + done + part);
        }
    }
    return (int64_t)done;
}

static struct slice buffered(const struct scanner *scanner)
{
    uint64_t into = scanner->offset - scanner->window_offset;
    if (scanner->offset < scanner->window_offset || into >= scanner->window.length)
        return SLICE("");
    return slice_after(buffer_slice(&scanner->window), into);
}

/* Points *bytes at what follows the offset: at least `needed`, unless the data ends sooner. */
static int look(struct scanner *scanner, size_t needed, struct slice *bytes, struct error *err)
{
    if (buffered(scanner).length < needed && scanner->offset < scanner->limit) {
        size_t wanted = MIN(MAX(needed, WINDOW_BYTES), scanner->limit - scanner->offset);
        scanner->window.length = 0;
        scanner->window_offset = scanner->offset;
        char *room = buffer_reserve(&scanner->window, wanted);
        int64_t count = scanner->salvages
                            ? scanner_salvage(scanner->file, room, wanted, scanner->offset,
                                              &scanner->lost_end, err)
                            : file_read(scanner->file, room, wanted, scanner->offset, err);
        if (count < 0)
            return -1;
        scanner->window.length = (size_t)count;
    }
    *bytes = buffered(scanner);
    return 0;
}

/* Moves the offset to the next sound header. */
static int find_header(struct scanner *scanner, struct block_header *header, struct error *err)
{
    for (;;) {
        struct slice bytes;
        if (look(scanner, sizeof *header, &bytes, err) < 0)
            return -1;
        if (bytes.length < sizeof *header) {
            scanner->offset = scanner->limit;
            return 0;
        }
        memcpy(header, bytes.data, sizeof *header);
        if (block_header_is_sound(header, scanner->salt))
            return 1;
        const char *next = memchr(bytes.data + 1, LOG_BLOCK_MAGIC[0], bytes.length - 1);
        scanner->offset += next ? (size_t)(next - bytes.data) : bytes.length;
    }
}

int scanner_next(struct scanner *scanner, struct block *block, struct error *err)
{
    int found = find_header(scanner, &block->header, err);
    if (found <= 0)
        return found;
    size_t length = sizeof block->header + block->header.length;
    struct slice bytes;
    if (look(scanner, length, &bytes, err) < 0)
        return -1;
    bool whole = bytes.length >= length;
    block->offset = scanner->offset;
    block->records =
        whole ? slice_between(bytes.data + sizeof block->header, bytes.data + length) : SLICE("");
    block->sound = whole && block_records_are_sound(&block->header, block->records, scanner->salt);
    scanner->offset += block->sound ? length : sizeof block->header;
    return 1;
}

bool scanner_has_buffered_block(const struct scanner *scanner)
{
    struct slice bytes = buffered(scanner);
    struct block_header header;
    if (bytes.length < sizeof header)
        return false;
    memcpy(&header, bytes.data, sizeof header);
    return block_header_is_sound(&header, scanner->salt) &&
           bytes.length - sizeof header >= header.length;
}
