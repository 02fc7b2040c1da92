#include "compute/lua/script.h"

int script_parse(struct process *process, const char *lua, struct error *err)
{
    (void)process;
    (void)lua;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}

int script_worker_main(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    return 1;
}
