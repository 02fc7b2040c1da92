/* Counting messages: the one part of measuring that runs for each of them. */
#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/gauge.h"
#include "reading/sequence.h"

static void bind(struct gauge *gauge, const struct gauge_intake *intake)
{
    const struct observation *observation = intake->observation;
    bool is_new = observation->stream != gauge->document || observation->schema != gauge->schema;
    if (gauge->is_bound && !is_new)
        return;
    if (is_new) {
        document_release(gauge->document);
        schema_release(gauge->schema);
        gauge->document = document_retain(observation->stream);
        gauge->schema = schema_retain(observation->schema);
    }
    struct checked_table table = {gauge->schema, gauge->document->spec, !intake->is_stored};
    judge_close(&gauge->strictest);
    for (struct meter *meter = map_first(&gauge->meters); meter; meter = map_next(meter)) {
        meter->view.grants = gauge->grants;
        if (is_new || !meter->is_bound)
            meter_bind(meter, &table);
        judge_include(&gauge->strictest, &meter->judge);
    }
    meters_share(&gauge->meters);
    gauge->is_bound = true;
}

static int64_t time_in(const struct batch *batch, size_t column, size_t row)
{
    return batch_cell(batch, column, row).integer;
}

static struct gauge_device *find_device(struct gauge *gauge, const struct gauge_intake *intake,
                                        const struct message *message)
{
    struct slice name = batch_text(message->batch, READING_DEVICE, message->row);
    bool has_room = gauge->heard < GAUGE_DEVICES_MAX && gauge->device_count < intake->slots;
    if (!message->grant)
        return has_room ? gauge_device(gauge, name) : map_find(&gauge->by_name, name);
    int64_t time = gauge_own_time(message->batch, message->row);
    struct gauge_device *device = gauge_stint(gauge, name, message->grant, time, has_room);
    gauge->time = MAX(gauge->time, time_in(message->batch, READING_RECEIVED, message->row));
    stint_note(&gauge->stints[device->slot].stint, gauge->time, time);
    return device;
}

/* Returns the device for which it was counted, or NULL if it lacks consent. */
static struct gauge_device *note_message(struct gauge *gauge, const struct gauge_intake *intake,
                                         struct message *message)
{
    if (gauge_has_purpose(gauge)) {
        message->grant = gauge_find_grant(gauge->grants, message->batch, message->row);
        if (!message->grant)
            return NULL;
    }
    bool is_named = batch_has(message->batch, READING_DEVICE, message->row);
    struct gauge_device *device = is_named ? find_device(gauge, intake, message) : NULL;
    device = device ? device : gauge->devices[GAUGE_SLOT_OF_OTHERS];
    if (device->messages++ == 0 && device->slot != GAUGE_SLOT_OF_OTHERS)
        gauge->heard++;
    return device;
}

static void note_faults(struct gauge_device *device, const struct message *message)
{
    const struct dials *dials = &device->dials[METER_FAULTS];
    for (size_t i = 0; i < dials->count; i++) {
        struct dial *dial = &dials->each[i];
        dial->incomplete += !judge_is_complete(&dial->meter->judge, message);
        dial->nonconforming += !judge_conforms(&dial->meter->judge, message);
    }
}

/* A stint's clock runs only within the tenancy. By own times, a window judges time before it. */
static bool is_on_clock(struct stint *stint, const struct grant *grant, const struct rhythm *rhythm,
                        int64_t arrival, int64_t own_time)
{
    int64_t time = rhythm->patience ? MIN(own_time, arrival) : arrival;
    stint->lag = MAX(stint->lag, rhythm->patience);
    return time >= grant->from && time < MIN(grant->until, stint->until);
}

static void note_arrival(struct gauge *gauge, struct gauge_device *device,
                         const struct message *message, int64_t own_time)
{
    const struct dials *dials = &device->dials[METER_COVER];
    gauge->time = MAX(gauge->time, time_in(message->batch, READING_RECEIVED, message->row));
    for (size_t i = 0; device->slot != GAUGE_SLOT_OF_OTHERS && i < dials->count; i++) {
        const struct rhythm *rhythm = &dials->each[i].meter->rhythm;
        if (!message->grant || is_on_clock(&gauge->stints[device->slot].stint, message->grant,
                                           rhythm, gauge->time, own_time))
            cover_note(&dials->each[i].cover, rhythm, gauge->time, own_time);
    }
}

static void note_row(struct gauge *gauge, const struct dials *dials, size_t row)
{
    struct specimen *specimen = &gauge->specimen;
    int64_t time = time_in(specimen->readings, READING_TS, row);
    /* No view shows what lies before the first edge. */
    if (dials->count == 0 || time < gauge->eras.froms.each[0])
        return;
    int64_t era = eras_find(&gauge->eras, time);
    specimen->row = row;
    specimen->serial++;
    for (size_t i = 0, count = dials->count; i < count; i++) {
        struct dial *dial = &dials->each[i];
        struct sum added = meter_measure(dial->meter, specimen);
        if (era == ERA_COMMON)
            sum_add(&dial->common, added);
        else if (added.count > 0)
            dial_note_stray(dial, &gauge->eras, era, added.total);
    }
}

/* From `first` to the end of its block, which it returns, or to `end`. */
static size_t pool_block(struct gauge *gauge, const struct observation *observation, size_t first,
                         size_t end)
{
    const struct dials *pools = &gauge->devices[0]->dials[METER_POOL];
    const struct batch *readings = observation->readings;
    bool is_common[SIZER_BLOCK_ROWS] = {0};
    end = MIN(end, first - first % SIZER_BLOCK_ROWS + SIZER_BLOCK_ROWS);
    gauge->specimen.readings = readings;
    gauge->specimen.block_serial++;
    for (size_t row = first; pools->count > 0 && row < end; row++) {
        if (observation->is_duplicate[row] || reading_position(readings, row) < gauge->position)
            continue;
        if (eras_find(&gauge->eras, time_in(readings, READING_TS, row)) == ERA_COMMON)
            is_common[row % SIZER_BLOCK_ROWS] = true;
        else
            note_row(gauge, pools, row);
    }
    for (size_t i = 0; i < pools->count; i++)
        sum_add(&pools->each[i].common,
                meter_measure_block(pools->each[i].meter, &gauge->specimen, first, end, is_common));
    return end;
}

static void take_reading(struct gauge *gauge, const struct gauge_intake *intake,
                         struct message *message, bool is_suspect)
{
    const struct batch *readings = message->batch;
    size_t row = message->row;
    struct gauge_device *device = note_message(gauge, intake, message);
    if (!device)
        return;
    int64_t arrival = time_in(readings, READING_RECEIVED, row);
    int64_t own_time = time_in(readings, READING_TS, row);
    sum_note(&device->age, arrival - own_time);
    if (is_suspect || message->blank_count > 0)
        note_faults(device, message);
    if (intake->observation->is_duplicate[row])
        return;
    if (!intake->is_stored)
        sum_note(&device->currency, MAX(intake->now, arrival) - own_time);
    note_arrival(gauge, device, message, own_time);
    note_row(gauge, &device->dials[METER_ROWS], row);
}

static void take_reject(struct gauge *gauge, const struct gauge_intake *intake, size_t row)
{
    const struct defects *defects = intake->observation->defects;
    const struct batch *rejects = &defects->rejects;
    if (reading_position(rejects, row) < gauge->position)
        return;
    struct message message = {rejects, row, .is_rejected = true,
                              .is_unreadable = !defects->is_readable.data[row]};
    struct gauge_device *device = note_message(gauge, intake, &message);
    if (!device)
        return;
    int64_t arrival = time_in(rejects, READING_RECEIVED, row);
    bool has_time = batch_has(rejects, READING_TS, row);
    int64_t own_time = gauge_own_time(rejects, row);
    if (has_time)
        sum_note(&device->age, arrival - own_time);
    note_faults(device, &message);
    /* Among own times, its arrival would pass over the readings that are yet to come. */
    note_arrival(gauge, device, &message, has_time ? own_time : INT64_MIN);
}

/* *next is the first blank that no earlier row has. */
static struct message reading_at(const struct observation *observation, size_t row, size_t *next)
{
    const struct defects *defects = observation->defects;
    struct message message = {.batch = observation->readings, .row = row};
    for (; *next < defects->blank_count && defects->blanks[*next].row <= row; ++*next)
        if (defects->blanks[*next].row == row && message.blank_count++ == 0)
            message.blanks = &defects->blanks[*next];
    return message;
}

void gauge_take(struct gauge *gauge, const struct gauge_intake *intake)
{
    const struct batch *readings = intake->observation->readings;
    const struct defects *defects = intake->observation->defects;
    size_t first = intake->from.reading;
    size_t end = intake->until.reading;
    bind(gauge, intake);
    size_cache_forget(&gauge->specimen.sizes);
    bool *is_suspect = (bool *)buffer_reserve(&gauge->suspects, end);
    memset(is_suspect + first, false, end - first);
    judge_find_suspects(&gauge->strictest, readings, first, end, is_suspect);

    size_t reject = intake->from.reject;
    size_t blank = 0;
    for (size_t row = first, pooled = first; row < end; row++) {
        if (row == pooled)
            pooled = pool_block(gauge, intake->observation, row, end);
        while (reject < intake->until.reject &&
               time_in(&defects->rejects, READING_RECEIVED, reject) <
                   time_in(readings, READING_RECEIVED, row))
            take_reject(gauge, intake, reject++);
        struct message message = reading_at(intake->observation, row, &blank);
        if (reading_position(readings, row) >= gauge->position)
            take_reading(gauge, intake, &message, is_suspect[row]);
    }
    while (reject < intake->until.reject)
        take_reject(gauge, intake, reject++);
    gauge->takes++;
    gauge->is_saved = false;
}
