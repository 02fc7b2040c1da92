/* The topic a/b/c has the keys of its paths "a/", "a/b/" and "a/b/c", and those of its levels
 * "b" at depth 1 and "c" at depth 2. A filter is tested by its path up to the first wildcard, and
 * by its levels after that. Levels alone would not do: rare/17/# would be found wherever there is
 * both a rare/18 and a busy/17. */
#include "log/bloom.h"

#include "base/memory.h"

#include <xxhash.h>

#define BITS_PER_KEY 6
#define BIT_INDEX_WIDTH 9
#define LINE_BITS (1u << BIT_INDEX_WIDTH)
#define LINE_SHIFT 58
/* Folding leaves this many bits for each that is set: about one false match in 5,000. */
#define SPARSENESS 4

_Static_assert(LINE_BITS == 8 * BLOOM_LINE_BYTES, "an index reaches every bit of a line");

static uint64_t path_key(const char *start, const char *end, uint64_t salt)
{
    return XXH3_64bits_withSeed(start, (size_t)(end - start), salt);
}

static uint64_t level_key(struct slice level, uint64_t depth, uint64_t salt)
{
    return XXH3_64bits_withSeed(level.data, level.length, salt + depth);
}

static uint64_t party_key(uint64_t party, uint64_t salt)
{
    return XXH3_64bits_withSeed(&party, sizeof party, salt - 1);
}

static size_t line_of(const struct bloom *bloom, uint64_t key)
{
    return (key >> LINE_SHIFT) & (bloom->line_count - 1);
}

void bloom_free(struct bloom *bloom)
{
    for (size_t i = 0; i < BLOOM_LINES_MAX; i++)
        buffer_free(&bloom->pages[i]);
}

void bloom_extend(struct bloom *bloom)
{
    static const char empty_line[BLOOM_LINE_BYTES];
    bloom->line_count = BLOOM_LINES_MAX;
    for (size_t i = 0; i < BLOOM_LINES_MAX; i++)
        buffer_append(&bloom->pages[i], empty_line, sizeof empty_line);
}

static void add_key(struct bloom *bloom, uint64_t key)
{
    const struct buffer *page = &bloom->pages[line_of(bloom, key)];
    uint8_t *line = (uint8_t *)page->data + page->length - BLOOM_LINE_BYTES;
    for (int i = 0; i < BITS_PER_KEY; i++, key >>= BIT_INDEX_WIDTH)
        line[key % LINE_BITS / 8] |= 1 << key % 8;
}

static bool has_key(const struct bloom *bloom, size_t index, uint64_t key)
{
    const uint8_t *line =
        (const uint8_t *)bloom->pages[line_of(bloom, key)].data + index * BLOOM_LINE_BYTES;
    for (int i = 0; i < BITS_PER_KEY; i++, key >>= BIT_INDEX_WIDTH)
        if (!(line[key % LINE_BITS / 8] >> key % 8 & 1))
            return false;
    return true;
}

void bloom_add(struct bloom *bloom, const struct log_record *record, uint64_t salt)
{
    struct slice rest = record->topic;
    struct slice level;
    for (uint64_t depth = 0; slice_split(&rest, '/', &level); depth++) {
        const char *end = rest.data ? rest.data : level.data + level.length;
        add_key(bloom, path_key(record->topic.data, end, salt));
        if (depth > 0)
            add_key(bloom, level_key(level, depth, salt));
    }
    add_key(bloom, party_key(record->party, salt));
}

static size_t count_bits(const struct bloom *bloom, size_t index)
{
    size_t count = 0;
    for (size_t i = 0; i < bloom->line_count; i++) {
        uint64_t words[BLOOM_LINE_BYTES / sizeof(uint64_t)];
        memcpy(words, bloom->pages[i].data + index * BLOOM_LINE_BYTES, sizeof words);
        for (size_t word = 0; word < COUNT_OF(words); word++)
            count += (size_t)__builtin_popcountll(words[word]);
    }
    return count;
}

static void merge_page(struct buffer *page, struct buffer *into)
{
    for (size_t i = 0; i < page->length; i++)
        into->data[i] = (char)(into->data[i] | page->data[i]);
    buffer_free(page);
}

void bloom_fold(struct bloom *bloom)
{
    size_t most_bits = 0;
    for (size_t i = 0; i < bloom->pages[0].length / BLOOM_LINE_BYTES; i++) {
        size_t bits = count_bits(bloom, i);
        most_bits = MAX(most_bits, bits);
    }
    while (bloom->line_count > 1 && bloom->line_count / 2 * LINE_BITS >= SPARSENESS * most_bits) {
        bloom->line_count /= 2;
        for (size_t i = 0; i < bloom->line_count; i++)
            merge_page(&bloom->pages[bloom->line_count + i], &bloom->pages[i]);
    }
}

static void require(struct probe *probe, uint64_t key)
{
    ARRAY_PUSH(probe->keys, probe->count, probe->capacity, (struct probe_key){.hash = key});
}

static void end_clause(struct probe *probe)
{
    if (probe->count == 0 || probe->keys[probe->count - 1].ends_clause)
        probe->takes_any_topic = true;
    else
        probe->keys[probe->count - 1].ends_clause = true;
}

static bool is_wildcard(struct slice level)
{
    return slice_is(level, "+") || slice_is(level, "#");
}

static void add_filter(struct probe *probe, struct slice filter, uint64_t salt)
{
    const char *end = filter.data + filter.length;
    const char *wildcard = NULL; /* the first */
    struct slice rest = filter;
    struct slice level;
    for (uint64_t depth = 0; slice_split(&rest, '/', &level); depth++) {
        if (is_wildcard(level))
            wildcard = wildcard ? wildcard : level.data;
        else if (wildcard)
            require(probe, level_key(level, depth, salt));
    }
    if (wildcard != filter.data)
        require(probe, path_key(filter.data, wildcard ? wildcard : end, salt));
    end_clause(probe);
    /* a/b/# also matches a/b. */
    if (wildcard && wildcard > filter.data && *wildcard == '#') {
        require(probe, path_key(filter.data, wildcard - 1, salt));
        end_clause(probe);
    }
}

struct probe probe_make(const struct log_wish *wish, uint64_t salt)
{
    struct probe probe = {.has_party = wish->party != 0,
                          .party_hash = party_key(wish->party, salt)};
    for (struct reader filters = {.rest = wish->filters}; reader_has_more(&filters);)
        add_filter(&probe, reader_sized(&filters), salt);
    if (probe.takes_any_topic)
        probe.count = 0;
    return probe;
}

void probe_free(struct probe *probe)
{
    free(probe->keys);
}

uint64_t bloom_pages_for(const struct bloom *bloom, const struct probe *probe)
{
    uint64_t pages = (uint64_t)probe->has_party << line_of(bloom, probe->party_hash);
    for (size_t i = 0; i < probe->count; i++)
        pages |= UINT64_C(1) << line_of(bloom, probe->keys[i].hash);
    return pages;
}

static bool meets_a_clause(const struct bloom *bloom, size_t index, const struct probe *probe)
{
    bool has_all = true;
    for (size_t i = 0; i < probe->count; i++) {
        has_all = has_all && has_key(bloom, index, probe->keys[i].hash);
        if (probe->keys[i].ends_clause && has_all)
            return true;
        has_all |= probe->keys[i].ends_clause;
    }
    return false;
}

bool bloom_may_match(const struct bloom *bloom, size_t index, const struct probe *probe)
{
    return (probe->takes_any_topic || meets_a_clause(bloom, index, probe)) &&
           (!probe->has_party || has_key(bloom, index, probe->party_hash));
}
