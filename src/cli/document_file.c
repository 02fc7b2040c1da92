#include "cli/document_file.h"

#include "base/memory.h"
#include "catalog/notation.h"
#include "compute/dolce/dolce.h"

#include <strings.h>

#define FILE_BYTES_MAX (16 * MIB)

static bool ends_in(const char *name, const char *ending)
{
    const char *own = strrchr(name, '.');
    return own && strcasecmp(own, ending) == 0;
}

bool document_file_is_dolce(const char *path)
{
    return ends_in(path, DOLCE_ENDING);
}

bool document_file_is_listed(const char *name)
{
    return name[0] != '.' && (ends_in(name, ".yaml") || ends_in(name, ".yml") ||
                              ends_in(name, ".json") || document_file_is_dolce(name));
}

json_t *document_file_read(const char *path, const char *name, const char *events,
                           struct error *err)
{
    struct buffer text = {0};
    json_t *entries = NULL;
    if (command_read_input(path, FILE_BYTES_MAX, &text, err) >= 0)
        entries = document_file_is_dolce(path)
                      ? dolce_compile(buffer_slice(&text), name, events, err)
                      : notation_read(buffer_slice(&text), name, err);
    buffer_free(&text);
    return entries;
}
