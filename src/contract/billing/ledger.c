#include "contract/billing/ledger.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "contract/billing/books.h"
#include "contract/billing/settlement.h"

#define RETRY_AFTER (5 * SECOND)
/* Periods end by the wall clock, which may be set while the thread sleeps. */
#define SLEEP_MAX (10 * SECOND)

/* A contract that has a statement still to come, or that a thread is looking at. */
struct entry {
    bool is_claimed;
    int64_t due;
    /* These are for the thread that has claimed it. */
    uint64_t contract; /* whose account this is: a name can be used again */
    struct account account;
};

struct ledger {
    struct ledger_options parts;
    pthread_t thread;
    pthread_mutex_t lock; /* over what follows, and never held while waiting for the disk */
    pthread_cond_t released, woken;
    struct map entries; /* by the contracts' names */
    int64_t wakes_at;
    bool is_stopping;
};

/* One thread's turn with one contract. */
struct claim {
    struct entry *entry;
    struct snapshot *snapshot;
    struct settlement settlement; /* with no contract, if none of that name is agreed */
    bool has_failed;
};

static struct entry *claim_entry(struct ledger *ledger, const char *name)
{
    struct entry *entry = NULL;
    pthread_mutex_lock(&ledger->lock);
    while ((entry = map_find(&ledger->entries, slice_of(name))) && entry->is_claimed)
        pthread_cond_wait(&ledger->released, &ledger->lock);
    if (!entry)
        entry = map_add(&ledger->entries, slice_of(name), sizeof *entry);
    entry->is_claimed = true;
    pthread_mutex_unlock(&ledger->lock);
    return entry;
}

/* The contract is looked up after the wait, so that an account never follows an older one. */
static int claim_open(struct ledger *ledger, const char *name, struct claim *claim,
                      struct error *err)
{
    struct entry *entry = claim_entry(ledger, name);
    int64_t now = clock_now();
    /* A change that is still being written may date from before the statement's end. */
    if (entry->contract && entry->due <= now)
        catalog_await_change(ledger->parts.catalog);
    *claim = (struct claim){.entry = entry, .snapshot = catalog_snapshot(ledger->parts.catalog)};
    const struct document *found = snapshot_find(claim->snapshot, &contract_kind, name);
    if (!found || !((const struct contract *)found->spec)->agreed)
        return 0;
    if (entry->contract != found->id && books_read_account(catalog_database(ledger->parts.catalog),
                                                           found->id, &entry->account, err) < 0) {
        claim->has_failed = true;
        return -1;
    }
    entry->contract = found->id;
    claim->settlement =
        (struct settlement){&ledger->parts, claim->snapshot, found, &entry->account, now};
    return 0;
}

static void claim_settle(struct claim *claim, struct error *err)
{
    if (claim->settlement.contract)
        claim->has_failed = settlement_make(&claim->settlement, err) < 0;
}

static void claim_close(struct ledger *ledger, struct claim *claim)
{
    int64_t due = claim->has_failed            ? clock_now() + RETRY_AFTER
                  : claim->settlement.contract ? settlement_due(&claim->settlement)
                                               : NEVER;
    snapshot_release(claim->snapshot);
    pthread_mutex_lock(&ledger->lock);
    claim->entry->is_claimed = false;
    claim->entry->due = due;
    if (due == NEVER)
        map_remove(&ledger->entries, claim->entry);
    if (due < ledger->wakes_at)
        pthread_cond_signal(&ledger->woken);
    pthread_cond_broadcast(&ledger->released);
    pthread_mutex_unlock(&ledger->lock);
}

int ledger_settle(struct ledger *ledger, const char *contract, struct error *err)
{
    struct claim claim;
    if (claim_open(ledger, contract, &claim, err) == 0)
        claim_settle(&claim, err);
    claim_close(ledger, &claim);
    return claim.has_failed ? error_prefix(err, "the statements of \"%s\"", contract) : 0;
}

json_t *ledger_statements(struct ledger *ledger, const struct document *contract, int64_t first,
                          struct error *err)
{
    struct claim claim;
    json_t *list = NULL;
    if (claim_open(ledger, contract->name, &claim, err) == 0) {
        const struct document *found = claim.settlement.contract;
        /* What is stored can be read even if the disk takes no more. */
        claim_settle(&claim, err);
        list = found && found->id == contract->id ? settlement_list(&claim.settlement, first, err)
                                                  : json_pack("{s[]}", "items");
    }
    claim_close(ledger, &claim);
    return list;
}

static void settle_or_report(struct ledger *ledger, const char *contract)
{
    struct error err;
    if (ledger_settle(ledger, contract, &err) < 0)
        report(REPORT_WARNING, "%s; will try again", err.message);
}

static const struct entry *first_due(const struct ledger *ledger)
{
    const struct entry *first = NULL;
    for (const struct entry *each = map_first(&ledger->entries); each; each = map_next(each))
        if (!each->is_claimed && (!first || each->due < first->due))
            first = each;
    return first;
}

static void *run(void *argument)
{
    struct ledger *ledger = argument;
    pthread_mutex_lock(&ledger->lock);
    while (!ledger->is_stopping) {
        const struct entry *first = first_due(ledger);
        int64_t now = clock_now();
        ledger->wakes_at = MIN(first ? first->due : NEVER, now + SLEEP_MAX);
        if (!first || first->due > now) {
            thread_wait_until(&ledger->woken, &ledger->lock,
                              clock_steady() + ledger->wakes_at - now);
            continue;
        }
        char *name = memory_copy_text(map_key(first).data);
        pthread_mutex_unlock(&ledger->lock);
        settle_or_report(ledger, name);
        free(name);
        pthread_mutex_lock(&ledger->lock);
    }
    pthread_mutex_unlock(&ledger->lock);
    return NULL;
}

struct ledger *ledger_start(const struct ledger_options *options)
{
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->parts = *options;
    pthread_mutex_init(&ledger->lock, NULL);
    pthread_cond_init(&ledger->released, NULL);
    pthread_cond_init(&ledger->woken, NULL);
    struct snapshot *snapshot = catalog_snapshot(options->catalog);
    const struct shelf *contracts = snapshot_shelf(snapshot, &contract_kind);
    for (size_t i = 0; i < contracts->count; i++)
        settle_or_report(ledger, contracts->documents[i]->name);
    snapshot_release(snapshot);
    ledger->thread = thread_start("ledger", run, ledger);
    return ledger;
}

void ledger_stop(struct ledger *ledger)
{
    if (!ledger)
        return;
    pthread_mutex_lock(&ledger->lock);
    ledger->is_stopping = true;
    pthread_cond_signal(&ledger->woken);
    pthread_mutex_unlock(&ledger->lock);
    pthread_join(ledger->thread, NULL);
    map_clear(&ledger->entries);
    free(ledger);
}
