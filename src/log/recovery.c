/* Opening a log. A segment is synced before the next is made, so only the newest can end in a
 * torn write; damage in older ones is found by the cursor that reaches it. */
#include "base/memory.h"
#include "base/random.h"
#include "base/report.h"
#include "log/internal.h"
#include "log/scanner.h"

/* How much of the newest segment stays. */
struct extent {
    uint64_t length;
    log_position end;
};

static int load_segment(struct log *log, log_position first, struct error *err)
{
    char path[PATH_MAX];
    struct file_header header;
    struct segment segment = {.first = first};
    int sound =
        log_read_header(log, log_segment_path(log, first, path), &header, &segment.length, err);
    if (sound < 0)
        return -1;
    if (sound) {
        log->salt = header.salt;
        segment.created = header.created;
        segment.version = header.version;
        segment.flags = header.flags;
    } else {
        report(REPORT_WARNING, "the header of %s is damaged; its records are still read", path);
    }
    ARRAY_PUSH(log->segments, log->segment_count, log->segment_capacity, segment);
    return 0;
}

static int load_segments(struct log *log, struct error *err)
{
    struct fs_names names;
    int result = fs_list(log->options.fs, log->options.directory, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        log_position first = 0;
        if (log_segment_parse_name(names.names[i], &first))
            result = load_segment(log, first, err);
    }
    fs_names_free(&names);
    return result;
}

/* Raises *synced to what the mark vouches for. */
static int load_mark(struct log *log, log_position *synced, struct error *err)
{
    struct file_header mark;
    uint64_t size = 0;
    int sound =
        log_read_header(log, PATH_JOIN(log->options.directory, LOG_MARK_NAME), &mark, &size, err);
    if (sound > 0) {
        log->salt = mark.salt;
        *synced = MAX(*synced, mark.position);
    }
    return sound < 0 ? -1 : 0;
}

/* Raises *synced to what any block header vouches for. */
static int find_synced(struct scanner *scanner, log_position *synced, struct error *err)
{
    struct block block;
    int found = 0;
    scanner->offset = sizeof(struct file_header);
    while ((found = scanner_next(scanner, &block, err)) > 0)
        *synced = MAX(*synced, block.header.synced);
    return found;
}

/* A gap before `synced` is damage, and what follows it is kept. Any other gap is a torn write,
 * and nothing after it was acknowledged. */
static int find_extent(struct log *log, struct scanner *scanner, log_position synced,
                       struct extent *extent, struct error *err)
{
    log_position segment = extent->end;
    struct block block;
    int found = 0;
    scanner->offset = extent->length;
    while ((found = scanner_next(scanner, &block, err)) > 0) {
        if (!block.sound || block.header.first < extent->end)
            continue;
        if (block.header.first > MAX(extent->end, synced))
            break;
        if (block.header.first > extent->end)
            log_set_aside(log, &(struct damage){segment, extent->length, block.offset, extent->end,
                                                block.header.first});
        *extent = (struct extent){block_end_offset(&block), block_end(&block)};
    }
    return found < 0 ? -1 : 0;
}

/* Cuts a torn tail off the newest segment, and makes it the active one if it ends soundly. */
static int recover_newest(struct log *log, log_position *synced, struct error *err)
{
    struct segment *segment = &log->segments[log->segment_count - 1];
    struct file *file = &log->active.file;
    char path[PATH_MAX];
    if (file_open(file, log->options.fs, log_segment_path(log, segment->first, path), FS_UPDATE,
                  err) < 0)
        return -1;
    /* After a failed sync the cache can hold what the disk does not, and only the disk counts. */
    if (file_sync(file, err) < 0 || file_drop_cache(file, err) < 0)
        return -1;

    struct scanner scanner = {
        .file = file, .salt = log->salt, .limit = segment->length, .salvages = true};
    struct extent extent = {sizeof(struct file_header), segment->first};
    int result = find_synced(&scanner, synced, err) < 0
                     ? -1
                     : find_extent(log, &scanner, *synced, &extent, err);
    buffer_free(&scanner.window);
    if (result < 0)
        return -1;

    /* What could not be read may be records, and must not be cut off as a torn write. */
    if (scanner.lost_end > extent.length)
        *synced = MAX(*synced, LOG_AFTER(extent.end));
    if (extent.end < *synced) {
        /* The damage stays where it is, for a copy of it may not fit on the disk. */
        log_set_aside(log,
                      &(struct damage){segment->first, extent.length,
                                       MAX(segment->length, extent.length), extent.end, *synced});
        file_close(file);
        return 0;
    }
    *synced = extent.end;
    segment->length = log->active.length = log->active.allocated = extent.length;
    if (file_truncate(file, extent.length, err) < 0 || file_sync(file, err) < 0)
        return -1;
    /* New records must lie behind a header that makes an older program refuse them. */
    if (segment->version != LOG_FORMAT_VERSION)
        file_close(file);
    return 0;
}

int log_recover(struct log *log, struct error *err)
{
    const struct log_options *options = &log->options;
    log_position synced = MAX(options->floor, LOG_FIRST_POSITION);
    log->salt = options->salt;
    if (!log->salt)
        random_fill(&log->salt, sizeof log->salt);
    if (fs_make_directory(options->fs, options->directory, err) < 0 ||
        load_mark(log, &synced, err) < 0 || load_segments(log, err) < 0 ||
        fs_sync_directory(options->fs, options->directory, err) < 0)
        return -1;
    if (log->segment_count > 0 && recover_newest(log, &synced, err) < 0)
        return -1;
    log->recovered = synced;
    log->status.end = log->status.acknowledged = log->status.synced = synced;
    log_write_mark(log, synced);
    log_remove_leftovers(log, &(struct error){0});
    return 0;
}
