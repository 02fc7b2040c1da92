#include "log/summary_cache.h"

static struct summary *take_at(struct summary_cache *cache, size_t index)
{
    struct summary *summary = cache->summaries[index];
    for (cache->count--; index < cache->count; index++)
        cache->summaries[index] = cache->summaries[index + 1];
    return summary;
}

static struct summary *take(struct summary_cache *cache, log_position first)
{
    for (size_t i = 0; i < cache->count; i++)
        if (cache->summaries[i]->first == first)
            return take_at(cache, i);
    return NULL;
}

void summary_cache_clear(struct summary_cache *cache)
{
    while (cache->count > 0)
        summary_free(take_at(cache, 0));
}

/* One that can have no file would have to be made again by every search that passes. */
static bool is_dear(const struct summary *summary, const struct log_status *status)
{
    if (summary->is_in_file || summary->first < status->oldest)
        return false;
    return !summary->summariser || summary->first == status->newest;
}

static void make_room(struct summary_cache *cache)
{
    if (cache->count < SUMMARIES_MAX)
        return;
    struct log_status status = log_status(cache->log);
    size_t index = 0;
    while (index < cache->count && is_dear(cache->summaries[index], &status))
        index++;
    summary_free(take_at(cache, index < cache->count ? index : 0));
}

struct summary *summary_cache_get(struct summary_cache *cache, const struct span *span,
                                  struct error *err)
{
    struct summary *summary = take(cache, span->segment.first);
    if (summary && summary->patches != span->segment.patches) {
        summary_free(summary);
        summary = NULL;
    }
    make_room(cache);
    if (!summary && span->is_sealed)
        summary = summary_load(cache->log, span);
    if (!summary)
        summary = summary_new(cache->log, span->segment.first);
    summary->patches = span->segment.patches;
    cache->summaries[cache->count++] = summary;
    if (!summary->summariser)
        return summary;

    int64_t bytes = summary_extend(summary, span, err);
    if (bytes < 0)
        return NULL;
    cache->summarised_bytes += (uint64_t)bytes;
    if (!summary->summariser)
        summary_save(summary, cache->log);
    return summary;
}

void summary_cache_discard(struct summary_cache *cache, log_position first)
{
    struct summary *summary = take(cache, first);
    if (summary)
        summary_free(summary);
    log_remove_summary(cache->log, first);
}
