/* Each party's share of the broker, and its limits. */
#include "access/party.h"
#include "base/clock.h"
#include "broker/internal.h"

#define NANOSECONDS_PER_MICROSECOND 1000
#define NANOSECONDS_PER_SECOND INT64_C(1000000000)
/* So that one party's clients can neither fill the audit trail's queue nor hold up others in it. */
#define ENTRIES_PER_SECOND 2000
#define ENTRIES_BURST (5 * SECOND)

static void read_limits(const struct broker *broker, struct account *account)
{
    uint64_t id = rights_party_of(account->party);
    const struct document *party = snapshot_find_id(broker->snapshot, &party_kind, id);
    const struct party_spec *spec = party ? party->spec : &(struct party_spec){0};
    account->name = party && account->party != CALLER_ANONYMOUS ? party->name : NULL;
    account->is_gone = !party;
    account->connections_max = spec->connections_max;
    account->messages_per_second = spec->messages_per_second;
}

struct account *account_of(struct broker *broker, uint64_t party)
{
    struct account *account = map_find(&broker->accounts, MAP_KEY(party));
    if (account)
        return account;
    account = map_add(&broker->accounts, MAP_KEY(party), sizeof *account);
    account->party = party;
    read_limits(broker, account);
    return account;
}

void account_read_all_limits(struct broker *broker)
{
    for (struct account *each = map_first(&broker->accounts); each; each = map_next(each))
        read_limits(broker, each);
}

/* A second's worth of messages may come at once. */
bool account_is_over_rate(const struct account *account, int64_t steady)
{
    return account->messages_per_second > 0 &&
           account->paid_until - steady * NANOSECONDS_PER_MICROSECOND >= NANOSECONDS_PER_SECOND;
}

void account_count_message(struct account *account, int64_t steady)
{
    int64_t rate = account->messages_per_second;
    if (rate > 0)
        account->paid_until = MAX(account->paid_until, steady * NANOSECONDS_PER_MICROSECOND) +
                              howmany(NANOSECONDS_PER_SECOND, rate);
}

bool account_has_too_many_entries(const struct account *account, int64_t steady)
{
    return account->entries_paid_until - steady >= ENTRIES_BURST;
}

void account_count_entry(struct account *account, int64_t steady)
{
    account->entries_paid_until =
        MAX(account->entries_paid_until, steady) + SECOND / ENTRIES_PER_SECOND;
}
