/* The routes for whoever runs the hub. */
#include "api/routes.h"
#include "base/fs.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "compute/engine/engine.h"
#include "network/link/dialer.h"
#include "network/link/link.h"
#include "network/network.h"
#include "network/watch/watch.h"

#include <inttypes.h>

int health_get(struct request *request, struct error *err)
{
    enum log_state state = log_status(request->hub->log).state;
    if (state == LOG_FULL)
        return error_set(err, ERROR_FULL,
                         "the disk is full: messages are refused until it has room");
    if (state == LOG_FAILED)
        return error_set(err, ERROR_IO, "the log has failed: messages are refused until a restart");
    request_reply_json(request, json_pack("{ss}", "status", "ok"));
    return 0;
}

int flush_post(struct request *request, struct error *err)
{
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    engine_settle(request->hub->engine, NULL);
    if (lake_flush(request->hub->lake, err) < 0 || lake_ship(request->hub->lake, err) < 0)
        return -1;
    request_reply_json(request, json_pack("{ss}", "status", "ok"));
    return 0;
}

struct sample {
    const char *name; /* a counter's ends in _total */
    uint64_t value;
    const char *help;
};

static void write_samples(struct buffer *out, const struct sample *samples, size_t count)
{
    for (const struct sample *each = samples; each < samples + count; each++)
        buffer_printf(out, "# HELP weir_%s %s.\n# TYPE weir_%s %s\nweir_%s %" PRIu64 "\n",
                      each->name, each->help, each->name,
                      strstr(each->name, "_total") ? "counter" : "gauge", each->name, each->value);
}

static uint64_t count_links_down(struct hub *hub, const struct shelf *links)
{
    uint64_t count = 0;
    for (size_t i = 0; i < links->count; i++) {
        json_t *status = json_object();
        dialer_describe(hub->dialer, links->documents[i], status);
        count += strcmp(keys_get_text(status, "state"), "connected") != 0;
        json_decref(status);
    }
    return count;
}

static uint64_t count_incomplete(struct hub *hub, const struct shelf *watches)
{
    uint64_t count = 0;
    for (size_t i = 0; i < watches->count; i++) {
        json_t *status = network_watch_status(hub->network, watches->documents[i], 0);
        count += !json_is_true(keys_get(status, "complete"));
        json_decref(status);
    }
    return count;
}

static void write_network_samples(struct buffer *out, struct hub *hub,
                                  const struct snapshot *snapshot)
{
    const struct shelf *links = snapshot_shelf(snapshot, &link_kind);
    const struct shelf *watches = snapshot_shelf(snapshot, &watch_kind);
    const struct sample samples[] = {
        {"links", links->count, "Links of this hub's own"},
        {"links_down", count_links_down(hub, links), "Those that are not connected"},
        {"watches", watches->count, "Watches of this hub's own"},
        {"watches_incomplete", count_incomplete(hub, watches), "Those with no complete report"},
    };
    write_samples(out, samples, COUNT_OF(samples));
}

static void write_store_samples(struct buffer *out, const struct lake_store_status *store)
{
    const struct sample samples[] = {
        {"store_failing", store->is_failing, "1 if the last try to write to the store failed"},
        {"store_waiting_files", store->waiting_files, "Files of the lake not yet in the store"},
        {"store_waiting_bytes", store->waiting_bytes, "Their size"},
        {"store_cached_bytes", store->cached_bytes, "Size of files that are on the disk as well"},
        {"store_fetches_total", store->fetches, "Files fetched from the store"},
    };
    write_samples(out, samples, store->exists ? COUNT_OF(samples) : 0);
}

/* One that cannot be measured is left out, so that the others still come. */
static void write_disk_sample(struct buffer *out, const struct lake *lake)
{
    int64_t room = fs_available(fs_system(), lake_directory(lake), &(struct error){0});
    struct sample sample = {"disk_free_bytes", (uint64_t)room, "Room on the data directory's disk"};
    write_samples(out, &sample, room >= 0);
}

int metrics_get(struct request *request, struct error *err)
{
    (void)err;
    struct hub *hub = request->hub;
    struct broker_status broker = listener_status(hub->listener);
    struct refinery_status refinery = refinery_status(hub->refinery);
    struct log_status log = log_status(hub->log);
    struct lake_status lake = lake_status(hub->lake);
    struct audit_status audit = audit_status(hub->audit);
    const struct sample metrics[] = {
        {"mqtt_clients", broker.clients, "Open MQTT connections"},
        {"mqtt_received_total", broker.received, "Messages appended to the log"},
        {"mqtt_refused_total", broker.refused, "Messages not allowed, or not storable"},
        {"mqtt_delivered_total", broker.delivered, "Messages sent to subscribers"},
        {"mqtt_dropped_total", broker.dropped, "Messages that a subscriber could not take"},
        {"mqtt_sessions", broker.sessions, "Sessions, with a client or without"},
        {"mqtt_subscriptions", broker.subscriptions, "Subscriptions of all sessions"},
        {"mqtt_retained", broker.retained, "Retained messages"},
        {"mqtt_gaps_total", broker.gaps, "Notices that a subscriber has lost messages"},
        {"feed_renderings_total", broker.renderings, "Readings and buckets rendered for feeds"},
        {"log_searched_bytes_total", log.searched_bytes, "Read for subscribers that are behind"},
        {"log_writable", log.state == LOG_RUNNING, "1 unless the disk is full or has failed"},
        {"log_bytes", log_stored_bytes(hub->log), "Size of the log"},
        {"log_syncs_total", log.syncs, "Syncs of the log"},
        {"log_damaged_ranges_total", log.damaged_ranges, "Damaged parts of the log found"},
        {"refine_lag_records", log_distance(refinery.refined, log.end), "Records not yet refined"},
        {"readings_stored_total", refinery.stored, "Readings stored"},
        {"readings_duplicate_total", refinery.duplicates, "Readings that were stored already"},
        {"readings_rejected_total", refinery.rejected, "Readings sent to the rejects"},
        {"lake_tail_bytes", lake.tail_bytes, "Memory held by rows not yet in a file"},
        {"lake_files_written_total", lake.files_written, "Parquet files written"},
        {"sql_running", query_pool_running(hub->queries), "Queries that have a worker"},
        {"audit_entries_total", audit.last, "Entries ever written to the audit trail"},
        {"audit_waiting", audit.waiting, "Entries that are only in memory"},
        {"audit_dropped_total", audit.dropped, "Entries that found the memory full"},
        {"audit_refusals_counted_total", audit.counted, "Refusals with no entry of their own"},
        {"audit_syslog_lag", audit.lags[AUDIT_SYSLOG], "Entries not yet copied to syslog"},
        {"audit_webhook_lag", audit.lags[AUDIT_WEBHOOK], "Entries not yet posted"},
    };
    write_samples(&request->reply, metrics, COUNT_OF(metrics));
    write_disk_sample(&request->reply, hub->lake);
    write_store_samples(&request->reply, &lake.store);
    write_network_samples(&request->reply, hub, request->rules);
    request->media_type = "text/plain; version=0.0.4; charset=utf-8";
    return 0;
}
