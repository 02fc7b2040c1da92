#include "base/report.h"

#include "base/clock.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

static enum report_level threshold = REPORT_INFO;

void report_set_threshold(enum report_level level)
{
    threshold = level;
}

void report(enum report_level level, const char *format, ...)
{
    static const char *const labels[] = {"", "warning: ", "error: "};
    if (level < threshold || level == REPORT_NOTHING)
        return;

    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';

    char time[TIMESTAMP_SIZE];
    timestamp_format(clock_now() / SECOND * SECOND, time);
    fprintf(stderr, "%s %s%s\n", time, labels[level], line);
}
