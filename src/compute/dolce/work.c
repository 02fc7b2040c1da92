#include "compute/dolce/work.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

#define ALL_TEXT_MAX (32 * MIB)

void work_clear(struct work *work)
{
    for (size_t i = 0; i < work->count; i++)
        free(work->blocks[i]);
    free(work->blocks);
}

void *work_new(struct work *work, size_t size)
{
    void *block = memory_new(1, size);
    ARRAY_PUSH(work->blocks, work->count, work->capacity, block);
    return block;
}

const char *work_keep(struct work *work, char *text)
{
    size_t length = strlen(text);
    work->text_bytes += length;
    if (length > WORK_TEXT_MAX)
        work_fail(work, work->line, "an expression is too long: as a rule's, it may have %d bytes",
                  WORK_TEXT_MAX);
    if (work->text_bytes > ALL_TEXT_MAX)
        work_fail(work, work->line, "the program is too large: split it");
    if (work->has_failed) {
        free(text);
        return "";
    }
    ARRAY_PUSH(work->blocks, work->count, work->capacity, text);
    return text;
}

void work_fail(struct work *work, int line, const char *format, ...)
{
    if (work->has_failed)
        return;
    work->has_failed = true;
    char message[sizeof work->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_format(work->err, ERROR_INVALID, "%s", message);
    (void)error_prefix(work->err, "%s:%d", work->path, line);
}

void work_refuse(struct work *work, int line, const char *construct, const char *advice)
{
    work_fail(work, line, "%s is not supported%s%s", construct, advice ? ": " : "",
              advice ? advice : "");
}
