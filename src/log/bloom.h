/* The Bloom filters that say which topics and parties a stretch of the log may hold. A filter is
 * made of lines, and all bits of one key lie in one line. Private to src/log. */
#pragma once

#include "log/sieve.h"

#define BLOOM_LINE_BYTES 64
#define BLOOM_LINES_MAX 64

/* The filters of one segment's stretches. Page N is line N of each in turn, so that testing a key
 * against them all takes one page. A zeroed bloom has no filters. */
struct bloom {
    size_t line_count; /* in each filter: a power of two */
    struct buffer pages[BLOOM_LINES_MAX];
};

void bloom_free(struct bloom *bloom);
/* Adds an empty filter. */
void bloom_extend(struct bloom *bloom);
/* Enters a published record in the last filter. */
void bloom_add(struct bloom *bloom, const struct log_record *record, uint64_t salt);
/* Makes the filters as small as the fullest of them allows. None can be added after that. */
void bloom_fold(struct bloom *bloom);

struct probe_key {
    uint64_t hash;
    bool ends_clause;
};

/* A wish, as keys. A filter must have all keys of one clause, and that of the party. */
struct probe {
    struct probe_key *keys;
    size_t count, capacity;
    bool takes_any_topic;
    bool has_party;
    uint64_t party_hash;
};

struct probe probe_make(const struct log_wish *wish, uint64_t salt);
void probe_free(struct probe *probe);

/* A bit for each page that bloom_may_match looks at. The others may be left empty. */
uint64_t bloom_pages_for(const struct bloom *bloom, const struct probe *probe);
/* False only if no record in the filter with that index has the topic and party wished for. */
bool bloom_may_match(const struct bloom *bloom, size_t index, const struct probe *probe);
