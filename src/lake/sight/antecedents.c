#include "lake/sight/antecedents.h"

#include "base/clock.h"
#include "base/memory.h"
#include "lake/rollup/series.h"
#include "lake/sight/tenure.h"

#define STRIDE_GROWTH 16

void antecedents_open(struct antecedents *antecedents, const struct scene *scene,
                      const bool *wanted, const struct passage_plan *past)
{
    const struct rollup_layout *layout = &scene->layout;
    *antecedents = (struct antecedents){
        .view = scene->view,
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

static struct series *series_of(struct antecedents *antecedents, struct slice device)
{
    if (!antecedents->latest || !slice_equal(map_key(antecedents->latest), device))
        antecedents->latest = map_find(&antecedents->devices, device);
    if (!antecedents->latest)
        antecedents->latest =
            map_add(&antecedents->devices, device, antecedents->count * sizeof(struct series));
    return antecedents->latest;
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
    if (is_reading) {
        *sample = sample_of(rows, column, row);
        return true;
    }
    size_t at = measure->column + MEASURE_AT;
    at = batch_has(rows, at, row) ? at : BUCKET_AT;
    *sample = (struct sample){batch_cell(rows, at, row).integer,
                              batch_cell(rows, at + 1, row).integer, batch_cell(rows, column, row)};
    return true;
}

/* Whether no value before `since` can bear on the next rise. Only a zero is looked past. */
static bool is_settled(const struct series *series, enum column_type type, int64_t since)
{
    if (series->count == 0)
        return false;
    const struct sample *last = &series->last[series->count - 1];
    return (series->count > 1 && series->last[0].time >= since) ||
           (last->time >= since && cell_number(last->value, type) != 0);
}

void antecedents_note(struct antecedents *antecedents, const struct batch *rows, size_t row)
{
    struct sample sample;
    for (size_t i = 0; i < antecedents->count; i++)
        if (read_sample(antecedents, rows, row, i, &sample))
            series_insert(&series_of(antecedents, batch_text(rows, READING_DEVICE, row))[i],
                          sample);
}

bool antecedents_suffice(const struct antecedents *antecedents, struct slice device)
{
    const struct series *known = map_find(&antecedents->devices, device);
    for (size_t i = 0; known && i < antecedents->count; i++)
        if (known[i].count > 0 && cell_number(known[i].last[known[i].count - 1].value,
                                              antecedents->counters[i].type) == 0)
            return false;
    return true;
}

void antecedents_inherit(struct antecedents *antecedents, const struct antecedents *others,
                         struct slice device)
{
    const struct series *known = map_find(&others->devices, device);
    for (size_t i = 0; known && i < antecedents->count; i++) {
        if (known[i].count == 0)
            continue;
        /* No reading that is looked up for another device's sake may come after it. */
        struct sample last = {antecedents->past.until - 1, INT64_MAX,
                              known[i].last[known[i].count - 1].value};
        series_insert(&series_of(antecedents, device)[i], last);
    }
}

void antecedents_skip(struct antecedents *antecedents, int64_t from)
{
    antecedents->past.until = MIN(antecedents->past.until, from);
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
        for (size_t row = 0; row < passage.piece.rows; row++)
            antecedents_note(antecedents, &passage.piece, row);
    passage_close(&passage);
    return found;
}

/* Looks no further back than the bucket that `since` may lie in. */
static int settle(struct antecedents *antecedents, const struct series *series,
                  enum column_type type, int64_t since, struct error *err)
{
    const struct passage_plan *past = &antecedents->past;
    int64_t margin = past->source->schema->holds_readings ? 0 : SCENE_BUCKET_MAX;
    while (!is_settled(series, type, since) && past->from < past->until &&
           since < past->until + margin)
        if (look_back(antecedents, err) < 0)
            return -1;
    return 0;
}

/* No visible value is older. A pseudonym does not tell whose grants to ask. */
static int64_t first_visible(const struct view *view, struct slice device, size_t field)
{
    return view->key ? INT64_MIN
                     : tenure_first_meeting(tenure_find(view, device), tenure_needs(view, field));
}

int antecedents_find_rises(struct antecedents *antecedents, const struct batch *readings,
                           struct batch *rises, struct error *err)
{
    struct sample sample;
    for (size_t row = 0; antecedents->count > 0 && row < readings->rows; row++) {
        struct slice device = batch_text(readings, READING_DEVICE, row);
        struct series *series = series_of(antecedents, device);
        batch_open_row(rises);
        for (size_t i = 0; i < antecedents->count; i++) {
            const struct measure *counter = &antecedents->counters[i];
            if (!read_sample(antecedents, readings, row, i, &sample))
                continue;
            if (!is_settled(&series[i], counter->type, INT64_MIN) &&
                settle(antecedents, &series[i], counter->type,
                       first_visible(antecedents->view, device, counter->field), err) < 0)
                return -1;
            batch_set(rises, counter->field,
                      (union cell){.real = series_advance(&series[i], counter->type, sample)});
        }
        batch_keep_row(rises);
    }
    return 0;
}

int antecedents_doubt(struct antecedents *antecedents, struct grant_list grants,
                      const struct batch *buckets, size_t row, struct error *err)
{
    const struct view *view = antecedents->view;
    int64_t start = batch_cell(buckets, BUCKET_TS, row).integer;
    bool is_doubted = false;
    struct sample sample;
    for (size_t i = 0; i < antecedents->count; i++) {
        const struct measure *counter = &antecedents->counters[i];
        if (!read_sample(antecedents, buckets, row, i, &sample))
            continue;
        /* Every value from then on is visible. */
        int64_t since = MAX(tenure_meeting_since(grants, tenure_needs(view, counter->field), start),
                            view->from);
        if (since <= SCENE_TIME_MIN)
            continue;
        struct series *series = &series_of(antecedents, batch_text(buckets, BUCKET_DEVICE, row))[i];
        if (settle(antecedents, series, counter->type, since, err) < 0)
            return -1;
        is_doubted |= since != NEVER && !is_settled(series, counter->type, since);
        series_insert(series, sample);
    }
    return is_doubted;
}
