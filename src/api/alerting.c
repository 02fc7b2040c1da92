#include "api/alerting.h"

#include "access/policy/alerts.h"
#include "base/report.h"
#include "base/thread.h"
#include "contract/courier.h"

struct alerting {
    struct hub *hub;
    pthread_t thread;
    json_t *due;
};

struct alerts *alerting_queue(const struct hub *hub)
{
    return hub->listener ? listener_alerts(hub->listener) : NULL;
}

static int add_notices(struct database *database, void *context, struct error *err)
{
    (void)database;
    const struct alerting *alerting = context;
    size_t i = 0;
    json_t *alert = NULL;
    json_array_foreach(alerting->due, i, alert)
        if (courier_add(alerting->hub->courier, (uint64_t)json_integer_value(keys_get(alert, "to")),
                        keys_get(alert, "notice"), err) < 0)
            return -1;
    return 0;
}

static void hand_over(struct alerting *alerting, int64_t now)
{
    struct error err;
    alerting->due = alerts_take(alerting_queue(alerting->hub), now);
    size_t count = json_array_size(alerting->due);
    if (count > 0 && database_transact(catalog_database(alerting->hub->catalog), add_notices,
                                       alerting, &err) < 0)
        report(REPORT_WARNING, "%zu notices of alerts are lost: %s", count, err.message);
    json_decref(alerting->due);
}

static void *run(void *context)
{
    struct alerting *alerting = context;
    while (alerts_wait(alerting_queue(alerting->hub)))
        hand_over(alerting, clock_now());
    hand_over(alerting, NEVER);
    return NULL;
}

struct alerting *alerting_start(struct hub *hub)
{
    struct alerting *alerting = memory_new(1, sizeof *alerting);
    alerting->hub = hub;
    alerting->thread = thread_start("alerts", run, alerting);
    return alerting;
}

void alerting_stop(struct alerting *alerting)
{
    alerts_end(alerting_queue(alerting->hub));
    pthread_join(alerting->thread, NULL);
    free(alerting);
}
