#include "contract/billing/statement.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/billing/money.h"

static json_t *describe_price(const struct price *price)
{
    char amount[MONEY_SIZE];
    money_format_price(price, amount);
    return price->currency[0] ? json_pack("{ss ss ss}", "amount", amount, "currency",
                                          price->currency, "per", price_basis_names[price->per])
                              : json_null();
}

static json_t *describe_usage(const struct account *account, struct usage total)
{
    struct usage used = account_usage(account, total);
    json_t *usage = json_pack("{sI}", "messages", (json_int_t)used.messages);
    if (account->price.per == PRICE_PER_MEGABYTE)
        json_object_set_new(usage, "bytes", json_integer((json_int_t)used.bytes));
    return usage;
}

static json_t *first_violations(const json_t *violations)
{
    json_t *first = json_array();
    for (size_t i = 0; i < MIN(json_array_size(violations), STATEMENT_VIOLATIONS_MAX); i++)
        json_array_append(first, json_array_get(violations, i));
    return first;
}

json_t *statement_describe(const struct statement *statement)
{
    const struct account *account = statement->account;
    const struct price *price = &account->price;
    char cost[MONEY_SIZE];
    money_format_cost(price, account_quantity(account, statement->total), cost);
    json_t *out = json_pack("{ss sI ss ss}", "contract", statement->contract, "number",
                            (json_int_t)account->number, "provider", statement->provider,
                            "consumer", statement->consumer);
    json_object_set_new(out, "from", keys_from_time(account->from));
    json_object_set_new(out, "until",
                        statement->until == NEVER ? json_null() : keys_from_time(statement->until));
    json_object_set_new(out, "open", json_boolean(statement->is_open));
    json_object_set_new(out, "suspended", json_boolean(!account->was_in_force));
    json_object_set_new(out, "revision", json_integer(account->revision));
    json_object_set_new(out, "price", describe_price(price));
    json_object_set_new(out, "usage", describe_usage(account, statement->total));
    json_object_set_new(out, "amount_due", json_string(cost));
    json_object_set_new(out, "currency",
                        price->currency[0] ? json_string(price->currency) : json_null());
    json_object_set_new(out, "violation_count", json_integer(statement->violation_count));
    json_object_set_new(out, "violations", first_violations(statement->violations));
    return out;
}

json_t *statement_notice(json_t *described)
{
    json_t *notice = json_pack("{ss}", "type", "statement");
    json_object_update(notice, described);
    json_object_del(notice, "open");
    json_object_del(notice, "violations");
    return notice;
}
