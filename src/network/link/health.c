#include "network/link/health.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/text.h"
#include "catalog/keys.h"

/* A link that is let in and thrown out again at every try has not mended. */
#define SETTLING_TIME SECOND

void health_init(struct health *health, const struct document *link)
{
    *health = (struct health){link, .since = clock_now()};
    pthread_mutex_init(&health->lock, NULL);
}

void health_free(struct health *health)
{
    pthread_mutex_destroy(&health->lock);
}

static void set_state(struct health *health, enum link_state state)
{
    if (health->state != state)
        health->since = clock_now();
    health->state = state;
}

static void set_problem(struct health *health, const struct error *err)
{
    health->problem = *err;
    health->problem_time = clock_now();
}

static void report_connection(const struct health *health)
{
    report(REPORT_INFO, "the link \"%s\" is connected to %s (%s)", health->link->name,
           link_spec(health->link)->address, health->protocol);
}

void health_connect(struct health *health, const struct far_terms *terms)
{
    const char *version = terms->dialect == DIALECT_5 ? "MQTT 5" : "MQTT 3.1.1";
    pthread_mutex_lock(&health->lock);
    set_state(health, LINK_CONNECTED);
    health->protocol = terms->is_weir ? "Weir" : version;
    pthread_mutex_unlock(&health->lock);
    health->connected_at = clock_steady();
    if (!health->reported)
        report_connection(health);
}

bool health_settle(struct health *health)
{
    if (health->state != LINK_CONNECTED || clock_steady() - health->connected_at < SETTLING_TIME)
        return false;
    if (health->reported)
        report_connection(health);
    health->reported = 0;
    return true;
}

void health_fail(struct health *health, const struct error *err)
{
    if (health->reported != err->code)
        report(REPORT_WARNING, "the link \"%s\" is down, and keeps trying: %s", health->link->name,
               err->message);
    health->reported = err->code;
    pthread_mutex_lock(&health->lock);
    set_state(health, LINK_DOWN);
    set_problem(health, err);
    pthread_mutex_unlock(&health->lock);
}

void health_warn(struct health *health, const struct error *err)
{
    if (strcmp(health->warned.message, err->message) != 0)
        report(REPORT_WARNING, "the link \"%s\": %s", health->link->name, err->message);
    health->warned = *err;
    health_refuse(health, 0, err);
}

void health_refuse(struct health *health, uint64_t count, const struct error *last)
{
    pthread_mutex_lock(&health->lock);
    health->refused += count;
    set_problem(health, last);
    pthread_mutex_unlock(&health->lock);
}

/* A TLS library may quote a certificate, whose names need not be UTF-8. */
static json_t *text_of(const char *words)
{
    struct buffer quoted = {0};
    text_append_json_string(&quoted, slice_of(words));
    json_t *text = json_loadb(quoted.data, quoted.length, JSON_DECODE_ANY, NULL);
    buffer_free(&quoted);
    return text;
}

void health_describe(struct health *health, json_t *status)
{
    static const char *const states[] = {"connecting", "connected", "down"};
    int64_t other_time = 0;
    keys_get_time(status, "last_error_at", &other_time, &(struct error){0});
    json_int_t refused = json_integer_value(keys_get(status, "refused"));
    pthread_mutex_lock(&health->lock);
    json_object_update_new(status,
                           json_pack("{sssoss*sI}", "state", states[health->state], "since",
                                     keys_from_time(health->since), "protocol", health->protocol,
                                     "refused", refused + (json_int_t)health->refused));
    if (health->problem_time > other_time) {
        json_object_set_new(status, "last_error", text_of(health->problem.message));
        json_object_set_new(status, "last_error_at", keys_from_time(health->problem_time));
    }
    pthread_mutex_unlock(&health->lock);
}
