#include "lake/sight/antecedents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "lake/rollup/series.h"

#define STRIDE_GROWTH 16

void antecedents_open(struct antecedents *antecedents, const struct rollup_layout *layout,
                      const bool *wanted, const struct passage_plan *past)
{
    *antecedents = (struct antecedents){
        .past = *past,
        .stride = HOUR,
        .counters = memory_new(layout->measure_count, sizeof *antecedents->counters),
    };
    for (size_t i = 0; i < layout->measure_count; i++)
        if (layout->measures[i].is_counter && wanted[layout->measures[i].column + MEASURE_DELTA])
            antecedents->counters[antecedents->count++] = layout->measures[i];
}

void antecedents_close(struct antecedents *antecedents)
{
    free(antecedents->counters);
    map_clear(&antecedents->devices);
    *antecedents = (struct antecedents){0};
}

static struct series *series_of(struct antecedents *antecedents, const struct batch *rows,
                                size_t row)
{
    struct slice name = batch_text(rows, READING_DEVICE, row);
    struct series *series = map_find(&antecedents->devices, name);
    return series ? series
                  : map_add(&antecedents->devices, name, antecedents->count * sizeof *series);
}

/* A bucket stands in by its last value. False if the row has none. */
static bool read_sample(const struct antecedents *antecedents, const struct batch *rows, size_t row,
                        size_t counter, struct sample *sample)
{
    const struct measure *measure = &antecedents->counters[counter];
    bool is_reading = antecedents->past.source->schema->holds_readings;
    size_t column = is_reading ? measure->field : measure->column + MEASURE_LAST;
    if (!batch_has(rows, column, row))
        return false;
    *sample = is_reading ? sample_of(rows, column, row)
                         : (struct sample){batch_cell(rows, BUCKET_TS, row).integer, 0,
                                           batch_cell(rows, column, row)};
    return true;
}

/* Whether no earlier value can bear on the next rise. Only a zero is looked past. */
static bool is_settled(const struct series *series, enum column_type type)
{
    return series->count > 1 ||
           (series->count == 1 && cell_number(series->last[0].value, type) != 0);
}

static void recall(struct antecedents *antecedents, const struct batch *rows)
{
    struct sample sample;
    for (size_t row = 0; row < rows->rows; row++) {
        struct series *series = series_of(antecedents, rows, row);
        for (size_t i = 0; i < antecedents->count; i++)
            if (read_sample(antecedents, rows, row, i, &sample))
                series_insert(&series[i], sample);
    }
}

static int look_back(struct antecedents *antecedents, struct error *err)
{
    struct passage_plan plan = antecedents->past;
    plan.from = MAX(plan.from, plan.until - antecedents->stride);
    antecedents->past.until = plan.from;
    antecedents->stride = MIN(antecedents->stride, NEVER / 2 / STRIDE_GROWTH) * STRIDE_GROWTH;
    struct passage passage;
    passage_open(&passage, &plan);
    int found = 0;
    while ((found = passage_next(&passage, err)) > 0)
        recall(antecedents, &passage.piece);
    passage_close(&passage);
    return found;
}

static int settle(struct antecedents *antecedents, const struct series *series,
                  enum column_type type, struct error *err)
{
    while (!is_settled(series, type) && antecedents->past.from < antecedents->past.until)
        if (look_back(antecedents, err) < 0)
            return -1;
    return 0;
}

int antecedents_find_rises(struct antecedents *antecedents, const struct batch *readings,
                           struct batch *rises, struct error *err)
{
    struct sample sample;
    for (size_t row = 0; antecedents->count > 0 && row < readings->rows; row++) {
        struct series *series = series_of(antecedents, readings, row);
        batch_open_row(rises);
        for (size_t i = 0; i < antecedents->count; i++) {
            const struct measure *counter = &antecedents->counters[i];
            if (!read_sample(antecedents, readings, row, i, &sample))
                continue;
            if (settle(antecedents, &series[i], counter->type, err) < 0)
                return -1;
            batch_set(rises, counter->field,
                      (union cell){.real = series_advance(&series[i], counter->type, sample)});
        }
        batch_keep_row(rises);
    }
    return 0;
}

int antecedents_doubt(struct antecedents *antecedents, const struct batch *buckets, bool *doubted,
                      struct error *err)
{
    struct sample sample;
    for (size_t row = 0; row < buckets->rows; row++) {
        struct series *series = series_of(antecedents, buckets, row);
        for (size_t i = 0; i < antecedents->count; i++) {
            enum column_type type = antecedents->counters[i].type;
            if (!read_sample(antecedents, buckets, row, i, &sample))
                continue;
            if (settle(antecedents, &series[i], type, err) < 0)
                return -1;
            doubted[row] |= !is_settled(&series[i], type);
            series_insert(&series[i], sample);
        }
    }
    return 0;
}
