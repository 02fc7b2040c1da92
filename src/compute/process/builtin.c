#include "compute/process/builtin.h"

int builtin_parse(struct process *process, const char *name, json_t *with, struct error *err)
{
    (void)process;
    (void)name;
    (void)with;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}

void builtin_free(struct builtin *builtin)
{
    (void)builtin;
}
