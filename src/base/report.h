/* Lines for the operator, on standard error. Any thread. ("Log" means the message log.) */
#pragma once

#include "base/error.h"

enum report_level {
    REPORT_INFO,
    REPORT_WARNING,
    REPORT_ERROR,
    REPORT_NOTHING,
};

/* Control characters are replaced, so that users' text cannot forge a line. */
void report(enum report_level level, const char *format, ...) PRINTF_LIKE(2);

/* Hides what is below `level`. Call it before starting threads. */
void report_set_threshold(enum report_level level);
