#include "cli/load.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "cli/sensor.h"

#include <inttypes.h>
#include <poll.h>

#define PATIENCE_MILLISECONDS 30000
/* Real devices report a little unevenly: by up to this part of a step. */
#define JITTER_PARTS 10

struct device {
    struct sensor sensor;
    char *topic;
};

/* Its devices take turns, so that all clocks move on together. */
struct connection {
    struct publisher publisher;
    struct device *devices;
    int64_t device_count;
    int64_t quota;
};

static int open_connection(const struct load *load, struct connection *connection, int64_t index,
                           struct error *err)
{
    int64_t count = (load->devices - index - 1) / load->publishers + 1;
    connection->devices = memory_new((size_t)count, sizeof *connection->devices);
    connection->device_count = count;
    for (int64_t i = 0; i < count; i++) {
        int64_t number = index + i * load->publishers;
        connection->devices[i] = (struct device){
            sensor_new((uint64_t)number), memory_printf("%s/room%" PRId64, load->topic, number)};
        connection->quota +=
            load->messages / load->devices + (number < load->messages % load->devices);
    }
    return publisher_connect(&connection->publisher, &load->login, connection->devices[0].topic,
                             err);
}

static void close_connection(struct connection *connection)
{
    publisher_close(&connection->publisher);
    for (int64_t i = 0; i < connection->device_count; i++)
        free(connection->devices[i].topic);
    free(connection->devices);
}

static int fill_window(struct load *load, struct connection *connection, struct buffer *payload,
                       struct error *err)
{
    struct publisher *publisher = &connection->publisher;
    uint32_t jitter_max = (uint32_t)(load->step / MILLISECOND / JITTER_PARTS);
    while (publisher->published <
           MIN(connection->quota, publisher->acknowledged + load->in_flight)) {
        struct device *device =
            &connection->devices[publisher->published % connection->device_count];
        int64_t time = load->start + publisher->published / connection->device_count * load->step +
                       random_below(&device->sensor.random, jitter_max + 1) * MILLISECOND;
        payload->length = 0;
        sensor_read(&device->sensor, time, payload);
        publisher_add(publisher, slice_of(device->topic), buffer_slice(payload));
        load->payload_bytes += (int64_t)payload->length;
    }
    return publisher_send(publisher, err);
}

/* Serves each connection that has news, or at first each. Returns how many have more to do, or -1.
 */
static int64_t take_turn(struct load *load, struct connection *connections, struct pollfd *sockets,
                         struct buffer *payload, struct error *err)
{
    int64_t busy = 0;
    for (int64_t i = 0; i < load->publishers; i++) {
        struct publisher *publisher = &connections[i].publisher;
        if ((sockets[i].revents && publisher_receive(publisher, err) < 0) ||
            fill_window(load, &connections[i], payload, err) < 0)
            return -1;
        bool is_busy = publisher->acknowledged < connections[i].quota;
        sockets[i] = (struct pollfd){is_busy ? publisher->socket : -1, POLLIN, 0};
        busy += is_busy;
    }
    return busy;
}

static int publish_all(struct load *load, struct connection *connections, struct error *err)
{
    struct pollfd *sockets = memory_new((size_t)load->publishers, sizeof *sockets);
    struct buffer payload = {0};
    int64_t busy = 0;
    load->began = clock_steady();
    while ((busy = take_turn(load, connections, sockets, &payload, err)) > 0) {
        if (poll(sockets, (nfds_t)load->publishers, PATIENCE_MILLISECONDS) == 0) {
            busy = error_set(err, ERROR_IO, "the broker has stopped acknowledging");
            break;
        }
    }
    load->acknowledged_at = clock_steady();
    buffer_free(&payload);
    free(sockets);
    return busy < 0 ? -1 : 0;
}

int load_run(struct load *load, struct error *err)
{
    struct connection *connections = memory_new((size_t)load->publishers, sizeof *connections);
    int64_t opened = 0;
    int result = 0;
    for (; result == 0 && opened < load->publishers; opened++)
        result = open_connection(load, &connections[opened], opened, err);
    if (result == 0)
        result = publish_all(load, connections, err);
    for (int64_t i = 0; i < opened; i++)
        close_connection(&connections[i]);
    free(connections);
    return result;
}
