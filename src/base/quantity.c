#include "base/quantity.h"

#include "base/clock.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room to add a quantity to a time. */
#define QUANTITY_MAX 1e18

struct unit {
    const char *suffix;
    int64_t factor;
};

static bool parse_with_unit(const char *text, const struct unit *units, int64_t *value)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    end += *end == ' ';
    for (; units->suffix; units++) {
        double scaled = number * (double)units->factor;
        if (strcmp(end, units->suffix) == 0 && scaled >= 1 && scaled <= QUANTITY_MAX) {
            *value = (int64_t)(scaled + 0.5);
            return true;
        }
    }
    return false;
}

int quantity_parse_duration(const char *text, int64_t *duration, struct error *err)
{
    static const struct unit units[] = {{"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE},
                                        {"h", HOUR},         {"d", DAY},    {0}};
    if (parse_with_unit(text, units, duration))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "\"%s\" is not a duration such as 250ms, 10s, 5m, 1h or 30d", text);
}

int quantity_parse_size(const char *text, int64_t *size, struct error *err)
{
    static const struct unit units[] = {
        {"KB", 1 << 10}, {"MB", 1 << 20}, {"GB", 1 << 30}, {"TB", INT64_C(1) << 40}, {0}};
    if (parse_with_unit(text, units, size))
        return 0;
    return error_set(err, ERROR_INVALID, "\"%s\" is not a size such as 64MB or 10GB", text);
}

int quantity_parse_count(const char *text, int64_t *count, struct error *err)
{
    errno = 0;
    *count = strtoll(text, NULL, 10);
    if (*text && !text[strspn(text, "0123456789")] && errno == 0)
        return 0;
    return error_set(err, ERROR_INVALID, "\"%s\" is not a whole number", text);
}
