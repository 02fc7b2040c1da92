/* Where MQTT is, for a client that has been given only the hub's URL. */
#include "api/routes.h"
#include "base/memory.h"

int ports_get(struct request *request, struct error *err)
{
    (void)err;
    static const struct {
        const char *name;
        struct layers layers;
    } doors[] = {{"mqtt", {false, false}},
                 {"mqtts", {true, false}},
                 {"ws", {false, true}},
                 {"wss", {true, true}}};
    json_t *ports = json_object();
    for (size_t i = 0; i < COUNT_OF(doors); i++) {
        int port = listener_port(request->hub->listener, doors[i].layers);
        if (port > 0)
            json_object_set_new(ports, doors[i].name, json_integer(port));
    }
    request_reply_json(request, ports);
    return 0;
}
