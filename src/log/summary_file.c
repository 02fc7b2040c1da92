/* A sealed segment's summary on disk, as in docs/storage-format.md. It is written in place and
 * never synced: whatever a crash makes of it fails a checksum, and is made again. */
#include "base/memory.h"
#include "log/summary.h"

#include <xxhash.h>

/* Another layout or other keys need another magic, and old files are then made again. */
#define SUMMARY_MAGIC "WEIRSUM2"

/* The stretches follow it, and then the pages. */
struct summary_header {
    char magic[8];
    log_position first, end;
    uint32_t stretch_count;
    uint32_t line_count;
    uint64_t stretches_checksum;
    uint64_t page_checksums[BLOOM_LINES_MAX];
    uint64_t checksum;
};

_Static_assert(sizeof(struct summary_header) == 560, "no padding");

static uint64_t checksum_of(const struct log *log, const void *data, size_t length)
{
    return XXH3_64bits_withSeed(data, length, log->salt);
}

static uint64_t header_checksum(const struct log *log, const struct summary_header *header)
{
    return checksum_of(log, header, offsetof(struct summary_header, checksum));
}

static uint64_t page_offset(const struct summary *summary, size_t page)
{
    return sizeof(struct summary_header) +
           summary->count * (sizeof(struct stretch) + page * BLOOM_LINE_BYTES);
}

static bool open_file(struct file *file, const struct log *log, log_position first,
                      enum fs_mode mode)
{
    char path[PATH_MAX];
    struct error ignored;
    return file_open(file, log->options.fs, log_summary_path(log, first, path), mode, &ignored) ==
           0;
}

static bool read_exactly(struct file *file, void *data, size_t length, uint64_t offset)
{
    struct error ignored;
    return file_read(file, data, length, offset, &ignored) == (int64_t)length;
}

static bool header_fits(const struct log *log, const struct summary_header *header,
                        const struct span *span)
{
    return memcmp(header->magic, SUMMARY_MAGIC, sizeof header->magic) == 0 &&
           header->checksum == header_checksum(log, header) &&
           header->first == span->segment.first && header->end == span->end;
}

static struct summary *read_stretches(struct file *file, const struct log *log,
                                      const struct summary_header *header)
{
    struct summary *summary = memory_new(1, sizeof *summary);
    *summary = (struct summary){
        .first = header->first,
        .end = header->end,
        .stretches = memory_resize(NULL, header->stretch_count, sizeof(struct stretch)),
        .count = header->stretch_count,
        .bloom.line_count = header->line_count,
        .is_in_file = true,
    };
    memcpy(summary->page_checksums, header->page_checksums, sizeof summary->page_checksums);
    size_t length = summary->count * sizeof(struct stretch);
    if (read_exactly(file, summary->stretches, length, sizeof *header) &&
        checksum_of(log, summary->stretches, length) == header->stretches_checksum)
        return summary;
    summary_free(summary);
    return NULL;
}

struct summary *summary_load(struct log *log, const struct span *span)
{
    struct file file;
    struct summary_header header;
    struct summary *summary = NULL;
    if (open_file(&file, log, span->segment.first, FS_READ) &&
        read_exactly(&file, &header, sizeof header, 0) && header_fits(log, &header, span))
        summary = read_stretches(&file, log, &header);
    file_close(&file);
    return summary;
}

static bool read_page(struct file *file, const struct log *log, struct summary *summary,
                      size_t index)
{
    struct buffer *page = &summary->bloom.pages[index];
    size_t length = summary->count * BLOOM_LINE_BYTES;
    bool is_sound =
        read_exactly(file, buffer_reserve(page, length), length, page_offset(summary, index)) &&
        checksum_of(log, page->data, length) == summary->page_checksums[index];
    page->length = is_sound ? length : 0;
    return is_sound;
}

bool summary_load_pages(struct summary *summary, struct log *log, uint64_t pages)
{
    struct file file = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && summary->is_in_file && i < summary->bloom.line_count; i++)
        if (pages >> i & 1 && summary->bloom.pages[i].length == 0)
            is_sound = (file.fs || open_file(&file, log, summary->first, FS_READ)) &&
                       read_page(&file, log, summary, i);
    file_close(&file);
    return is_sound;
}

/* Damage may be a passing read error, or be mended from a backup, so no file remembers it. */
static bool is_whole(const struct summary *summary)
{
    uint64_t records = 0;
    for (size_t i = 0; i < summary->count; i++)
        records += summary->stretches[i].count;
    return records == log_distance(summary->first, summary->end);
}

static bool has_room_to_spare(struct log *log, uint64_t bytes)
{
    struct error ignored;
    return log_status(log).state == LOG_RUNNING &&
           fs_available(log->options.fs, log->options.directory, &ignored) >=
               (int64_t)(log->options.reserve_bytes + bytes);
}

static struct summary_header make_header(const struct log *log, const struct summary *summary)
{
    struct summary_header header = {
        .first = summary->first,
        .end = summary->end,
        .stretch_count = (uint32_t)summary->count,
        .line_count = (uint32_t)summary->bloom.line_count,
        .stretches_checksum =
            checksum_of(log, summary->stretches, summary->count * sizeof(struct stretch)),
    };
    memcpy(header.magic, SUMMARY_MAGIC, sizeof header.magic);
    memcpy(header.page_checksums, summary->page_checksums, sizeof header.page_checksums);
    header.checksum = header_checksum(log, &header);
    return header;
}

static int write_parts(struct file *file, const struct log *log, struct summary *summary,
                       struct error *err)
{
    for (size_t i = 0; i < summary->bloom.line_count; i++) {
        struct slice page = buffer_slice(&summary->bloom.pages[i]);
        summary->page_checksums[i] = checksum_of(log, page.data, page.length);
        if (file_write(file, page, page_offset(summary, i), err) < 0)
            return -1;
    }
    struct summary_header header = make_header(log, summary);
    struct slice stretches = {(char *)summary->stretches, summary->count * sizeof(struct stretch)};
    return file_write(file, stretches, sizeof header, err) < 0
               ? -1
               : file_write(file, (struct slice){(char *)&header, sizeof header}, 0, err);
}

void summary_save(struct summary *summary, struct log *log)
{
    if (!is_whole(summary) ||
        !has_room_to_spare(log, page_offset(summary, summary->bloom.line_count)))
        return;
    struct file file = {0};
    struct error ignored;
    pthread_mutex_lock(&log->files_lock);
    summary->is_in_file = log_segment_is_current(log, summary->first, summary->patches) &&
                          open_file(&file, log, summary->first, FS_REPLACE) &&
                          write_parts(&file, log, summary, &ignored) == 0;
    file_close(&file);
    if (!summary->is_in_file)
        log_remove_summary(log, summary->first);
    pthread_mutex_unlock(&log->files_lock);
}
