#include "access/policy/alerts.h"

#include "base/memory.h"
#include "base/thread.h"

#define READY_MAX 4096

/* One policy's alerts in one period. */
struct spell {
    uint64_t policy;
    int64_t end;
    json_int_t sent, held;
    json_t *first_held;
};

struct alerts {
    pthread_mutex_t lock; /* over all the rest */
    pthread_cond_t changed;
    json_t *ready;
    struct spell *spells;
    size_t count, capacity;
    bool has_ended;
};

struct alerts *alerts_new(void)
{
    struct alerts *alerts = memory_new(1, sizeof *alerts);
    pthread_mutex_init(&alerts->lock, NULL);
    pthread_cond_init(&alerts->changed, NULL);
    alerts->ready = json_array();
    return alerts;
}

void alerts_free(struct alerts *alerts)
{
    if (!alerts)
        return;
    json_decref(alerts_take(alerts, NEVER));
    json_decref(alerts->ready);
    free(alerts->spells);
    free(alerts);
}

static json_t *describe(const struct document *policy, const struct access *access, int64_t now)
{
    char *resource = access_resource(access);
    json_t *letter =
        json_pack("{sIs{ssssss?ss?sssssosi}}", "to", (json_int_t)policy->owner, "notice", "type",
                  "alert", "policy", policy->name, "party", access->who, "address", access->address,
                  "action", action_kinds[access->action].name, "resource", resource, "at",
                  keys_from_time(now), "count", 1);
    free(resource);
    return letter;
}

static struct spell *spell_of(struct alerts *alerts, uint64_t policy, int64_t now)
{
    for (size_t i = 0; i < alerts->count; i++)
        if (alerts->spells[i].policy == policy)
            return &alerts->spells[i];
    struct spell spell = {.policy = policy, .end = now + ALERTS_PERIOD};
    ARRAY_PUSH(alerts->spells, alerts->count, alerts->capacity, spell);
    pthread_cond_signal(&alerts->changed);
    return &alerts->spells[alerts->count - 1];
}

static bool add(struct alerts *alerts, const struct document *policy, const struct access *access,
                int64_t now)
{
    pthread_mutex_lock(&alerts->lock);
    struct spell *spell = spell_of(alerts, policy->id, now);
    bool is_sent = spell->sent < ALERTS_BURST && json_array_size(alerts->ready) < READY_MAX;
    if (is_sent) {
        spell->sent++;
        json_array_append_new(alerts->ready, describe(policy, access, now));
        pthread_cond_signal(&alerts->changed);
    } else if (spell->held++ == 0) {
        spell->first_held = describe(policy, access, now);
    }
    pthread_mutex_unlock(&alerts->lock);
    return is_sent;
}

static void note(json_t *detail, const char *policy)
{
    if (!json_object_get(detail, "alerts"))
        json_object_set_new(detail, "alerts", json_array());
    json_array_append_new(json_object_get(detail, "alerts"), json_string(policy));
}

bool alerts_raise(struct alerts *alerts, const struct snapshot *snapshot,
                  const struct access *access, int64_t now, json_t *detail)
{
    bool is_news = !alerts;
    const struct shelf *policies = snapshot_shelf(snapshot, &policy_kind);
    for (size_t i = 0; i < policies->count; i++) {
        const struct document *document = policies->documents[i];
        const struct policy *policy = document->spec;
        /* One entry can stand for several streams of a contract. */
        if (policy->effect != POLICY_ALERT ||
            !policy_holds(document, access, now, &(int64_t){NEVER}) ||
            keys_list_has(json_object_get(detail, "alerts"), document->name))
            continue;
        if (detail)
            note(detail, document->name);
        if (alerts && add(alerts, document, access, now))
            is_news = true;
    }
    return is_news;
}

json_t *alerts_take(struct alerts *alerts, int64_t now)
{
    pthread_mutex_lock(&alerts->lock);
    json_t *due = alerts->ready;
    alerts->ready = json_array();
    size_t kept = 0;
    for (size_t i = 0; i < alerts->count; i++) {
        struct spell spell = alerts->spells[i];
        if (spell.end > now) {
            alerts->spells[kept++] = spell;
        } else if (spell.first_held) {
            json_object_set_new(json_object_get(spell.first_held, "notice"), "count",
                                json_integer(spell.held));
            json_array_append_new(due, spell.first_held);
        }
    }
    alerts->count = kept;
    pthread_mutex_unlock(&alerts->lock);
    return due;
}

bool alerts_wait(struct alerts *alerts)
{
    pthread_mutex_lock(&alerts->lock);
    /* Spells are in the order in which they began. */
    int64_t deadline = alerts->count ? clock_steady() + alerts->spells[0].end - clock_now() : NEVER;
    if (!alerts->has_ended && json_array_size(alerts->ready) == 0)
        thread_wait_until(&alerts->changed, &alerts->lock, deadline);
    bool goes_on = !alerts->has_ended;
    pthread_mutex_unlock(&alerts->lock);
    return goes_on;
}

void alerts_end(struct alerts *alerts)
{
    pthread_mutex_lock(&alerts->lock);
    alerts->has_ended = true;
    pthread_cond_broadcast(&alerts->changed);
    pthread_mutex_unlock(&alerts->lock);
}
