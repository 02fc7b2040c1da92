#include "log/summary.h"

#include "base/memory.h"

#include <xxhash.h>

struct summariser {
    struct walk walk;
    XXH3_state_t *checksum; /* of the last stretch so far */
};

struct summary *summary_new(struct log *log, log_position first)
{
    struct summary *summary = memory_new(1, sizeof *summary);
    summary->first = summary->end = first;
    summary->summariser = memory_new(1, sizeof *summary->summariser);
    summary->summariser->walk = (struct walk){.log = log, .next = first};
    summary->summariser->checksum = XXH3_createState();
    if (!summary->summariser->checksum)
        abort();
    return summary;
}

static void dismiss_summariser(struct summary *summary)
{
    if (summary->summariser)
        XXH3_freeState(summary->summariser->checksum);
    free(summary->summariser);
    summary->summariser = NULL;
}

void summary_free(struct summary *summary)
{
    dismiss_summariser(summary);
    bloom_free(&summary->bloom);
    free(summary->stretches);
    free(summary);
}

static bool last_runs_into(const struct summary *summary, const struct block *block)
{
    if (summary->count == 0)
        return false;
    const struct stretch *last = &summary->stretches[summary->count - 1];
    return last->length < summary->summariser->walk.log->options.stretch_bytes &&
           last->offset + last->length == block->offset && stretch_end(last) == block->header.first;
}

/* At the next record, of which `rest` is the block from there on. */
static void start_stretch(struct summary *summary, const struct block *block, struct slice rest)
{
    log_position next = summary->summariser->walk.next;
    struct stretch stretch = {
        .first = next,
        .offset = block_end_offset(block) - rest.length,
        .latest = INT64_MIN,
        .left_in_block = (uint32_t)(block_end(block) - next),
    };
    ARRAY_PUSH(summary->stretches, summary->count, summary->capacity, stretch);
    bloom_extend(&summary->bloom);
    XXH3_64bits_reset(summary->summariser->checksum);
}

static void add_bytes(struct summary *summary, const void *bytes, size_t length)
{
    struct stretch *stretch = &summary->stretches[summary->count - 1];
    XXH3_64bits_update(summary->summariser->checksum, bytes, length);
    stretch->checksum = XXH3_64bits_digest(summary->summariser->checksum);
    stretch->length += (uint32_t)length;
}

static void add_record(struct summary *summary, const struct log_record *record)
{
    struct stretch *stretch = &summary->stretches[summary->count - 1];
    struct walk *walk = &summary->summariser->walk;
    stretch->count++;
    walk->next++;
    if (!log_record_is_published(record))
        return;
    stretch->latest = MAX(stretch->latest, record->time);
    stretch->qos_end = MAX(stretch->qos_end, record->qos + 1u);
    bloom_add(&summary->bloom, record, walk->log->salt);
}

/* Adds records until the block or the last stretch is at its end. False if one is malformed. */
static bool fill_stretch(struct summary *summary, const struct block *block, struct reader *reader)
{
    const struct walk *walk = &summary->summariser->walk;
    struct slice taken = {reader->rest.data, 0};
    size_t length = summary->stretches[summary->count - 1].length;
    bool is_sound = true;
    while (walk->next < block_end(block) &&
           length + taken.length < walk->log->options.stretch_bytes) {
        struct log_record record;
        is_sound = log_record_decode(reader, &record);
        if (!is_sound)
            break;
        add_record(summary, &record);
        taken = slice_between(taken.data, reader->rest.data);
    }
    add_bytes(summary, taken.data, taken.length);
    return is_sound;
}

static void add_block(struct summary *summary, const struct block *block)
{
    struct reader reader = {.rest = block->records};
    if (last_runs_into(summary, block))
        add_bytes(summary, &block->header, sizeof block->header);
    else
        start_stretch(summary, block, reader.rest);
    while (fill_stretch(summary, block, &reader) &&
           summary->summariser->walk.next < block_end(block))
        start_stretch(summary, block, reader.rest);
    /* The zeroes that a redaction has left must not part this block from the next. */
    if (!reader.failed && summary->summariser->walk.next == block_end(block))
        add_bytes(summary, reader.rest.data, reader.rest.length);
}

int64_t summary_extend(struct summary *summary, const struct span *span, struct error *err)
{
    struct walk *walk = &summary->summariser->walk;
    int result = walk->next < span->end ? walk_enter(walk, span, err) : 0;
    uint64_t began = walk->scanner.offset;
    while (result > 0 && walk->next < span->end) {
        struct block block;
        result = walk_step(walk, span, &block, err);
        if (result > 0 && block.sound && block.header.first == walk->next)
            add_block(summary, &block);
    }
    uint64_t bytes = walk->scanner.offset - began;
    log_count_searched(walk->log, bytes);
    walk_leave(walk);
    summary->end = walk->next;
    if (span->is_sealed && summary->end == span->end) {
        dismiss_summariser(summary);
        bloom_fold(&summary->bloom);
    }
    return result < 0 ? -1 : (int64_t)bytes;
}

size_t summary_seek(const struct summary *summary, log_position position)
{
    size_t low = 0;
    for (size_t high = summary->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stretch_end(&summary->stretches[middle]) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
