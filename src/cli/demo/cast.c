#include "cli/demo/cast.h"

#include "base/fs.h"
#include "base/memory.h"
#include "base/report.h"
#include "catalog/keys.h"
#include "cli/demo/shape.h"
#include "cli/demo/story.h"
#include "cli/publisher.h"

#define RETRY (30 * SECOND)
/* Readings are remembered as sent this far ahead, so that none is sent again after a crash. */
#define LEASE MINUTE
/* No live reading is older than this when it is sent. */
#define DELAY_MAX (400 * MILLISECOND)

static const struct subscriber {
    enum site site;
    const char *party, *name, *filter;
} subscribers[] = {
    {SITE_OFFICE, "carrier", "dispatch_desk", "carrier/trucks/#"},
    {SITE_OFFICE, "carrier", "energy_manager", "carrier/depot/#"},
    {SITE_OFFICE, "carrier", "fuel_report", "carrier/fuel/#"},
    {SITE_OFFICE, "estate", "boiler_house", "estate/meters/#"},
    {SITE_OFFICE, "city", "public_display", "city/#"},
    {SITE_OFFICE, "grocer", "goods_in", "$weir/feed/cold_chain/#"},
    {SITE_OFFICE, "university", "heat_model", "$weir/feed/heat_study/#"},
    {SITE_DEPOT, "carrier", "arrivals_board", "carrier/trucks/#"},
    {SITE_DEPOT, "carrier", "freezer_alarm", "carrier/depot/freezer"},
};

struct client {
    struct publisher publisher;
    bool is_open;
    int64_t next_try; /* by clock_steady */
};

struct cast {
    struct stage *stage;
    int64_t began, next_readings[FLEETS]; /* by clock_steady */
    int64_t sent_until, leased_until;
    struct client *devices[FLEETS];
    struct client subscribers[COUNT_OF(subscribers)];
    struct buffer payload;
};

static void hang_up(struct client *client)
{
    if (client->is_open)
        publisher_close(&client->publisher);
    client->is_open = false;
}

static void give_up(struct client *client)
{
    hang_up(client);
    client->next_try = clock_steady() + RETRY;
}

/* Whether it has connected just now. */
static bool dial(struct cast *cast, struct client *client, enum site site, const char *party,
                 const char *name)
{
    if (client->is_open || clock_steady() < client->next_try)
        return false;
    struct remote *remote = stage_remote(cast->stage, site, party);
    if (!remote)
        return false;
    struct publisher_login login = {stage_addresses(cast->stage, site)->of[DOOR_MQTT], party,
                                    remote_token(remote)};
    client->is_open = true;
    if (publisher_connect(&client->publisher, &login, name, &(struct error){0}) < 0)
        give_up(client);
    return client->is_open;
}

static void send_queued(struct client *client)
{
    if (publisher_send(&client->publisher, &(struct error){0}) < 0)
        give_up(client);
}

static void receive(struct client *client)
{
    if (publisher_receive(&client->publisher, &(struct error){0}) < 0)
        give_up(client);
}

static void drain(struct client *client)
{
    while (client->is_open && publisher_has_input(&client->publisher))
        receive(client);
}

static bool awaits_acknowledgement(const struct client *client)
{
    return client->is_open && client->publisher.acknowledged < client->publisher.published;
}

/* A device that the hub is slowing skips readings, and so holds up no other. */
static void publish(struct cast *cast, const struct fleet *fleet, size_t device,
                    struct client *client)
{
    const char *name = fleet->devices[device].name;
    drain(client);
    dial(cast, client, fleet->site, fleet->party, name);
    if (!client->is_open || awaits_acknowledgement(client))
        return;
    int64_t now = clock_now();
    double delay = (0.55 + 0.45 * shape_drift(now, 40 * SECOND, device)) * (double)DELAY_MAX;
    cast->payload.length = 0;
    fleet->read(device, now - (int64_t)delay, &cast->payload);
    publisher_add(&client->publisher, slice_of(PATH_FORMAT("%s%s", fleet->topic, name)),
                  buffer_slice(&cast->payload));
    send_queued(client);
}

static void run_fleet(struct cast *cast, size_t index)
{
    const struct fleet *fleet = fleets[index];
    struct client *clients = cast->devices[index];
    int64_t now = clock_steady();
    if (now < cast->next_readings[index])
        return;
    cast->next_readings[index] = clock_floor(now, fleet->every) + fleet->every;
    /* Readings for a stream that the user has deleted would make another, kept for ever. */
    bool is_wanted = story_has_stream(cast->stage, fleet);
    for (size_t i = 0; i < fleet->count; i++) {
        if (is_wanted && !(fleet->is_away && fleet->is_away(i, now - cast->began)))
            publish(cast, fleet, i, &clients[i]);
        else
            hang_up(&clients[i]);
    }
}

static void run_subscribers(struct cast *cast)
{
    for (size_t i = 0; i < COUNT_OF(subscribers); i++) {
        const struct subscriber *subscriber = &subscribers[i];
        struct client *client = &cast->subscribers[i];
        drain(client);
        if (!dial(cast, client, subscriber->site, subscriber->party, subscriber->name))
            continue;
        publisher_subscribe(&client->publisher, subscriber->filter);
        send_queued(client);
    }
}

static int remember(struct cast *cast, int64_t until, struct error *err)
{
    cast->leased_until = until;
    json_object_set_new(stage_memory(cast->stage, "readings"), "until", keys_from_time(until));
    return stage_save(cast->stage, err);
}

/* It stops at the first refusal, which is the user's doing. */
static void post_history(struct cast *cast, const struct fleet *fleet, int64_t now)
{
    struct remote *remote = stage_remote(cast->stage, SITE_OFFICE, fleet->party);
    if (!remote || !story_has_stream(cast->stage, fleet))
        return;
    for (size_t i = 0; i < fleet->count; i++) {
        cast->payload.length = 0;
        fleet_write_history(fleet, i, cast->sent_until, now, &cast->payload);
        struct call call = {"POST",
                            {"streams", fleet->stream, "readings"},
                            .parameters = {"device", fleet->devices[i].name},
                            .lines = buffer_slice(&cast->payload)};
        if (call.lines.length &&
            remote_call(remote, &call, &(struct slice){0}, &(struct error){0}) < 0)
            return;
    }
}

int cast_catch_up(struct cast *cast, struct error *err)
{
    int64_t now = clock_now() - DELAY_MAX;
    for (size_t i = 0; i < FLEETS; i++)
        post_history(cast, fleets[i], now);
    buffer_free(&cast->payload);
    cast->sent_until = MAX(cast->sent_until, now);
    return remember(cast, now + LEASE, err);
}

void cast_tick(struct cast *cast)
{
    struct error err;
    int64_t now = clock_now();
    int result = now > cast->sent_until + LEASE      ? cast_catch_up(cast, &err)
                 : now > cast->leased_until - SECOND ? remember(cast, now + LEASE, &err)
                                                     : 0;
    if (result < 0)
        report(REPORT_WARNING, "%s", err.message);
    for (size_t i = 0; i < FLEETS; i++)
        run_fleet(cast, i);
    run_subscribers(cast);
    cast->sent_until = MAX(cast->sent_until, clock_now());
}

void cast_report_all(struct cast *cast)
{
    if (!cast->began)
        cast->began = clock_steady();
    for (size_t i = 0; i < FLEETS; i++) {
        cast->next_readings[i] = 0;
        run_fleet(cast, i);
    }
    cast->sent_until = MAX(cast->sent_until, clock_now());
    for (size_t i = 0; i < FLEETS; i++)
        for (size_t device = 0; device < fleets[i]->count; device++)
            while (awaits_acknowledgement(&cast->devices[i][device]))
                receive(&cast->devices[i][device]);
}

struct cast *cast_new(struct stage *stage)
{
    struct cast *cast = memory_new(1, sizeof *cast);
    cast->stage = stage;
    keys_get_time(stage_memory(stage, "readings"), "until", &cast->sent_until, &(struct error){0});
    for (size_t i = 0; i < FLEETS; i++)
        cast->devices[i] = memory_new(fleets[i]->count, sizeof(struct client));
    return cast;
}

void cast_free(struct cast *cast)
{
    for (size_t i = 0; i < FLEETS; i++) {
        for (size_t device = 0; device < fleets[i]->count; device++)
            hang_up(&cast->devices[i][device]);
        free(cast->devices[i]);
    }
    for (size_t i = 0; i < COUNT_OF(subscribers); i++)
        hang_up(&cast->subscribers[i]);
    /* If this fails, the lease stands. */
    remember(cast, cast->sent_until, &(struct error){0});
    buffer_free(&cast->payload);
    free(cast);
}
