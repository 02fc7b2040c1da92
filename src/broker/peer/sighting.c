/* Which messages of other hubs this one has taken. A highest sequence would not do, for in a ring
 * one way can bring some topics sooner than another brings the rest.
 *
 * A message's own record says that it was taken, so no crash keeps the one without the other. Only
 * a checkpoint writes the whole. Each party has its own, which no other party's link can spoil.
 *
 * Hearsay has a logbook apart, with a fingerprint of each message. So a false name keeps out no
 * message that says something else. */
#include "broker/internal.h"

#include <xxhash.h>

#define WORD_BITS 64
/* For one origin, and for one party. */
#define ORIGIN_WORDS_MAX 131072
#define LOGBOOK_WORDS_MAX 1048576
#define ORIGINS_MAX 16384
#define FINGERPRINTS_MAX 131072

/* A bit for each of the sequences from `index` * WORD_BITS on. */
struct word {
    uint64_t index, bits;
};

struct origin {
    struct logbook *logbook;
    uint64_t number;
    uint64_t floor;     /* the words before this index are forgotten */
    struct word *words; /* in order */
    size_t count, capacity;
    struct entry entry;
    struct origin *prev, *next;
};

struct logbook {
    struct broker *broker;
    uint64_t party;
    bool is_hearsay;
    struct map origins;
    struct origin *by_use; /* the one that has been silent longest first */
    size_t words;
    struct map fingerprints; /* of the latest readings or hearsay, oldest first */
    struct entry entry;      /* for those */
};

static void describe_origin(struct entry *entry, struct log_record *record, struct buffer *room)
{
    const struct origin *origin = CONTAINER_OF(entry, struct origin, entry);
    for (size_t i = 0; i < origin->count; i++) {
        const struct word *word = &origin->words[i];
        buffer_append_varint(room, word->index - (i > 0 ? word[-1].index : 0));
        buffer_append(room, &word->bits, sizeof word->bits);
    }
    *record = (struct log_record){LOG_SIGHTINGS,
                                  .party = origin->logbook->party,
                                  .origin_hub = origin->number,
                                  .origin_sequence = origin->floor,
                                  .reference = origin->logbook->is_hearsay,
                                  .payload = buffer_slice(room)};
}

static void describe_fingerprints(struct entry *entry, struct log_record *record,
                                  struct buffer *room)
{
    const struct logbook *logbook = CONTAINER_OF(entry, struct logbook, entry);
    for (void *each = map_first(&logbook->fingerprints); each; each = map_next(each))
        buffer_append_slice(room, map_key(each));
    *record = (struct log_record){LOG_SIGHTINGS, .party = logbook->party,
                                  .reference = logbook->is_hearsay, .payload = buffer_slice(room)};
}

static struct logbook *logbook_of(struct broker *broker, uint64_t party, bool is_hearsay)
{
    uint64_t key[] = {party, is_hearsay};
    struct logbook *logbook = map_find(&broker->peering.logbooks, MAP_KEY(key));
    if (!logbook) {
        logbook = map_add(&broker->peering.logbooks, MAP_KEY(key), sizeof *logbook);
        *logbook =
            (struct logbook){broker, party, is_hearsay, .entry.describe = describe_fingerprints};
    }
    return logbook;
}

static void remove_origin(struct origin *origin)
{
    struct logbook *logbook = origin->logbook;
    journal_forget(logbook->broker, &origin->entry, NULL);
    logbook->words -= origin->count;
    DL_DELETE(logbook->by_use, origin);
    free(origin->words);
    map_remove(&logbook->origins, origin);
}

static struct origin *use_origin(struct logbook *logbook, uint64_t number)
{
    struct origin *origin = map_find(&logbook->origins, MAP_KEY(number));
    if (origin) {
        DL_DELETE(logbook->by_use, origin);
    } else {
        if (map_count(&logbook->origins) == ORIGINS_MAX)
            remove_origin(logbook->by_use);
        origin = map_add(&logbook->origins, MAP_KEY(number), sizeof *origin);
        *origin = (struct origin){logbook, number, .entry.describe = describe_origin};
    }
    DL_APPEND(logbook->by_use, origin);
    return origin;
}

/* Where the word is, or would go. */
static size_t find_word(const struct origin *origin, uint64_t index)
{
    size_t low = 0;
    for (size_t high = origin->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (origin->words[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void raise_floor(struct origin *origin, uint64_t floor)
{
    size_t dropped = find_word(origin, floor);
    origin->floor = MAX(origin->floor, floor);
    if (dropped == 0 || !origin->words)
        return;
    origin->count -= dropped;
    origin->logbook->words -= dropped;
    memmove(origin->words, origin->words + dropped, origin->count * sizeof *origin->words);
    origin->capacity = origin->count + 1;
    origin->words = memory_resize(origin->words, origin->capacity, sizeof *origin->words);
}

static void forget_older_half(struct origin *origin)
{
    raise_floor(origin, origin->words[origin->count / 2].index);
}

static void make_room(struct origin *origin)
{
    if (origin->count > ORIGIN_WORDS_MAX)
        forget_older_half(origin);
    if (origin->logbook->words <= LOGBOOK_WORDS_MAX)
        return;
    struct origin *largest = origin;
    for (struct origin *each = origin->logbook->by_use; each; each = each->next)
        largest = each->count > largest->count ? each : largest;
    forget_older_half(largest);
}

static void add_word(struct origin *origin, struct word word)
{
    size_t at = find_word(origin, word.index);
    if (at < origin->count && origin->words[at].index == word.index) {
        origin->words[at].bits |= word.bits;
    } else if (word.index >= origin->floor) {
        origin->words =
            memory_grow(origin->words, &origin->capacity, origin->count + 1, sizeof word);
        memmove(origin->words + at + 1, origin->words + at, (origin->count - at) * sizeof word);
        origin->words[at] = word;
        origin->count++;
        origin->logbook->words++;
        make_room(origin);
    }
}

static struct word word_of(uint64_t sequence)
{
    sequence &= ~MARK_HEARSAY;
    return (struct word){sequence / WORD_BITS, UINT64_C(1) << sequence % WORD_BITS};
}

/* One that is there moves to the back, for a start meets the newest before the checkpoint's. */
static void add_fingerprint(struct logbook *logbook, uint64_t fingerprint)
{
    void *former = map_find(&logbook->fingerprints, MAP_KEY(fingerprint));
    if (!former && map_count(&logbook->fingerprints) == FINGERPRINTS_MAX)
        former = map_first(&logbook->fingerprints);
    if (former)
        map_remove(&logbook->fingerprints, former);
    map_add(&logbook->fingerprints, MAP_KEY(fingerprint), 0);
}

/* Of its topic, only the last level is the same under all prefixes. */
static uint64_t fingerprint_of(const struct log_record *message)
{
    struct slice level = message->topic;
    for (struct slice rest = message->topic, each; slice_split(&rest, '/', &each);)
        level = each;
    uint64_t name[] = {message->origin_hub, message->origin_sequence & ~MARK_HEARSAY};
    uint64_t seed = XXH3_64bits_withSeed(level.data, level.length, XXH3_64bits(name, sizeof name));
    return XXH3_64bits_withSeed(message->payload.data, message->payload.length, seed);
}

static bool has_fingerprint(const struct logbook *logbook, uint64_t fingerprint)
{
    return map_find(&logbook->fingerprints, MAP_KEY(fingerprint)) != NULL;
}

static enum sighting judge_name(const struct logbook *logbook, const struct log_record *message)
{
    const struct origin *origin = map_find(&logbook->origins, MAP_KEY(message->origin_hub));
    if (!origin)
        return SIGHTING_FIRST;
    struct word word = word_of(message->origin_sequence);
    if (word.index < origin->floor)
        return SIGHTING_FORGOTTEN;
    size_t at = find_word(origin, word.index);
    bool is_there = at < origin->count && origin->words[at].index == word.index &&
                    origin->words[at].bits & word.bits;
    return is_there ? SIGHTING_REPEATED : SIGHTING_FIRST;
}

enum sighting sighting_judge(struct broker *broker, const struct log_record *message)
{
    const struct logbook *logbook = logbook_of(broker, message->party, false);
    if (!log_record_is_relayed(message))
        return has_fingerprint(logbook, message->origin_hub) ? SIGHTING_REPEATED : SIGHTING_FIRST;
    const struct logbook *hearsay = logbook_of(broker, message->party, true);
    enum sighting sighting = judge_name(logbook, message);
    if (sighting == SIGHTING_REPEATED ||
        (hearsay->by_use && has_fingerprint(hearsay, fingerprint_of(message))))
        return SIGHTING_REPEATED;
    if (!(message->origin_sequence & MARK_HEARSAY))
        return sighting;
    return judge_name(hearsay, message) == SIGHTING_FIRST ? SIGHTING_FIRST : SIGHTING_DISPUTED;
}

void sighting_note(struct broker *broker, const struct log_record *message)
{
    struct logbook *logbook =
        logbook_of(broker, message->party, message->origin_sequence & MARK_HEARSAY);
    if (logbook->is_hearsay)
        add_fingerprint(logbook, fingerprint_of(message));
    if (log_record_is_relayed(message))
        add_word(use_origin(logbook, message->origin_hub), word_of(message->origin_sequence));
    else
        add_fingerprint(logbook, message->origin_hub);
}

void sighting_restore(struct broker *broker, const struct log_record *record)
{
    struct logbook *logbook = logbook_of(broker, record->party, record->reference != 0);
    struct origin *origin = record->origin_hub ? use_origin(logbook, record->origin_hub) : NULL;
    if (origin)
        raise_floor(origin, record->origin_sequence);
    struct word word = {0};
    for (struct reader reader = {.rest = record->payload}; reader_has_more(&reader);) {
        word.index += origin ? reader_varint(&reader) : 0;
        reader_copy(&reader, &word.bits, sizeof word.bits);
        if (origin)
            add_word(origin, word);
        else
            add_fingerprint(logbook, word.bits);
    }
}

static void remove_logbook(struct logbook *logbook)
{
    while (logbook->by_use)
        remove_origin(logbook->by_use);
    journal_forget(logbook->broker, &logbook->entry, NULL);
    map_clear(&logbook->fingerprints);
    map_remove(&logbook->broker->peering.logbooks, logbook);
}

void sighting_each_entry(struct broker *broker,
                         void (*visit)(struct journal *journal, struct entry *entry))
{
    struct logbook *next = NULL;
    for (struct logbook *logbook = map_first(&broker->peering.logbooks); logbook; logbook = next) {
        next = map_next(logbook);
        if (account_of(broker, logbook->party)->is_gone) {
            remove_logbook(logbook);
            continue;
        }
        if (map_count(&logbook->fingerprints) > 0)
            visit(&broker->journal, &logbook->entry);
        for (struct origin *each = logbook->by_use; each; each = each->next)
            visit(&broker->journal, &each->entry);
    }
}

void sighting_free_all(struct broker *broker)
{
    for (struct logbook *each; (each = map_first(&broker->peering.logbooks));)
        remove_logbook(each);
}
