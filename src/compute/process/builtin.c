#include "compute/process/builtin.h"

#include "base/memory.h"
#include "compute/process/builtin_operator.h"

#include <xxhash.h>

#define STATE_VERSION 1

static const struct builtin_function *find_function(const char *name, struct error *err)
{
    struct buffer names = {0};
    const struct builtin_function *function = builtin_functions;
    for (; function->name && strcmp(function->name, name) != 0; function++)
        buffer_printf(&names, "%s%s", names.length ? ", " : "", function->name);
    if (!function->name)
        error_format(err, ERROR_INVALID, "builtin: \"%.100s\" is none of %s", name,
                     buffer_text(&names));
    buffer_free(&names);
    return function->name ? function : NULL;
}

bool builtin_exists(const char *name)
{
    return find_function(name, &(struct error){0}) != NULL;
}

static int parse_with(struct builtin *builtin, json_t *with, struct error *err)
{
    const struct builtin_function *function = builtin->function;
    if (keys_check(with, function->keys, err) < 0)
        return -1;
    for (size_t i = 0; i < BUILTIN_OPERANDS_MAX && function->operands[i].key; i++) {
        const char *field = keys_get_text(with, function->operands[i].key);
        builtin->fields[builtin->field_count++] =
            memory_copy_text(field ? field : function->operands[i].field);
    }
    return function->parse ? function->parse(&builtin->settings, with, err) : 0;
}

static json_t *declare_results(struct builtin *builtin)
{
    json_t *fields = json_object();
    const struct builtin_result *results = builtin->function->results;
    for (size_t i = 0; i < BUILTIN_RESULTS_MAX && results[i].name; i++, builtin->result_count++)
        json_object_set_new(fields, results[i].name,
                            json_pack("{ssss*}", "type", "float", "unit", results[i].unit));
    return fields;
}

/* Other settings are left out: goods are no fresher for a corrected limit. */
static uint64_t state_format(const struct builtin *builtin)
{
    const char *name = builtin->function->name;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), STATE_VERSION);
    for (size_t i = 0; i < builtin->field_count; i++)
        hash = XXH3_64bits_withSeed(builtin->fields[i], strlen(builtin->fields[i]), hash);
    return hash;
}

int builtin_parse(struct process *process, const char *name, json_t *with, struct error *err)
{
    const struct builtin_function *function = find_function(name, err);
    if (!function)
        return -1;
    struct builtin *builtin = process->builtin = memory_new(1, sizeof *builtin);
    builtin->function = function;
    with = with ? json_incref(with) : json_object();
    int result = parse_with(builtin, with, err);
    json_decref(with);
    if (result < 0)
        return error_prefix(err, "with");
    process->computation.type = &builtin_operator;
    process->computation.fields = declare_results(builtin);
    process->computation.state_format = state_format(builtin);
    return 0;
}

void builtin_free(struct builtin *builtin)
{
    for (size_t i = 0; builtin && i < builtin->field_count; i++)
        free(builtin->fields[i]);
    free(builtin);
}
