/* $SYS/broker/…: the figures that tools made for other brokers look for. They are not logged. */
#include "access/party.h"
#include "base/clock.h"
#include "broker/internal.h"

#include <inttypes.h>
#include <stdio.h>

#define INTERVAL (10 * SECOND)

struct figure {
    const char *topic;
    uint64_t value;
    const char *format;
};

#define FIGURE(name, value)                   \
    {                                         \
        SYSTEM_PREFIX name, value, "%" PRIu64 \
    }

static void read_figures(const struct broker *broker, struct figure out[STATISTICS_COUNT])
{
    const struct broker_status *status = &broker->status;
    uint64_t uptime = (uint64_t)((broker->steady - broker->statistics.started) / SECOND);
    const struct figure figures[] = {
        {SYSTEM_PREFIX "version", 0, "weir version " WEIR_VERSION},
        {SYSTEM_PREFIX "uptime", uptime, "%" PRIu64 " seconds"},
        FIGURE("clients/connected", status->connected),
        FIGURE("clients/disconnected", status->sessions - status->connected),
        FIGURE("clients/total", status->sessions),
        FIGURE("clients/maximum", status->connected_max),
        FIGURE("messages/received", status->packets_received),
        FIGURE("messages/sent", status->packets_sent),
        FIGURE("messages/stored", log_distance(broker->log.oldest, broker->log.end)),
        FIGURE("bytes/received", status->bytes_received),
        FIGURE("bytes/sent", status->bytes_sent),
        FIGURE("publish/messages/received", status->received),
        FIGURE("publish/messages/sent", status->delivered),
        FIGURE("publish/messages/dropped", status->dropped),
        FIGURE("subscriptions/count", status->subscriptions),
        FIGURE("retained messages/count", status->retained),
    };
    _Static_assert(COUNT_OF(figures) == STATISTICS_COUNT, "one value is remembered for each");
    memcpy(out, figures, sizeof figures);
}

static void visit_figure(const struct broker *broker, const struct figure *figure,
                         broker_visit *visit, void *context)
{
    char text[64];
    snprintf(text, sizeof text, figure->format, figure->value);
    visit(context, &(struct log_record){.type = LOG_NOTICE,
                                        .retain = true,
                                        .party = PARTY_ADMIN_ID,
                                        .time = broker->wall,
                                        .topic = slice_of(figure->topic),
                                        .payload = slice_of(text)});
}

void statistics_each(struct broker *broker, broker_visit *visit, void *context)
{
    struct figure figures[STATISTICS_COUNT];
    read_figures(broker, figures);
    for (size_t i = 0; i < STATISTICS_COUNT; i++) {
        visit_figure(broker, &figures[i], visit, context);
        /* If it goes back to what was last announced, this subscriber must hear of that. */
        if (figures[i].value != broker->statistics.values[i])
            broker->statistics.values[i] = UINT64_MAX;
    }
}

static void announce(void *broker, const struct log_record *message)
{
    deliver(route_of_message(broker, message), message);
}

void statistics_announce_if_due(struct broker *broker)
{
    struct statistics *statistics = &broker->statistics;
    if (broker->steady - statistics->announced < INTERVAL)
        return;
    statistics->announced = broker->steady;
    struct figure figures[STATISTICS_COUNT];
    read_figures(broker, figures);
    for (size_t i = 0; i < STATISTICS_COUNT; i++) {
        if (figures[i].value != statistics->values[i])
            visit_figure(broker, &figures[i], announce, broker);
        statistics->values[i] = figures[i].value;
    }
}
