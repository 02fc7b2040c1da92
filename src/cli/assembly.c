#include "cli/assembly.h"

#include "access/party.h"
#include "api/resources.h"
#include "api/server.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MQTT_CONNECTIONS_MAX 100000
/* Kept from MQTT clients, so that they cannot leave the log without one. */
#define SPARE_DESCRIPTORS (SERVER_CONNECTIONS_MAX + 128)
#define SQL_WORKERS_MAX 8

struct assembly {
    struct settings settings;
    char *directory; /* absolute */
    int lock, mqtt_socket, http_socket;
    struct addresses addresses;
    struct database *database;
    struct hub hub;
    struct server *server;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

bool assembly_wait_for_signal(int64_t timeout)
{
    sigset_t signals = stop_signals();
    struct timespec time = {timeout / SECOND, timeout % SECOND * 1000};
    return TEMP_FAILURE_RETRY(sigtimedwait(&signals, NULL, timeout == NEVER ? NULL : &time)) > 0;
}

static void prepare_process(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* SQLite and DuckDB make files too, and readings are not for the machine's other users. */
    umask(umask(0) | S_IWGRP | S_IRWXO);
}

/* Raises the limit on open files as far as it goes. */
static size_t mqtt_connections_max(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, MQTT_CONNECTIONS_MAX + SPARE_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2);
}

static int listen_for(const struct settings *settings, const char *flag, const char *address,
                      struct error *err)
{
    int socket = socket_listen(address, err);
    if (socket < 0 && err->code == ERROR_CONFLICT && settings->takes_any_port)
        socket = socket_listen("127.0.0.1:0", err);
    return socket < 0 ? error_prefix(err, "%s", flag) : socket;
}

static int claim(struct assembly *assembly, struct error *err)
{
    const struct settings *settings = &assembly->settings;
    if ((assembly->lock = directory_lock(settings->directory, err)) < 0)
        return -1;
    directory_remove_addresses(settings->directory);
    if (!(assembly->directory = realpath(settings->directory, NULL)))
        return error_system(err, errno, "cannot resolve %s", settings->directory);
    if ((assembly->mqtt_socket = listen_for(settings, "--mqtt", settings->mqtt, err)) < 0 ||
        (assembly->http_socket = listen_for(settings, "--http", settings->http, err)) < 0)
        return -1;
    socket_local_address(assembly->mqtt_socket, assembly->addresses.mqtt);
    socket_local_address(assembly->http_socket, assembly->addresses.http);
    return 0;
}

/* Each refuses a newer format before anything has been changed. */
static int open_storage(struct assembly *assembly, struct error *err)
{
    const struct settings *settings = &assembly->settings;
    struct hub *hub = &assembly->hub;
    if (!(assembly->database = database_open(PATH_JOIN(assembly->directory, "catalog.db"), err)) ||
        !(hub->catalog = catalog_open(assembly->database, resource_kinds, err)))
        return -1;
    struct lake_options lake = {
        .fs = fs_system(),
        .database = assembly->database,
        .directory = PATH_JOIN(assembly->directory, "lake"),
        .flush_interval = settings->flush_interval,
    };
    if (!(hub->lake = lake_open(&lake, err)))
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

static void tend_log(void *log, log_position resume)
{
    struct error err;
    /* If the lake has just found the disk full, this frees the reserve for it. */
    log_check_room(log);
    if (log_trim(log, resume, clock_now(), &err) < 0)
        report(REPORT_WARNING, "%s", err.message);
}

static int start_refining(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    hub->queries = query_pool_start(&(struct query_options){
        .lake_directory = PATH_JOIN(assembly->directory, "lake"),
        .workers = MIN(thread_processors() + 1, SQL_WORKERS_MAX),
        .timeout = assembly->settings.sql_timeout,
        .memory_bytes = assembly->settings.sql_memory,
    });
    struct refinery_options refinery = {hub->log, hub->catalog, hub->lake,
                                        (int)assembly->settings.workers};
    if (!(hub->refinery = refinery_start(&refinery, err)))
        return -1;
    lake_start(hub->lake, tend_log, hub->log);
    /* What a crash left in the log is old news to subscribers, and its backlog is not paced. */
    if (refinery_catch_up(hub->refinery, err) < 0)
        report(REPORT_ERROR, "%s", err->message);
    return 0;
}

static int start_serving(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    struct listener_options listener = {
        .acceptor = {{{.socket = assembly->mqtt_socket}}, 1, mqtt_connections_max()},
        .settings.broker.allows_anonymous = assembly->settings.allows_anonymous,
        .log = hub->log,
        .catalog = hub->catalog,
    };
    if (!(hub->listener = listener_start(&listener, err)))
        return -1;
    refinery_set_tap(hub->refinery, listener_offer_readings, hub->listener);
    if (!(assembly->server = server_start(hub, assembly->http_socket, err)))
        return -1;
    if (directory_write_addresses(assembly->directory, &assembly->addresses, err) < 0)
        report(REPORT_WARNING, "commands may need --url: %s", err->message);
    return 0;
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

static void stop_serving(struct assembly *assembly)
{
    struct hub *hub = &assembly->hub;
    if (assembly->directory)
        directory_remove_addresses(assembly->directory);
    query_pool_cancel(hub->queries);
    server_stop(assembly->server);
    close_if_open(assembly->http_socket);
    if (hub->refinery)
        refinery_set_tap(hub->refinery, NULL, NULL);
    listener_stop(hub->listener);
    close_if_open(assembly->mqtt_socket);
}

int assembly_stop(struct assembly *assembly, struct error *err)
{
    struct hub *hub = &assembly->hub;
    stop_serving(assembly);
    int result = 0;
    if (hub->refinery &&
        (refinery_catch_up(hub->refinery, err) < 0 || lake_flush(hub->lake, err) < 0))
        result = error_prefix(err, "the next start will finish what is left in the log");
    refinery_stop(hub->refinery);
    query_pool_free(hub->queries);
    lake_close(hub->lake);
    log_close(hub->log);
    catalog_close(hub->catalog);
    database_close(assembly->database);
    close_if_open(assembly->lock);
    free(assembly->directory);
    free(assembly);
    return result;
}

struct assembly *assembly_start(const struct settings *settings, struct error *err)
{
    struct assembly *assembly = memory_new(1, sizeof *assembly);
    assembly->settings = *settings;
    assembly->lock = assembly->mqtt_socket = assembly->http_socket = -1;
    prepare_process();
    if (claim(assembly, err) == 0 && open_storage(assembly, err) == 0 &&
        start_refining(assembly, err) == 0 && start_serving(assembly, err) == 0)
        return assembly;
    assembly_stop(assembly, &(struct error){0});
    return NULL;
}

const struct addresses *assembly_addresses(const struct assembly *assembly)
{
    return &assembly->addresses;
}
