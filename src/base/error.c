#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, ": %s", cause);
}

void error_format(struct error *err, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->code = code;
}

void error_format_system(struct error *err, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);

    char words[128];
    append_cause(err, strerror_r(number, words, sizeof words));
    if (number == ENOSPC || number == EDQUOT)
        err->code = ERROR_FULL;
    else
        err->code = number == ENOENT ? ERROR_NOT_FOUND : ERROR_IO;
}

void error_format_prefix(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    append_cause(err, cause.message);
}
