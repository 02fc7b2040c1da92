#include "cli/load.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "cli/sensor.h"

#include <inttypes.h>
#include <poll.h>

#define PATIENCE_MILLISECONDS 30000
/* A device's own clock: ten readings a second, a little unevenly, starting in the past. */
#define REPORT_INTERVAL_MILLISECONDS 100
#define JITTER_MILLISECONDS 5

struct device {
    struct publisher publisher;
    struct sensor sensor;
    char *topic;
    int64_t quota;
    int64_t time;
};

static int connect_device(const struct load *load, struct device *device, int64_t index,
                          struct error *err)
{
    device->sensor = sensor_new((uint64_t)index);
    device->topic = memory_printf("%s/room%" PRId64, load->topic, index);
    device->quota = (load->messages + index) / load->publishers;
    device->time = clock_now() - device->quota * REPORT_INTERVAL_MILLISECONDS * MILLISECOND;
    return publisher_connect(&device->publisher, &load->login, device->topic, err);
}

static int fill_window(struct load *load, struct device *device, struct buffer *payload,
                       struct error *err)
{
    struct publisher *publisher = &device->publisher;
    struct slice topic = slice_of(device->topic);
    while (publisher->published < MIN(device->quota, publisher->acknowledged + load->in_flight)) {
        int64_t jitter = random_below(&device->sensor.random, 2 * JITTER_MILLISECONDS + 1);
        device->time += (REPORT_INTERVAL_MILLISECONDS - JITTER_MILLISECONDS + jitter) * MILLISECOND;
        payload->length = 0;
        sensor_read(&device->sensor, device->time, payload);
        publisher_add(publisher, topic, buffer_slice(payload));
        load->payload_bytes += (int64_t)payload->length;
    }
    return publisher_send(publisher, err);
}

/* Serves each device that has news, or at first each. Returns how many have more to do, or -1. */
static int64_t take_turn(struct load *load, struct device *devices, struct pollfd *sockets,
                         struct buffer *payload, struct error *err)
{
    int64_t busy = 0;
    for (int64_t i = 0; i < load->publishers; i++) {
        struct publisher *publisher = &devices[i].publisher;
        if ((sockets[i].revents && publisher_receive(publisher, err) < 0) ||
            fill_window(load, &devices[i], payload, err) < 0)
            return -1;
        bool is_busy = publisher->acknowledged < devices[i].quota;
        sockets[i] = (struct pollfd){is_busy ? publisher->socket : -1, POLLIN, 0};
        busy += is_busy;
    }
    return busy;
}

static int publish_all(struct load *load, struct device *devices, struct error *err)
{
    struct pollfd *sockets = memory_new((size_t)load->publishers, sizeof *sockets);
    struct buffer payload = {0};
    int64_t busy = 0;
    load->began = clock_steady();
    while ((busy = take_turn(load, devices, sockets, &payload, err)) > 0) {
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
    struct device *devices = memory_new((size_t)load->publishers, sizeof *devices);
    int64_t opened = 0;
    int result = 0;
    for (; result == 0 && opened < load->publishers; opened++)
        result = connect_device(load, &devices[opened], opened, err);
    if (result == 0)
        result = publish_all(load, devices, err);
    for (int64_t i = 0; i < opened; i++) {
        publisher_close(&devices[i].publisher);
        free(devices[i].topic);
    }
    free(devices);
    return result;
}
