#include "contract/billing/settlement.h"

#include "base/memory.h"
#include "contract/billing/books.h"
#include "contract/billing/statement.h"

#define PAGE_VIOLATIONS 25000 /* which take about 4 MiB */

/* What one transaction stores. */
struct update {
    const struct settlement *settlement;
    struct account account;
    json_t *closed; /* statements */
};

/* A consumer that resumes can read all that came meanwhile, so its own suspension saves nothing. */
static struct standing standing_of(const struct document *document)
{
    const struct contract *contract = document->spec;
    const struct contract_revision *agreed = contract->agreed;
    bool is_paused = contract->state == CONTRACT_SUSPENDED && contract->suspenders == SIDE_CONSUMER;
    enum contract_state state = is_paused ? CONTRACT_ACTIVE : contract->state;
    return (struct standing){contract->starts,  contract->ends,      agreed->number,
                             agreed->agreed_at, agreed->terms.price, state};
}

/* The account's open statement, as it stands or as it closes. */
static json_t *draw_up(const struct settlement *settlement, const struct account *account,
                       struct usage total, bool is_open, struct error *err)
{
    const struct contract *contract = settlement->contract->spec;
    struct standing standing = standing_of(settlement->contract);
    int64_t until = account_due(account, &standing);
    int64_t count = 0;
    json_t *violations = monitor_violations(settlement->parts->monitor, settlement->contract,
                                            account->from, until, &count, err);
    if (!violations)
        return NULL;
    if (!is_open && monitor_is_personal(settlement->parts->monitor, settlement->contract))
        json_array_clear(violations);
    json_t *described = statement_describe(&(struct statement){
        .contract = settlement->contract->name,
        .provider = contract->provider_name,
        .consumer = contract->consumer_name,
        .account = account,
        .until = until,
        .is_open = is_open,
        .total = total,
        .violations = violations,
        .violation_count = count,
    });
    json_decref(violations);
    return described;
}

/* Several are due only after the hub was down, so all usage belongs to the first. */
static int close_due(struct update *update, const struct standing *standing, struct error *err)
{
    const struct settlement *settlement = update->settlement;
    struct usage total;
    if (monitor_usage(settlement->parts->monitor, settlement->contract, &total, err) < 0)
        return -1;
    while (account_due(&update->account, standing) <= settlement->now) {
        json_t *statement = draw_up(settlement, &update->account, total, false, err);
        if (!statement)
            return -1;
        json_array_append_new(update->closed, statement);
        account_turn(&update->account, standing, total);
    }
    return 0;
}

static int tell_sides(const struct settlement *settlement, json_t *statement, struct error *err)
{
    const struct contract *contract = settlement->contract->spec;
    struct courier *courier = settlement->parts->courier;
    json_t *notice = statement_notice(statement);
    int result = courier_add(courier, contract->provider, notice, err);
    if (result == 0 && contract->consumer != contract->provider)
        result = courier_add(courier, contract->consumer, notice, err);
    json_decref(notice);
    return result;
}

static int store(struct database *database, void *context, struct error *err)
{
    const struct update *update = context;
    uint64_t contract = update->settlement->contract->id;
    for (size_t i = 0; i < json_array_size(update->closed); i++) {
        json_t *statement = json_array_get(update->closed, i);
        if (books_add_statement(database, contract, statement, err) < 0 ||
            tell_sides(update->settlement, statement, err) < 0)
            return -1;
    }
    return books_write_account(database, contract, &update->account, err);
}

int settlement_make(const struct settlement *settlement, struct error *err)
{
    struct standing standing = standing_of(settlement->contract);
    struct update update = {settlement, *settlement->account, NULL};
    bool has_changed = account_follow(&update.account, &standing, settlement->now);
    bool is_due = account_due(&update.account, &standing) <= settlement->now;
    if (!has_changed && !is_due)
        return 0;
    struct database *database = catalog_database(settlement->parts->catalog);
    update.closed = json_array();
    bool is_done = (!is_due || close_due(&update, &standing, err) == 0) &&
                   database_transact(database, store, &update, err) == 0;
    json_decref(update.closed);
    if (!is_done)
        return -1;
    *settlement->account = update.account;
    return 0;
}

int64_t settlement_due(const struct settlement *settlement)
{
    struct standing standing = standing_of(settlement->contract);
    return account_due(settlement->account, &standing);
}

static int append_open(const struct settlement *settlement, json_t *items, struct error *err)
{
    struct usage total;
    if (monitor_usage(settlement->parts->monitor, settlement->contract, &total, err) < 0)
        return -1;
    json_t *statement = draw_up(settlement, settlement->account, total, true, err);
    return statement ? json_array_append_new(items, statement) : -1;
}

/* Closed statements of personal streams list what consent allows now. May leave out the last. */
static int relist_violations(const struct settlement *settlement, json_t *items, struct error *err)
{
    size_t done = 0;
    for (size_t listed = 0; done < json_array_size(items) && listed < PAGE_VIOLATIONS; done++) {
        json_t *statement = json_array_get(items, done);
        int64_t from = 0;
        int64_t until = 0;
        if (keys_get_time(statement, "from", &from, err) < 0 ||
            keys_get_time(statement, "until", &until, err) < 0)
            return -1;
        json_t *violations = monitor_past_violations(settlement->parts->monitor,
                                                     settlement->contract, from, until, err);
        if (!violations)
            return -1;
        listed += json_array_size(violations);
        json_object_set_new(statement, "violations", violations);
    }
    while (json_array_size(items) > done)
        json_array_remove(items, json_array_size(items) - 1);
    return 0;
}

json_t *settlement_list(const struct settlement *settlement, int64_t first, struct error *err)
{
    const struct account *account = settlement->account;
    struct standing standing = standing_of(settlement->contract);
    json_t *items = books_read_statements(catalog_database(settlement->parts->catalog),
                                          settlement->contract->id, first, err);
    if (!items || (monitor_is_personal(settlement->parts->monitor, settlement->contract) &&
                   relist_violations(settlement, items, err) < 0)) {
        json_decref(items);
        return NULL;
    }
    json_t *list = json_pack("{so}", "items", items);
    int64_t next = first + (int64_t)json_array_size(items);
    if (next < account->number)
        json_object_set_new(list, "next", json_integer(next));
    /* The open one shows only usage that is stored, which a full disk can hold up. */
    if (next == account->number && account_is_open(account, &standing) &&
        append_open(settlement, items, err) < 0)
        json_object_set_new(list, "delayed", json_string(err->message));
    return list;
}
