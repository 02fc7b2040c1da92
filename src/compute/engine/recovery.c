/* Reads the log once at a start, for what every computation has output since it was last saved. */
#include "base/memory.h"
#include "compute/engine/checkpoint.h"
#include "compute/engine/internal.h"

/* By the id of its stream. */
struct writer {
    struct runner *runner;
    log_position outputs_from;
};

static int list_writers(struct engine *engine, struct map *writers, log_position *from,
                        struct error *err)
{
    struct database *database = catalog_database(engine->options.catalog);
    for (struct runner *runner = engine->runners; runner; runner = runner->next) {
        struct checkpoint checkpoint = {.outputs_from = NO_POSITION};
        if (checkpoint_find(database, runner->document, &checkpoint, err) < 0)
            return -1;
        struct writer *writer = map_add(writers, MAP_KEY(runner->stream), sizeof *writer);
        *writer = (struct writer){runner, checkpoint.outputs_from};
        *from = MIN(*from, checkpoint.outputs_from);
    }
    return checkpoint_find_horizon(database, &engine->horizon, err);
}

static void note(const struct map *writers, const struct log_record *record)
{
    const struct writer *writer =
        record->type == LOG_OUTPUT ? map_find(writers, MAP_KEY(record->stream)) : NULL;
    if (!writer || record->position < writer->outputs_from)
        return;
    trace_add(&writer->runner->trace, record);
    writer->runner->unsaved_from = writer->runner->trace.first;
}

static int read_log(struct log *log, const struct map *writers, log_position from,
                    struct error *err)
{
    struct log_cursor *cursor = log_cursor_open(log, from);
    int found = 0;
    for (struct log_batch batch; (found = log_cursor_next(cursor, &batch, err)) > 0;)
        for (size_t i = 0; i < batch.count; i++)
            note(writers, &batch.records[i]);
    log_cursor_close(cursor);
    return found;
}

int engine_recover(struct engine *engine, struct error *err)
{
    struct map writers = {0};
    log_position from = NO_POSITION;
    int result = list_writers(engine, &writers, &from, err);
    if (result == 0 && from != NO_POSITION)
        result = read_log(engine->options.log, &writers, MAX(from, engine->horizon), err);
    map_clear(&writers);
    return result;
}
