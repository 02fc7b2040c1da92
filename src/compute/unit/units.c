#include "compute/unit/units.h"

int units_parse(struct process *process, const char *function, struct error *err)
{
    (void)process;
    (void)function;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}

struct units *units_new(struct catalog *catalog)
{
    (void)catalog;
    return NULL;
}

struct unit_desk units_desk(struct units *units)
{
    (void)units;
    return (struct unit_desk){0};
}

void units_start(struct units *units, struct listener *listener)
{
    (void)units;
    (void)listener;
}

void units_stop(struct units *units)
{
    (void)units;
}

void units_free(struct units *units)
{
    (void)units;
}

void units_add_status(struct units *units, const struct document *process, json_t *status)
{
    (void)units;
    (void)process;
    (void)status;
}
