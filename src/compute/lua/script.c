#include "compute/lua/script.h"

#include "base/clock.h"
#include "base/memory.h"
#include "compute/lua/caller.h"
#include "compute/lua/sandbox.h"
#include "compute/lua/signature.h"

#define CODE_BYTES_MAX (64 * KIB)
/* A hub that is stopping waits for one call. */
#define DEADLINE_MAX (10 * SECOND)
/* The same for all code, so that states outlive a change of it. */
#define STATE_FORMAT UINT64_C(0x6c756101)

int script_parse(struct process *process, const char *lua, struct error *err)
{
    struct slice code = slice_of(lua);
    if (process->deadline > DEADLINE_MAX)
        return error_set(err, ERROR_INVALID, "\"deadline\" is at most 10s for Lua");
    if (code.length > CODE_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "\"lua\" is at most 64 KB");
    if (sandbox_check_syntax(code, err) < 0)
        return error_prefix(err, "lua");
    struct signature signature = signature_read(code);
    int parameters = signature.parameters;
    signature_free(&signature);
    if (parameters < 0)
        return error_set(err, ERROR_INVALID,
                         "lua: it must define \"function process(reading, state)\"");

    struct computation *computation = &process->computation;
    process->lua = memory_copy_text(lua);
    computation->type = &caller_type;
    computation->state_format = STATE_FORMAT;
    computation->mixes_devices = computation->input_count > 1 && parameters >= PARAMETER_NEWEST;
    return 0;
}
