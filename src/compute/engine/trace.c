#include "compute/engine/trace.h"

#include "base/memory.h"

void trace_add(struct trace *trace, const struct log_record *record)
{
    if (trace_is_empty(trace))
        trace->first = record->position;
    trace->end = LOG_AFTER(record->position);
    struct place place = {record->reference, record->packet_id};
    /* The last outputs of a deleted computation can come after the first of its successor. */
    if (place_is_before(place, trace->last))
        return;
    trace->last = place;
    if (log_record_is_tick(record))
        ARRAY_PUSH(trace->ticks, trace->tick_count, trace->tick_capacity,
                   ((struct tick){trace->last, record->time}));
}

void trace_clear(struct trace *trace)
{
    free(trace->ticks);
    *trace = (struct trace){0};
}

static struct log_record placed(struct log_record model, struct place place)
{
    model.reference = place.position;
    model.packet_id = place.rank;
    return model;
}

struct log_record trace_record_output(struct log_record model, struct output_reading output)
{
    model.topic = output.device;
    model.payload = output.json;
    model.properties = output.reason;
    return placed(model, output.after);
}

struct log_record trace_record_tick(struct log_record model, struct tick tick)
{
    model.time = tick.now;
    return placed(model, tick.at);
}
