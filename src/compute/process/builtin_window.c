#include "compute/process/builtin_window.h"

struct sample {
    int64_t ts;
    double value;
};

static struct sample *samples_of(const struct mean_window *window)
{
    return QUEUE_ITEMS(&window->samples, struct sample);
}

void mean_window_free(struct mean_window *window)
{
    queue_free(&window->samples);
}

size_t mean_window_count(const struct mean_window *window)
{
    return QUEUE_COUNT(&window->samples, struct sample);
}

size_t mean_window_memory(const struct mean_window *window)
{
    return window->samples.bytes.capacity;
}

bool mean_window_is_full(const struct mean_window *window)
{
    return window->samples.bytes.length + sizeof(struct sample) > mean_window_memory(window);
}

void mean_window_add(struct mean_window *window, int64_t ts, double value)
{
    buffer_append(&window->samples.bytes, &(struct sample){ts, value}, sizeof(struct sample));
    window->rest_sum += value;
}

static void drop_oldest(struct mean_window *window)
{
    if (window->summed == 0) {
        struct sample *samples = samples_of(window);
        window->summed = mean_window_count(window);
        window->rest_sum = 0;
        for (size_t i = window->summed - 1; i > 0; i--)
            samples[i - 1].value += samples[i].value;
    }
    window->summed--;
    queue_take(&window->samples, sizeof(struct sample));
}

void mean_window_drop_until(struct mean_window *window, int64_t ts)
{
    while (mean_window_count(window) > 0 && samples_of(window)->ts <= ts)
        drop_oldest(window);
}

void mean_window_keep_last(struct mean_window *window, size_t count)
{
    while (mean_window_count(window) > count)
        drop_oldest(window);
}

double mean_window_mean(const struct mean_window *window)
{
    double sum = window->rest_sum + (window->summed > 0 ? samples_of(window)->value : 0);
    return sum / (double)mean_window_count(window);
}

/* `summed` as a varint, `rest_sum` as a double, and then, after their length in bytes as a varint,
 * the samples from the oldest: each a time of 8 bytes and a double. */
void mean_window_pack(const struct mean_window *window, struct buffer *out)
{
    buffer_append_varint(out, window->summed);
    buffer_append(out, &window->rest_sum, sizeof window->rest_sum);
    buffer_append_sized(out, queue_front(&window->samples));
}

bool mean_window_unpack(struct mean_window *window, struct reader *reader)
{
    window->summed = reader_varint(reader);
    reader_copy(reader, &window->rest_sum, sizeof window->rest_sum);
    struct slice samples = reader_sized(reader);
    buffer_append_slice(&window->samples.bytes, samples);
    return samples.length % sizeof(struct sample) == 0 &&
           window->summed <= mean_window_count(window);
}
