#include "access/audit/refusals.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/timestamp.h"

#include <stdio.h>
#include <xxhash.h>

#define HOSTS 256
#define SAMPLES_MAX 4
#define SAMPLE_TEXT_MAX 96
#define FIRST_WAIT (10 * SECOND)
#define LONGEST_WAIT (10 * MINUTE)

/* In bytes, and bytes a microsecond. */
struct terms {
    double burst, rate;
};

static const struct terms sender_terms = {128 * KIB, 256.0 * KIB / DAY};

/* A zeroed one is whole. Listing stops when the burst is spent, and counts may spend it again. */
struct allowance {
    double spent;
    int64_t since;
};

struct pool {
    struct terms terms;
    struct allowance allowance;
};

/* Refusals that were alike. */
struct sample {
    char host[SAMPLE_TEXT_MAX], action[SAMPLE_TEXT_MAX], resource[SAMPLE_TEXT_MAX];
    uint64_t count;
};

/* A party, a subject or all strangers, as they concern one owner. */
struct source_key {
    uint64_t party, owner;
    char who[SAMPLE_TEXT_MAX];
};

struct source {
    struct source_key key;
    struct allowance allowance;
    uint64_t count;
    int64_t first, last; /* the times of those counted */
    bool mixes_actions;
    struct sample samples[SAMPLES_MAX];
    size_t sample_count;
    int64_t wait, due;
};

struct refusals {
    struct map sources;
    struct allowance hosts[HOSTS]; /* strangers', by the hash of their address */
    struct pool parties, others;
};

struct refusals *refusals_new(int64_t keep_age, int64_t keep_bytes)
{
    struct refusals *refusals = memory_new(1, sizeof *refusals);
    double rate = (double)keep_bytes / 8 / (double)keep_age;
    double burst = (double)keep_bytes / 64;
    refusals->parties.terms = (struct terms){MIN(burst, 4.0 * MIB), rate};
    refusals->others.terms = (struct terms){MIN(burst, 256.0 * KIB), MIN(rate, 4.0 * MIB / DAY)};
    return refusals;
}

void refusals_free(struct refusals *refusals)
{
    map_clear(&refusals->sources);
    free(refusals);
}

bool refusals_concern(const struct audit_entry *entry)
{
    bool is_stranger = !entry->party && !entry->who && entry->address;
    return entry->outcome == AUDIT_REFUSED || (entry->outcome == AUDIT_FAILED && is_stranger);
}

/* How many bursts are spent. */
static double usage(struct allowance *allowance, const struct terms *terms, int64_t now)
{
    allowance->spent = MAX(0, allowance->spent - (double)(now - allowance->since) * terms->rate);
    allowance->since = now;
    return allowance->spent / terms->burst;
}

static struct pool *pool_of(struct refusals *refusals, const struct source *source)
{
    return source->key.party ? &refusals->parties : &refusals->others;
}

static void spend(struct allowance *sender, struct pool *pool, const struct audit_row *row)
{
    double weight = (double)audit_row_weight(row);
    sender->spent = MIN(sender->spent + weight, 3 * sender_terms.burst);
    pool->allowance.spent += weight;
}

static void keep_text(char kept[SAMPLE_TEXT_MAX], struct slice text)
{
    snprintf(kept, SAMPLE_TEXT_MAX, "%.*s", SLICE_ARGS(text));
}

static struct slice or_empty(const char *text)
{
    return slice_of(text ? text : "");
}

/* Without the port, which is new for each connection. */
static struct slice host_of(const char *address)
{
    struct slice whole = or_empty(address);
    const char *colon = strrchr(whole.data, ':');
    bool has_port = colon && (colon == strchr(whole.data, ':') || colon[-1] == ']');
    return has_port ? slice_between(whole.data, colon) : whole;
}

/* Half of the room is for parties alone. Those who find none share the source of no one. */
static struct source *source_of(struct refusals *refusals, const struct audit_entry *entry)
{
    struct source_key key = {entry->party, entry->owner, ""};
    keep_text(key.who, or_empty(entry->who));
    struct source *source = map_find(&refusals->sources, MAP_KEY(key));
    if (!source && map_count(&refusals->sources) >= REFUSALS_SOURCES_MAX / (key.party ? 1 : 2)) {
        key = (struct source_key){0};
        source = map_find(&refusals->sources, MAP_KEY(key));
    }
    if (!source) {
        source = map_add(&refusals->sources, MAP_KEY(key), sizeof *source);
        source->key = key;
    }
    return source;
}

static void take_sample(struct source *source, const struct audit_entry *entry)
{
    struct sample sample = {0};
    keep_text(sample.host, host_of(entry->address));
    keep_text(sample.action, or_empty(entry->action));
    keep_text(sample.resource, or_empty(entry->resource));
    size_t i = 0;
    while (i < source->sample_count &&
           memcmp(&source->samples[i], &sample, offsetof(struct sample, count)) != 0)
        i++;
    if (i == source->sample_count && i < SAMPLES_MAX)
        source->samples[source->sample_count++] = sample;
    if (i < SAMPLES_MAX)
        source->samples[i].count++;
    source->mixes_actions |= strcmp(sample.action, source->samples[0].action) != 0;
}

static void count(struct source *source, const struct audit_entry *entry, int64_t now)
{
    if (source->count++ == 0) {
        source->first = entry->time;
        source->wait = source->wait ? MIN(2 * source->wait, LONGEST_WAIT) : FIRST_WAIT;
        source->due = now + source->wait;
    }
    source->last = entry->time;
    take_sample(source, entry);
}

bool refusals_list(struct refusals *refusals, const struct audit_entry *entry, bool has_room,
                   int64_t now, struct audit_row *row)
{
    struct source *source = source_of(refusals, entry);
    struct pool *pool = pool_of(refusals, source);
    struct slice host = host_of(entry->address);
    struct allowance *sender = entry->party || entry->who
                                   ? &source->allowance
                                   : &refusals->hosts[XXH3_64bits(host.data, host.length) % HOSTS];
    if (!has_room || usage(sender, &sender_terms, now) >= 1 ||
        usage(&pool->allowance, &pool->terms, now) >= 1) {
        count(source, entry, now);
        return false;
    }
    *row = audit_row_make(entry);
    spend(sender, pool, row);
    return true;
}

static json_t *name_json(const char *name)
{
    struct buffer clean = {0};
    audit_append_name(&clean, name, SAMPLE_TEXT_MAX - 2);
    json_t *json = *name ? json_string(buffer_text(&clean)) : NULL;
    buffer_free(&clean);
    return json;
}

static json_t *describe(const struct source *source)
{
    json_t *among = json_array();
    for (size_t i = 0; i < source->sample_count; i++) {
        const struct sample *sample = &source->samples[i];
        json_array_append_new(among, json_pack("{so*so*so*sI}", "from", name_json(sample->host),
                                               "action", name_json(sample->action), "resource",
                                               name_json(sample->resource), "count",
                                               (json_int_t)sample->count));
    }
    char since[TIMESTAMP_SIZE];
    timestamp_format(source->first, since);
    return json_pack("{sIssso}", "count", (json_int_t)source->count, "since", since, "among",
                     among);
}

static struct audit_row sum_up(struct source *source)
{
    const struct sample *first = &source->samples[0];
    bool is_uniform = first->count == source->count;
    struct audit_entry entry = {
        .time = source->last,
        .party = source->key.party,
        .who = source->key.who,
        .address = is_uniform ? first->host : NULL,
        .action = source->mixes_actions ? "various" : first->action,
        .resource = is_uniform ? first->resource : NULL,
        .owner = source->key.owner,
        .outcome = AUDIT_REFUSED,
        .detail = describe(source),
    };
    struct audit_row row = audit_row_make(&entry);
    json_decref(entry.detail);
    source->count = source->sample_count = 0;
    source->mixes_actions = false;
    return row;
}

void refusals_collect(struct refusals *refusals, enum refusals_urge urge, int64_t now,
                      struct audit_rows *rows)
{
    for (struct source *source = map_first(&refusals->sources), *next; source; source = next) {
        next = map_next(source);
        struct pool *pool = pool_of(refusals, source);
        double used = usage(&source->allowance, &sender_terms, now);
        bool is_time = now >= source->due || (urge == REFUSALS_EARLY && used < 2);
        bool is_affordable = usage(&pool->allowance, &pool->terms, now) < 2;
        if (source->count > 0 && (urge == REFUSALS_ALL || (is_time && is_affordable))) {
            ARRAY_PUSH(rows->rows, rows->count, rows->capacity, sum_up(source));
            spend(&source->allowance, pool, &rows->rows[rows->count - 1]);
        } else if (source->count == 0 && used == 0) {
            map_remove(&refusals->sources, source);
        }
    }
}
