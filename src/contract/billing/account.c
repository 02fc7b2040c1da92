#include "contract/billing/account.h"

#include "base/memory.h"
#include "base/timestamp.h"

/* A contract with no price has this basis too, but is billed by the month. */
static bool is_for_whole_period(const struct price *price)
{
    return price->per == PRICE_PER_PERIOD && price->currency[0];
}

static bool is_recurring(const struct price *price)
{
    return price->per == PRICE_PER_DAY || price->per == PRICE_PER_MONTH;
}

static int month_number(struct date date)
{
    return date.year * 12 + date.month - 1;
}

/* The anchor's day and time in that month, or the month's last day if it is too short. */
static int64_t anniversary(int64_t anchor, int month)
{
    struct date date = {month / 12, month % 12 + 1, 0};
    date.day = MIN(date_of_time(anchor).day, date_month_length(date.year, date.month));
    return date_to_days(date) * DAY + anchor - clock_floor(anchor, DAY);
}

/* The first end of a period after `time`. */
static int64_t period_end(const struct account *account, int64_t time)
{
    if (is_for_whole_period(&account->price))
        return NEVER;
    if (account->price.per == PRICE_PER_DAY)
        return account->anchor + clock_floor(time - account->anchor, DAY) + DAY;
    int month = month_number(date_of_time(time));
    int64_t end = anniversary(account->anchor, month);
    return end > time ? end : anniversary(account->anchor, month + 1);
}

/* A daily or monthly price gets whole periods, even if that moves their start. */
static void take_price(struct account *account, const struct standing *standing)
{
    account->price = standing->price;
    account->revision = standing->revision;
    if (is_recurring(&account->price) && period_end(account, account->from - 1) != account->from)
        account->anchor = account->from;
}

static bool follow_suspension(struct account *account, const struct standing *standing)
{
    bool is_suspended = standing->state == CONTRACT_SUSPENDED;
    if (standing->state == CONTRACT_ENDED || is_suspended == account->is_suspended)
        return false;
    account->is_suspended = is_suspended;
    account->was_in_force |= !is_suspended;
    return true;
}

/* Any other new price has to wait for the next statement. */
static bool follow_price(struct account *account, const struct standing *standing)
{
    bool covers_statement =
        standing->agreed_at <= account->from ||
        (is_for_whole_period(&account->price) && is_for_whole_period(&standing->price));
    if (!covers_statement || price_equal(&account->price, &standing->price))
        return false;
    take_price(account, standing);
    return true;
}

bool account_follow(struct account *account, const struct standing *standing, int64_t now)
{
    if (account->number > 0) {
        bool has_changed = follow_suspension(account, standing);
        return follow_price(account, standing) || has_changed;
    }
    if (now < account_due(account, standing))
        return false;
    *account = (struct account){
        .number = 1,
        .from = standing->starts,
        .anchor = standing->starts,
        .is_suspended = standing->state == CONTRACT_SUSPENDED,
        .was_in_force = standing->state != CONTRACT_SUSPENDED,
    };
    take_price(account, standing);
    return true;
}

bool account_is_open(const struct account *account, const struct standing *standing)
{
    return account->number > 0 && account->from < standing->ends;
}

int64_t account_due(const struct account *account, const struct standing *standing)
{
    if (account->number == 0)
        return standing->starts < standing->ends ? standing->starts : NEVER;
    if (!account_is_open(account, standing))
        return NEVER;
    const struct price *price = &account->price;
    int64_t due = MIN(period_end(account, account->from), standing->ends);
    bool is_paid_for = is_recurring(price) && price->amount > 0 && account->was_in_force;
    return is_paid_for || price_equal(price, &standing->price) ? due
                                                               : MIN(due, standing->agreed_at);
}

struct usage account_usage(const struct account *account, struct usage total)
{
    return (struct usage){total.messages - MIN(account->billed.messages, total.messages),
                          total.bytes - MIN(account->billed.bytes, total.bytes)};
}

uint64_t account_quantity(const struct account *account, struct usage total)
{
    if (account->price.per == PRICE_PER_MESSAGE)
        return account_usage(account, total).messages;
    if (account->price.per == PRICE_PER_MEGABYTE)
        return account_usage(account, total).bytes;
    return account->was_in_force;
}

void account_turn(struct account *account, const struct standing *standing, struct usage total)
{
    struct usage used = account_usage(account, total);
    account->from = account_due(account, standing);
    account->number++;
    account->billed.messages += used.messages;
    account->billed.bytes += used.bytes;
    account->was_in_force = !account->is_suspended;
    take_price(account, standing);
}
