#include "cli/assembly.h"

#include "access/party.h"
#include "api/computations.h"
#include "api/models.h"
#include "api/offers.h"
#include "api/resources.h"
#include "api/server.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"
#include "compute/engine/engine.h"
#include "compute/model/fitter.h"
#include "compute/notify/notifier.h"
#include "compute/unit/units.h"
#include "erasure/erasure.h"
#include "lake/mirror/knock.h"
#include "network/link/dialer.h"
#include "network/network.h"
#include "network/tally/tally.h"
#include "objects/objects.h"
#include "remote/copier.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MQTT_CONNECTIONS_MAX 100000
/* Kept from clients, so that they cannot leave the log without one. */
#define SPARE_DESCRIPTORS 128
#define SQL_WORKERS_MAX 8

struct assembly {
    struct settings settings;
    char *directory; /* absolute */
    int lock, sockets[DOORS];
    struct certificates *certificates; /* NULL if no door has TLS */
    struct addresses addresses;
    struct database *database;
    struct store *store; /* that --lake names, or NULL */
    /* The same place. A stop cancels its requests at once, while the lake still ships its last. */
    struct store *object_store;
    struct hub hub;
    _Atomic log_position needed_by_broker;
    struct server *server;
    struct copier *syslog, *webhook; /* of the audit trail, or NULL */
    bool has_started;                /* as the audit trail tells it */
};

static void prepare_process(void)
{
    signals_hold_stop();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* SQLite and DuckDB make files too, and readings are not for the machine's other users. */
    umask(umask(0) | S_IWGRP | S_IRWXO);
}

/* Raises the limit on open files as far as it goes. */
static size_t mqtt_connections_max(const struct settings *settings)
{
    size_t spare = SPARE_DESCRIPTORS;
    for (enum door door = 0; door < DOORS; door++)
        if (settings->doors[door] && door_kinds[door].is_http)
            spare += SERVER_CONNECTIONS_MAX;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, MQTT_CONNECTIONS_MAX + spare);
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - MIN(spare, limit.rlim_cur / 2);
}

static int listen_for(const struct settings *settings, enum door door, struct error *err)
{
    int socket = socket_listen(settings->doors[door], err);
    if (socket < 0 && err->code == ERROR_CONFLICT && settings->takes_any_port)
        socket = socket_listen("127.0.0.1:0", err);
    return socket < 0 ? error_prefix(err, "--%s", door_kinds[door].name) : socket;
}

/* A hub whose certificate is out of date still has its other doors, and its readings to keep. */
static int load_certificates(struct assembly *assembly, struct error *err)
{
    const struct certificate_files *files = &assembly->settings.live.tls;
    if (!files->chain)
        return 0;
    if (!(assembly->certificates = certificates_load(files, err)))
        return -1;
    if (certificates_check_dates(assembly->certificates, err) < 0)
        report(REPORT_WARNING, "%s: %s", files->chain, err->message);
    return 0;
}

static int claim(struct assembly *assembly, struct error *err)
{
    const struct settings *settings = &assembly->settings;
    if ((assembly->lock = directory_lock(settings->directory, err)) < 0)
        return -1;
    directory_remove_addresses(settings->directory);
    if (!(assembly->directory = realpath(settings->directory, NULL)))
        return error_system(err, errno, "cannot resolve %s", settings->directory);
    for (enum door door = 0; door < DOORS; door++) {
        if (!settings->doors[door])
            continue;
        if ((assembly->sockets[door] = listen_for(settings, door, err)) < 0)
            return -1;
        socket_local_address(assembly->sockets[door], assembly->addresses.of[door]);
    }
    return 0;
}

static void excuse_refinery(void *hub, bool is_stalled)
{
    log_excuse(((struct hub *)hub)->log, is_stalled);
}

static struct lake_options lake_options_for(struct assembly *assembly, const char *directory)
{
    const struct settings *settings = &assembly->settings;
    return (struct lake_options){
        .fs = fs_system(),
        .database = assembly->database,
        .directory = directory,
        .flush_interval = settings->flush_interval,
        .merge_span = settings->merge_span,
        .store = assembly->store,
        .is_per_stream = settings->lake_is_per_stream,
        .cache_bytes = settings->lake_cache,
        .grace = settings->lake_grace,
        .knock_patience = KNOCK_PATIENCE,
        .reclaims = settings->lake_reclaims,
        .stalled = excuse_refinery,
        .context = &assembly->hub,
    };
}

static int open_objects(struct assembly *assembly, const struct lake_options *lake,
                        struct error *err)
{
    struct hub *hub = &assembly->hub;
    struct tenancy tenancy;
    if (tenancy_read(lake, &tenancy, err) == 0)
        hub->objects =
            objects_open(&(struct objects_options){fs_system(), assembly->directory, hub->catalog,
                                                   assembly->object_store, tenancy.hub},
                         err);
    tenancy_free(&tenancy);
    return hub->objects ? 0 : -1;
}

/* Each refuses a newer format before anything has been changed. */
static int open_storage(struct assembly *assembly, struct error *err)
{
    const struct settings *settings = &assembly->settings;
    struct hub *hub = &assembly->hub;
    if (settings->lake && (!(assembly->store = store_open(settings->lake, err)) ||
                           !(assembly->object_store = store_open(settings->lake, err))))
        return error_prefix(err, "--lake");
    if (!(assembly->database = database_open(PATH_JOIN(assembly->directory, "catalog.db"), err)))
        return -1;
    struct lake_options lake = lake_options_for(assembly, PATH_JOIN(assembly->directory, "lake"));
    int is_rebuilding = tenancy_settle(&lake, err);
    if (is_rebuilding < 0 ||
        !(hub->catalog = lake.catalog = catalog_open(assembly->database, resource_kinds, err)))
        return -1;
    struct audit_options audit = {assembly->directory, settings->audit_age, settings->audit_bytes};
    if (!(hub->audit = audit_open(&audit, err)))
        return -1;
    if (!(hub->lake = lake_open(&lake, err)))
        return -1;
    if (open_objects(assembly, &lake, err) < 0)
        return -1;
    if (is_rebuilding &&
        (objects_rebuild(hub->objects, err) < 0 || tenancy_confirm(&lake, err) < 0))
        return -1;
    struct log_options log = {
        .fs = fs_system(),
        .directory = PATH_JOIN(assembly->directory, "log"),
        .sync_interval = settings->sync_interval,
        .keep_age = settings->log_age,
        .keep_bytes = settings->log_bytes,
        .floor = lake_status(hub->lake).high,
    };
    if (!(hub->log = log_open(&log, err)) || party_ensure_admin(hub->catalog, err) < 0)
        return -1;
    return directory_ensure_token(settings->directory, hub->catalog, err);
}

static void start_auditing(struct assembly *assembly)
{
    const struct settings *settings = &assembly->settings;
    struct hub *hub = &assembly->hub;
    if (settings->audit_syslog)
        assembly->syslog = copier_start(hub->audit, carrier_for_syslog(settings->audit_syslog));
    if (settings->audit_webhook)
        assembly->webhook = copier_start(hub->audit, carrier_for_webhook(settings->audit_webhook));
    json_t *detail = json_pack("{ssss*ss*}", "version", WEIR_VERSION, "syslog",
                               copier_destination(assembly->syslog), "webhook",
                               copier_destination(assembly->webhook));
    audit_record(hub->audit, &(struct audit_entry){.action = AUDIT_HUB_START, .detail = detail});
    json_decref(detail);
    assembly->has_started = true;
}

static void stop_auditing(struct assembly *assembly)
{
    struct hub *hub = &assembly->hub;
    if (assembly->has_started) {
        audit_record_counts(hub->audit);
        audit_record(hub->audit, &(struct audit_entry){.action = "hub.stop"});
        audit_sync(hub->audit, &(struct error){0});
    }
    copier_stop(assembly->syslog);
    copier_stop(assembly->webhook);
    audit_close(hub->audit);
}

static void tend_log(void *context, log_position resume)
{
    struct assembly *assembly = context;
    struct log *log = assembly->hub.log;
    log_position needed = assembly->needed_by_broker;
    log_position needed_by_engine = engine_needed(assembly->hub.engine);
    needed = MIN(needed, needed_by_engine);
    struct error err;
    /* If the lake has just found the disk full, this frees the reserve for it. */
    log_check_room(log);
    if (log_trim(log, MIN(resume, needed), clock_now(), &err) < 0)
        report(REPORT_WARNING, "%s", err.message);
}

static void hear_stored(void *context, const struct stream_readings *streams, size_t count,
                        log_position end)
{
    struct hub *hub = context;
    computations_hear(hub, streams, count, end);
    tallies_hear(hub->tallies, streams, count);
}

static int start_refining(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    hub->queries = query_pool_start(&(struct query_options){
        .lake_directory = PATH_JOIN(assembly->directory, "lake"),
        .lake_has_store = assembly->store != NULL,
        .workers = MIN(thread_processors() + 1, SQL_WORKERS_MAX),
        .timeout = assembly->settings.sql_timeout,
        .memory_bytes = assembly->settings.sql_memory,
    });
    hub->courier = courier_open(hub->catalog);
    struct monitor_options monitor = {hub->catalog, hub->lake, hub->courier};
    hub->units = units_new(hub->catalog);
    hub->notifier = notifier_new(hub->catalog, hub->lake);
    struct engine_options engine = {hub->catalog, hub->log, hub->lake, hub->units};
    if (!(hub->monitor = monitor_open(&monitor, err)) || !(hub->engine = engine_open(&engine, err)))
        return -1;
    struct refinery_options refinery = {
        .log = hub->log,
        .catalog = hub->catalog,
        .lake = hub->lake,
        .workers = (int)assembly->settings.workers,
        .automatic = assembly->settings.automatic,
        .observe = monitor_observe,
        .observer_context = hub->monitor,
        .relays = tallies_relays(hub->tallies),
        .stored = hear_stored,
        .stored_context = hub,
    };
    if (!(hub->refinery = refinery_start(&refinery, err)))
        return -1;
    lake_start(hub->lake, tend_log, assembly);
    /* What a crash left in the log is old news to subscribers, and its backlog is not paced. */
    if (refinery_catch_up(hub->refinery, err) < 0)
        report(REPORT_ERROR, "%s", err->message);
    return 0;
}

static void start_contracts(struct hub *hub)
{
    monitor_start(hub->monitor, hub->refinery);
    hub->ledger = ledger_start(&(struct ledger_options){hub->catalog, hub->monitor, hub->courier});
    hub->registry = registry_start(&(struct registry_options){hub->catalog, hub->lake, hub->courier,
                                                              hub->ledger, hub->monitor});
}

static void start_computing(struct hub *hub)
{
    units_start(hub->units, hub->listener);
    notifier_start(hub->notifier, hub->refinery);
    engine_start(hub->engine, hub->refinery);
    hub->fitter = fitter_start(&(struct fitter_options){hub->catalog, models_query, hub});
}

static void stop_computing(struct hub *hub)
{
    fitter_stop(hub->fitter);
    engine_stop(hub->engine);
    notifier_stop(hub->notifier);
    units_stop(hub->units);
}

static int open_network(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    if (!(hub->tallies = tallies_open(hub->catalog, hub->lake, err)))
        return -1;
    struct network_options network = {hub->catalog, hub->log, hub->tallies, assembly->settings.name,
                                      assembly->settings.automatic};
    return (hub->network = network_open(&network, err)) ? 0 : -1;
}

static void start_linking(struct hub *hub)
{
    network_start(hub->network, hub->listener);
    tallies_start(hub->tallies, hub->listener);
    hub->dialer = dialer_start(
        &(struct dialer_options){hub->catalog, hub->listener, network_identity(hub->network)});
}

static void stop_linking(struct hub *hub)
{
    network_hush(hub->network);
    dialer_stop(hub->dialer);
    tallies_stop(hub->tallies);
}

static struct acceptor_options mqtt_doors(const struct assembly *assembly)
{
    struct acceptor_options options = {.connections_max =
                                           mqtt_connections_max(&assembly->settings)};
    for (enum door door = 0; door < DOORS; door++)
        if (assembly->sockets[door] >= 0 && !door_kinds[door].is_http)
            options.sockets[options.socket_count++] =
                (struct listening_socket){assembly->sockets[door], door_kinds[door].layers};
    return options;
}

static void publish_public_key(const struct assembly *assembly)
{
    struct error err;
    if (assembly->settings.doors[DOOR_HTTPS] &&
        directory_write_public_key(
            assembly->directory, certificates_pem(assembly->certificates, CERTIFICATES_PUBLIC_KEY),
            &err) < 0)
        report(REPORT_WARNING, "commands may need --url: %s", err.message);
}

static int start_serving(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    start_contracts(hub);
    struct listener_options listener = {
        .acceptor = mqtt_doors(assembly),
        .settings = {assembly->settings.live.broker, assembly->certificates},
        .log = hub->log,
        .catalog = hub->catalog,
        .audit = hub->audit,
        .lake = hub->lake,
        .refinery = hub->refinery,
        .log_age = assembly->settings.log_age,
        .needed = &assembly->needed_by_broker,
        .services = offers_services,
        .service_context = hub,
        .units = units_desk(hub->units),
        .peers = network_desk(hub->network),
    };
    if (!(hub->listener = listener_start(&listener, err)))
        return -1;
    courier_start(hub->courier, hub->listener);
    start_computing(hub);
    start_linking(hub);
    objects_start(hub->objects);
    hub->eraser = eraser_start(&(struct eraser_options){
        hub->catalog, hub->audit, hub->log, hub->lake, hub->refinery, hub->listener, hub->monitor,
        hub->courier, hub->engine, hub->fitter});
    struct server_options server = {assembly->sockets[DOOR_HTTP], assembly->sockets[DOOR_HTTPS],
                                    assembly->certificates};
    if (!(assembly->server = server_start(hub, &server, err)))
        return -1;
    publish_public_key(assembly);
    if (directory_write_addresses(assembly->directory, &assembly->addresses, err) < 0)
        report(REPORT_WARNING, "commands may need --url: %s", err->message);
    return 0;
}

/* A certificate that works is not given up for one that clients would refuse. */
static int check_successor(const struct assembly *assembly, const struct certificates *successor,
                           struct error *err)
{
    bool is_current = certificates_check_dates(assembly->certificates, err) == 0;
    return is_current ? certificates_check_dates(successor, err) : 0;
}

static int replace_certificates(struct assembly *assembly, const struct certificate_files *files,
                                struct error *err)
{
    if (!files->chain)
        return error_set(err, ERROR_INVALID, "--%s is open until a restart, and needs --tls-cert",
                         settings_tls_door(&assembly->settings));
    struct certificates *successor = certificates_load(files, err);
    if (!successor)
        return -1;
    if (check_successor(assembly, successor, err) < 0 ||
        server_set_certificates(assembly->server, successor, err) < 0) {
        certificates_release(successor);
        return error_prefix(err, "%s", files->chain);
    }
    certificates_release(assembly->certificates);
    assembly->certificates = successor;
    publish_public_key(assembly);
    return 0;
}

/* They are not used until a restart, which must not then fail. */
static int try_certificates(const struct certificate_files *files, struct error *err)
{
    struct certificates *certificates = certificates_load(files, err);
    certificates_release(certificates);
    return certificates ? 0 : -1;
}

/* Whoever removes a door along with its safeguard does not mean to leave it open without. */
static int check_open_doors(const struct assembly *assembly, const struct settings *settings,
                            struct error *err)
{
    static const enum door doors[] = {DOOR_MQTTS, DOOR_WSS};
    bool stops_asking =
        certificates_ask_clients(assembly->certificates) && !settings->live.tls.client_authorities;
    for (size_t i = 0; stops_asking && i < COUNT_OF(doors); i++)
        if (assembly->settings.doors[doors[i]] && !settings->doors[doors[i]])
            return error_set(err, ERROR_INVALID,
                             "--%s is open until a restart, and would lose --tls-client-ca",
                             door_kinds[doors[i]].name);
    return 0;
}

int assembly_configure(struct assembly *assembly, const struct settings *settings,
                       struct error *err)
{
    const struct certificate_files *tls = &settings->live.tls;
    if (check_open_doors(assembly, settings, err) < 0 ||
        (assembly->certificates && replace_certificates(assembly, tls, err) < 0) ||
        (!assembly->certificates && tls->chain && try_certificates(tls, err) < 0))
        return -1;
    listener_configure(assembly->hub.listener,
                       (struct listener_settings){settings->live.broker, assembly->certificates});
    return 0;
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static void shut_doors(const struct assembly *assembly, bool is_http)
{
    for (enum door door = 0; door < DOORS; door++)
        if (door_kinds[door].is_http == is_http)
            close_if_open(assembly->sockets[door]);
}

static void stop_serving(struct assembly *assembly)
{
    struct hub *hub = &assembly->hub;
    if (assembly->directory)
        directory_remove_addresses(assembly->directory);
    lake_hurry(hub->lake);
    query_pool_cancel(hub->queries);
    eraser_cancel(hub->eraser);
    if (assembly->object_store)
        store_cancel(assembly->object_store);
    server_stop(assembly->server);
    eraser_free(hub->eraser);
    shut_doors(assembly, true);
    stop_linking(hub);
    stop_computing(hub);
    courier_stop(hub->courier);
    listener_stop(hub->listener);
    shut_doors(assembly, false);
}

int assembly_stop(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    stop_serving(assembly);
    registry_stop(hub->registry);
    ledger_stop(hub->ledger);
    monitor_stop(hub->monitor);
    int result = 0;
    if (hub->refinery &&
        (refinery_catch_up(hub->refinery, err) < 0 || lake_flush(hub->lake, err) < 0))
        result = error_prefix(err, "the next start will finish what is left in the log");
    if (hub->refinery && lake_ship(hub->lake, &(struct error){0}) < 0)
        report(REPORT_WARNING, "the next start will send the store what it lacks");
    refinery_stop(hub->refinery);
    query_pool_free(hub->queries);
    lake_close(hub->lake);
    network_close(hub->network);
    tallies_close(hub->tallies);
    engine_close(hub->engine);
    notifier_free(hub->notifier);
    units_free(hub->units);
    monitor_close(hub->monitor);
    courier_close(hub->courier);
    objects_close(hub->objects);
    log_close(hub->log);
    catalog_close(hub->catalog);
    stop_auditing(assembly);
    database_close(assembly->database);
    store_close(assembly->store);
    store_close(assembly->object_store);
    close_if_open(assembly->lock);
    certificates_release(assembly->certificates);
    free(assembly->directory);
    free(assembly);
    return result;
}

struct assembly *assembly_start(const struct settings *settings, struct error *err)
{
    struct assembly *assembly = memory_new(1, sizeof *assembly);
    assembly->settings = *settings;
    assembly->lock = -1;
    for (enum door door = 0; door < DOORS; door++)
        assembly->sockets[door] = -1;
    prepare_process();
    if (load_certificates(assembly, err) == 0 && claim(assembly, err) == 0 &&
        open_storage(assembly, err) == 0) {
        start_auditing(assembly);
        if (open_network(assembly, err) == 0 && start_refining(assembly, err) == 0 &&
            start_serving(assembly, err) == 0)
            return assembly;
    }
    assembly_stop(assembly, &(struct error){0});
    return NULL;
}

const struct addresses *assembly_addresses(const struct assembly *assembly)
{
    return &assembly->addresses;
}
