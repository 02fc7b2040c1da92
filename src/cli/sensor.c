#include "cli/sensor.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

static const struct channel {
    const char *name;
    const char *unit;
    int decimals;
    int32_t usual, spread, step; /* in units of the last decimal */
    double minimum, maximum;     /* that the stream allows */
} channels[SENSOR_CHANNELS] = {
    {"temperature", "degC", 2, 2100, 600, 7, -40, 85},
    {"humidity", "%", 1, 480, 250, 4, 0, 100},
    {"pressure", "hPa", 2, 101325, 2500, 9, 300, 1100},
    {"co2", "ppm", 0, 800, 400, 12, 0, 10000},
    {"battery", "V", 3, 3300, 300, 1, 0, 5},
    {"rssi", "dBm", 0, -70, 20, 3, -120, 0},
};

static const char *const modes[] = {"comfort", "eco", "away"};

struct sensor sensor_new(uint64_t seed)
{
    struct sensor sensor = {.random = seed};
    for (size_t i = 0; i < SENSOR_CHANNELS; i++) {
        int32_t spread = channels[i].spread;
        sensor.values[i] = channels[i].usual - spread / 2 +
                           (int32_t)random_below(&sensor.random, (uint32_t)spread);
    }
    return sensor;
}

static void wander(struct sensor *sensor)
{
    for (size_t i = 0; i < SENSOR_CHANNELS; i++) {
        const struct channel *channel = &channels[i];
        int32_t step = (int32_t)random_below(&sensor->random, 2U * (uint32_t)channel->step + 1) -
                       channel->step;
        bool strays = abs(sensor->values[i] + step - channel->usual) > channel->spread;
        sensor->values[i] += strays ? -step : step;
    }
    uint32_t chance = random_below(&sensor->random, 200);
    if (chance < COUNT_OF(modes))
        sensor->mode = chance;
    sensor->window ^= chance == COUNT_OF(modes);
}

void sensor_read(struct sensor *sensor, int64_t time, struct buffer *out)
{
    wander(sensor);
    buffer_append_text(out, "{\"ts\":");
    text_append_integer(out, time / MILLISECOND);
    for (size_t i = 0; i < SENSOR_CHANNELS; i++) {
        buffer_append_text(out, ",\"");
        buffer_append_text(out, channels[i].name);
        buffer_append_text(out, "\":");
        text_append_decimal(out, sensor->values[i], channels[i].decimals);
    }
    buffer_append_text(out, ",\"mode\":\"");
    buffer_append_text(out, modes[sensor->mode]);
    buffer_append_text(out, sensor->window ? "\",\"window\":true,\"sequence\":"
                                           : "\",\"window\":false,\"sequence\":");
    text_append_integer(out, ++sensor->sequence);
    buffer_append_byte(out, '}');
}

json_t *sensor_stream(const char *topic)
{
    json_t *fields = json_object();
    for (const struct channel *each = channels; each < channels + SENSOR_CHANNELS; each++)
        json_object_set_new(fields, each->name,
                            json_pack("{sssssfsf}", "type", each->decimals ? "float" : "int",
                                      "unit", each->unit, "min", each->minimum, "max",
                                      each->maximum));
    json_object_update_new(fields, json_pack("{s{sss[sss]}s{ss}s{ss}}", "mode", "type", "text",
                                             "values", modes[0], modes[1], modes[2], "window",
                                             "type", "bool", "sequence", "type", "int"));
    return json_pack("{sss{ss}so}", "topic", topic, "time", "from", "ts", "fields", fields);
}
