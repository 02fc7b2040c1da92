#include "log/sieve.h"

#include "mqtt/topic_tree.h"

struct log_sieve log_sieve_make(const struct log_wish *wish)
{
    struct log_sieve sieve = {*wish, topic_tree_new()};
    for (struct reader filters = {.rest = wish->filters}; reader_has_more(&filters);)
        topic_tree_add(sieve.filters, reader_sized(&filters), NULL);
    return sieve;
}

void log_sieve_free(struct log_sieve *sieve)
{
    topic_tree_free(sieve->filters);
}

static void note_match(void *matches, void *value)
{
    (void)value;
    *(bool *)matches = true;
}

bool log_sieve_passes(const struct log_sieve *sieve, const struct log_record *record)
{
    const struct log_wish *wish = &sieve->wish;
    bool matches = false;
    if (log_record_is_published(record) && record->qos >= wish->qos_min &&
        (!wish->party || record->party == wish->party) &&
        (!wish->since || record->time >= wish->since))
        topic_tree_match(sieve->filters, record->topic, note_match, &matches);
    return matches;
}
