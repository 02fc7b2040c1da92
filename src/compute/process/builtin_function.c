#include "compute/process/builtin_function.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "base/sphere.h"

#include <math.h>

#define WINDOW_COUNT_MAX 1000000
#define WINDOW_DURATION_MAX (366 * DAY)
/* A full window of these still has a finite sum. */
#define AVERAGED_MAX 1e300

#define GAS_CONSTANT 8.314462618 /* J/(mol K) */
#define ZERO_CELSIUS 273.15
#define CELSIUS_MIN (-200)
#define CELSIUS_MAX 150
#define QUALITY_MAX 1e12

static const struct key average_keys[] = {
    {"field", KEY_TEXT, true},
    {"window", KEY_TEXT | KEY_NUMBER, true},
    {0},
};

static int parse_average(union builtin_settings *settings, const json_t *with, struct error *err)
{
    const json_t *window = keys_get(with, "window");
    if (json_is_string(window)) {
        int64_t *duration = &settings->average.duration;
        if (quantity_parse_duration(json_string_value(window), duration, err) < 0)
            return error_prefix(err, "window");
        return *duration <= WINDOW_DURATION_MAX
                   ? 0
                   : error_set(err, ERROR_INVALID, "\"window\" is at most 366d");
    }
    json_int_t count = json_integer_value(window);
    if (count < 1 || count > WINDOW_COUNT_MAX)
        return error_set(err, ERROR_INVALID,
                         "\"window\" is a duration such as 5m, or a whole number from 1 to %d",
                         WINDOW_COUNT_MAX);
    settings->average.count = (size_t)count;
    return 0;
}

static int run_average(const union builtin_settings *settings, struct builtin_state *state,
                       struct builtin_step *step, struct error *err)
{
    struct mean_window *window = &state->window;
    if (settings->average.duration)
        mean_window_drop_until(window, step->ts - settings->average.duration);
    else
        mean_window_keep_last(window, settings->average.count - 1);
    if (mean_window_count(window) >= WINDOW_COUNT_MAX)
        return error_set(err, ERROR_TOO_LARGE, "the window holds %d values already: shorten it",
                         WINDOW_COUNT_MAX);
    if (!step->may_grow && mean_window_is_full(window))
        return error_set(err, ERROR_TOO_LARGE,
                         "the process's states have no room: shorten the window");
    mean_window_add(window, step->ts, step->operands[0]);
    step->results[0] = mean_window_mean(window);
    return 0;
}

static const struct key distance_keys[] = {{"lat", KEY_TEXT, false}, {"lon", KEY_TEXT, false}, {0}};

static int run_distance(const union builtin_settings *settings, struct builtin_state *state,
                        struct builtin_step *step, struct error *err)
{
    (void)settings;
    struct point here = {step->operands[0], step->operands[1]};
    if (here.lat == 0 && here.lon == 0)
        return error_set(err, ERROR_INVALID,
                         "the position 0, 0 is what a receiver with no fix sends");
    struct point last = {state->kept.trip.lat, state->kept.trip.lon};
    double metres = state->has_begun ? point_distance(last, here) : 0;
    state->kept.trip.lat = here.lat;
    state->kept.trip.lon = here.lon;
    state->kept.trip.total += metres;
    step->results[0] = metres;
    step->results[1] = state->kept.trip.total;
    return 0;
}

static const struct key decay_keys[] = {
    {"field", KEY_TEXT, false},
    {"q0", KEY_NUMBER, true},
    {"ql", KEY_NUMBER, true},
    {"k_ref", KEY_NUMBER, true},
    {"t_ref", KEY_NUMBER, true},
    {"ea", KEY_NUMBER, true},
    {0},
};

static int parse_decay(union builtin_settings *settings, const json_t *with, struct error *err)
{
    double first = json_number_value(keys_get(with, "q0"));
    double least = json_number_value(keys_get(with, "ql"));
    double rate = json_number_value(keys_get(with, "k_ref"));
    double celsius = json_number_value(keys_get(with, "t_ref"));
    double energy = json_number_value(keys_get(with, "ea"));
    if (least < 0 || first <= least || first > QUALITY_MAX)
        return error_set(err, ERROR_INVALID, "the qualities must be 0 <= \"ql\" < \"q0\" <= 1e12");
    if (rate <= 0)
        return error_set(err, ERROR_INVALID,
                         "\"k_ref\", the quality lost in a day at \"t_ref\", must be above 0");
    if (celsius < CELSIUS_MIN || celsius > CELSIUS_MAX)
        return error_set(err, ERROR_INVALID, "\"t_ref\" is in °C, from %d to %d", CELSIUS_MIN,
                         CELSIUS_MAX);
    if (energy < 1e3 || energy > 1e6)
        return error_set(err, ERROR_INVALID,
                         "\"ea\" is in J/mol, from 1000 to 1000000: for 80 kJ/mol write 80000");
    settings->decay.first_quality = first;
    settings->decay.least_quality = least;
    settings->decay.reference_rate = rate;
    settings->decay.reference_kelvin = celsius + ZERO_CELSIUS;
    settings->decay.activation_energy = energy;
    return 0;
}

/* The quality lost in a day, by Arrhenius. */
static double decay_rate(const union builtin_settings *settings, double celsius)
{
    double warming = 1 / settings->decay.reference_kelvin - 1 / (celsius + ZERO_CELSIUS);
    return settings->decay.reference_rate *
           exp(settings->decay.activation_energy / GAS_CONSTANT * warming);
}

/* A temperature is taken to hold until the next one. */
static int run_decay(const union builtin_settings *settings, struct builtin_state *state,
                     struct builtin_step *step, struct error *err)
{
    double celsius = step->operands[0];
    double loss = state->kept.decay.loss;
    if (state->has_begun && step->ts > state->newest)
        loss += decay_rate(settings, state->kept.decay.celsius) *
                (double)(step->ts - state->newest) / (double)DAY;
    double quality = fmax(settings->decay.first_quality - loss, 0);
    double rate = decay_rate(settings, celsius);
    double days = fmax(quality - settings->decay.least_quality, 0) / rate;
    if (!isfinite(rate) || !isfinite(days))
        return error_set(err, ERROR_INVALID, "%g °C is too far from \"t_ref\" to give a rate",
                         celsius);
    state->kept.decay.loss = loss;
    state->kept.decay.celsius = celsius;
    step->results[0] = quality;
    step->results[1] = days;
    return 0;
}

const struct builtin_function builtin_functions[] = {
    {
        .name = "moving_average",
        .keys = average_keys,
        .operands = {{"field", .least = -AVERAGED_MAX, .most = AVERAGED_MAX}},
        .results = {{.name = "average"}},
        .parse = parse_average,
        .run = run_average,
    },
    {
        .name = "distance",
        .keys = distance_keys,
        .operands = {{"lat", "lat", NULL, -90, 90}, {"lon", "lon", NULL, -180, 180}},
        .results = {{"step", "m"}, {"total", "m"}},
        .run = run_distance,
    },
    {
        .name = "shelf_life",
        .keys = decay_keys,
        .operands = {{"field", "temp", "°C", CELSIUS_MIN, CELSIUS_MAX}},
        .results = {{.name = "quality"}, {"shelf_life", "d"}},
        .parse = parse_decay,
        .run = run_decay,
    },
    {0},
};
