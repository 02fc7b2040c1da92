#include "refine/file/options.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/time_parts.h"
#include "refine/file/csv.h"
#include "refine/stream.h"

#include <ctype.h>

const char *const import_option_names[IMPORT_OPTIONS] = {
    "device",  "device-column", "time-column", "time-format", "date-order", "zone",    "missing",
    "decimal", "separator",     "encoding",    "header",      "columns",    "records",
};

/* A list of these ends with a zeroed one. */
struct choice {
    const char *word;
    int64_t value;
};

static bool choose(const char *text, const struct choice *choices, int64_t *value)
{
    while (choices->word && !slice_is_any_case(slice_of(text), choices->word))
        choices++;
    *value = choices->value;
    return choices->word != NULL;
}

int import_parse_zone(const char *text, struct zone **zone, int64_t *offset, struct error *err)
{
    struct slice rest = slice_of(text);
    struct time_parts parts = {0};
    if (!time_take_word(&rest, "UTC"))
        time_take_word(&rest, "GMT");
    if (*text && (rest.length == 0 || (strchr("+-", rest.data[0]) &&
                                       time_take_zone(&rest, &parts) && rest.length == 0))) {
        *offset = parts.offset;
        return 0;
    }
    *zone = zone_load(text, err);
    return *zone ? 0 : -1;
}

static int check_zone(const char *text, struct error *err)
{
    struct zone *zone = NULL;
    int64_t offset = 0;
    int result = import_parse_zone(text, &zone, &offset, err);
    zone_free(zone);
    return result;
}

static int check_encoding(const char *text, struct error *err)
{
    struct decoder *decoder = decoder_new(text, err);
    int result = decoder ? 0 : -1;
    decoder_free(decoder);
    return result;
}

static int check_separator(struct import_options *options, const char *text, struct error *err)
{
    static const struct choice names[] = {{"tab", '\t'},  {"\\t", '\t'},      {"space", CSV_BLANKS},
                                          {"comma", ','}, {"semicolon", ';'}, {0}};
    int64_t named = 0;
    options->separator = (char)(choose(text, names, &named) ? named : text[0]);
    if (!named && (strlen(text) != 1 || isalnum((uint8_t)*text) || strchr("\"\r\n", *text)))
        return error_set(err, ERROR_INVALID, "it must be tab, space, or one mark such as ;");
    return 0;
}

static int check_header(struct import_options *options, const char *text, struct error *err)
{
    char *end = NULL;
    options->lacks_header = strcmp(text, IMPORT_NONE) == 0;
    options->header_line = strtoull(text, &end, 10);
    if (!options->lacks_header && (*end || !isdigit((uint8_t)*text) || options->header_line == 0))
        return error_set(err, ERROR_INVALID, "it must be a line's number, or " IMPORT_NONE);
    return 0;
}

static int check_option(struct import_options *options, enum import_option option, const char *text,
                        struct error *err)
{
    static const struct choice orders[] = {
        {"dmy", DATE_DAY_FIRST}, {"mdy", DATE_MONTH_FIRST}, {"ymd", DATE_YEAR_FIRST}, {0}};
    static const struct choice marks[] = {
        {".", '.'}, {"point", '.'}, {",", ','}, {"comma", ','}, {0}};
    static const struct choice units[] = {{"s", SECOND},   {"ms", MILLISECOND},
                                          {"us", 1},       {"ns", IMPORT_NANOSECOND},
                                          {"serial", DAY}, {0}};
    int64_t value = 0;
    switch (option) {
    case IMPORT_DEVICE:
        if (strlen(text) > STREAM_DEVICE_MAX)
            return error_set(err, ERROR_INVALID, "it is longer than %d bytes", STREAM_DEVICE_MAX);
        return *text ? 0 : error_set(err, ERROR_INVALID, "it is empty");
    case IMPORT_TIME_FORMAT:
        return choose(text, units, &options->time_unit) ? 0 : time_format_check(text, err);
    case IMPORT_DATE_ORDER:
        if (!choose(text, orders, &value))
            return error_set(err, ERROR_INVALID, "it must be dmy, mdy or ymd");
        options->order = (enum date_order)value;
        return 0;
    case IMPORT_DECIMAL:
        if (!choose(text, marks, &value))
            return error_set(err, ERROR_INVALID, "it must be point or comma");
        options->decimal = (char)value;
        return 0;
    case IMPORT_ZONE:
        return check_zone(text, err);
    case IMPORT_SEPARATOR:
        return check_separator(options, text, err);
    case IMPORT_ENCODING:
        return check_encoding(text, err);
    case IMPORT_HEADER:
        return check_header(options, text, err);
    default:
        return 0;
    }
}

int import_options_check(struct import_options *options, struct error *err)
{
    options->order = DATE_ORDERS;
    if (options->given[IMPORT_DEVICE] && options->given[IMPORT_DEVICE_COLUMN])
        return error_set(err, ERROR_INVALID, "give --device or --device-column, not both");
    for (enum import_option option = 0; option < IMPORT_OPTIONS; option++) {
        const char *text = options->given[option];
        if (text && !text_is_utf8(slice_of(text)))
            return error_set(err, ERROR_INVALID, "--%s is not UTF-8", import_option_names[option]);
        if (text && check_option(options, option, text, err) < 0)
            return error_prefix(err, "--%s", import_option_names[option]);
    }
    return 0;
}
