#include "compute/process/process.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "compute/lua/script.h"
#include "compute/process/builtin.h"
#include "compute/unit/units.h"

#define DEADLINE_MAX HOUR

static const struct key process_keys[] = {
    {"owner", KEY_TEXT, false},    {"input", KEY_TEXT | KEY_LIST, true},
    {"lua", KEY_TEXT, false},      {"function", KEY_TEXT, false},
    {"builtin", KEY_TEXT, false},  {"with", KEY_OBJECT, false},
    {"deadline", KEY_TEXT, false}, {0},
};

static void free_process(void *spec)
{
    struct process *process = spec;
    computation_clear(&process->computation);
    free(process->lua);
    free(process->function);
    builtin_free(process->builtin);
    free(process);
}

static int parse_deadline(struct process *process, const char *text, struct error *err)
{
    if (text && quantity_parse_duration(text, &process->deadline, err) < 0)
        return error_prefix(err, "deadline");
    return process->deadline <= DEADLINE_MAX
               ? 0
               : error_set(err, ERROR_INVALID, "\"deadline\" is at most 1h");
}

static int parse_function(struct process *process, const json_t *body, struct error *err)
{
    const char *lua = keys_get_text(body, "lua");
    const char *function = keys_get_text(body, "function");
    const char *builtin = keys_get_text(body, "builtin");
    if (!!lua + !!function + !!builtin != 1)
        return error_set(err, ERROR_INVALID,
                         "it needs exactly one of \"lua\", \"builtin\" and \"function\"");
    if (builtin)
        return builtin_parse(process, builtin, keys_get(body, "with"), err);
    if (keys_get(body, "with"))
        return error_set(err, ERROR_INVALID, "\"with\" is only for a \"builtin\"");
    return lua ? script_parse(process, lua, err) : units_parse(process, function, err);
}

static void *parse_process(json_t *body, struct error *err)
{
    struct process *process = memory_new(1, sizeof *process);
    if (computation_parse(&process->computation, body, err) == 0 &&
        parse_deadline(process, keys_get_text(body, "deadline"), err) == 0 &&
        parse_function(process, body, err) == 0)
        return process;
    free_process(process);
    return NULL;
}

const struct kind process_kind = {
    .name = "process",
    .plural = "processes",
    .owned = true,
    .has_outlet = true,
    .keys = process_keys,
    .parse = parse_process,
    .free = free_process,
    .admit = computation_admit,
    .follow = computation_follow,
};
