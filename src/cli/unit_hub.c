/* Finds a hub's MQTT from what other commands find its HTTP by. */
#include "base/memory.h"
#include "base/url.h"
#include "catalog/keys.h"
#include "cli/settings.h"
#include "cli/unit.h"

#include <stdio.h>

static int place_at(struct endpoint *endpoint, const char *address, bool has_tls, struct error *err)
{
    endpoint->has_tls = has_tls;
    snprintf(endpoint->address, sizeof endpoint->address, "%s", address);
    return socket_check_address(endpoint->address, err);
}

/* Returns it, or -1. */
static int ask_for_port(struct remote *remote, const char *door, struct error *err)
{
    json_t *ports = remote_call_json(remote, &(struct call){"GET", .path = {"ports"}}, err);
    if (!ports)
        return error_prefix(err, "without --%s, the hub must be asked for its port", door);
    int port = (int)json_integer_value(keys_get(ports, door));
    json_decref(ports);
    return port > 0
               ? port
               : error_set(err, ERROR_NOT_FOUND,
                           "the hub has no --%s to go with this URL: give --mqtt or --mqtts", door);
}

/* A token that was given for HTTPS is not sent in the clear. */
static int find_by_url(struct remote *remote, const char *given, struct endpoint *endpoint,
                       struct error *err)
{
    char *url = memory_printf("%s%s", strstr(given, "://") ? "" : "http://", given);
    char *origin = url_check(url, err) == 0 ? url_origin(url) : NULL;
    free(url);
    if (!origin)
        return error_prefix(err, "--url");
    endpoint->has_tls = slice_starts_with(slice_of(origin), SLICE("https:"));
    struct slice host = slice_between(strstr(origin, "://") + strlen("://"), strrchr(origin, ':'));
    int port = ask_for_port(remote, endpoint->has_tls ? "mqtts" : "mqtt", err);
    snprintf(endpoint->address, sizeof endpoint->address, "%.*s:%d", SLICE_ARGS(host), port);
    free(origin);
    return port < 0 ? -1 : 0;
}

/* A directory's token goes only to its own hub, and none to the usual place while the hub that it
 * was for restarts elsewhere. */
static bool may_try_usual_place(const struct arguments *arguments, const struct endpoint *last)
{
    return arguments_or_environment(arguments, "token", "WEIR_TOKEN") &&
           strcmp(arguments_or_environment(arguments, "data", "WEIR_DATA"), DIRECTORY_DEFAULT) ==
               0 &&
           (!*last->address || strcmp(last->address, SETTINGS_DEFAULT_MQTT) == 0);
}

int endpoint_find(struct remote *remote, const struct arguments *arguments,
                  struct endpoint *endpoint, struct error *err)
{
    const char *directory = arguments_or_environment(arguments, "data", "WEIR_DATA");
    const char *url = arguments_or_environment(arguments, "url", "WEIR_URL");
    struct addresses addresses = {{[DOOR_MQTT] = SETTINGS_DEFAULT_MQTT}};
    if (arguments_has(arguments, "mqtts"))
        return place_at(endpoint, arguments_text(arguments, "mqtts"), true, err);
    if (arguments_has(arguments, "mqtt"))
        return place_at(endpoint, arguments_text(arguments, "mqtt"), false, err);
    if (url)
        return find_by_url(remote, url, endpoint, err);
    if (!directory_read_addresses(directory, &addresses) &&
        !may_try_usual_place(arguments, endpoint))
        return error_set(err, ERROR_NOT_FOUND,
                         "no hub is running in %s: start one with \"weir serve\", or give --data, "
                         "--url or --mqtt",
                         directory);
    if (!*addresses.of[DOOR_MQTT])
        return error_set(err, ERROR_NOT_FOUND, "the hub in %s has no plain MQTT: give --mqtts",
                         directory);
    return place_at(endpoint, addresses.of[DOOR_MQTT], false, err);
}
