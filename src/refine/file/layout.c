#include "refine/file/layout.h"

#include "refine/file/aligned.h"
#include "refine/file/cell.h"

#include <ctype.h>
#include <inttypes.h>

void layout_free(struct layout *layout)
{
    sample_free(&layout->sample);
    free(layout->dialect.cuts);
}

/* Excel reads a first line such as "sep=;". */
static char hinted_separator(struct slice text)
{
    struct slice line = source_first_line(text);
    if (slice_starts_with(line, SLICE("\"")))
        line = slice_after(line, 1);
    return (char)(line.length > 4 && strncasecmp(line.data, "sep=", 4) == 0 ? line.data[4] : 0);
}

static bool may_have_decimal_commas(struct slice text)
{
    size_t commas = 0;
    size_t between_digits = 0;
    for (size_t i = 1; i + 1 < text.length; i++) {
        commas += text.data[i] == ',';
        between_digits += text.data[i] == ',' && isdigit((uint8_t)text.data[i - 1]) &&
                          isdigit((uint8_t)text.data[i + 1]);
    }
    return between_digits * 10 >= commas * 9;
}

/* The right one leaves the most numbers and times standing whole. Blanks are in every file, so
 * they must do twice as well, and so must commas that may all be decimal ones. */
static char find_separator(struct slice text, const struct import_options *options)
{
    static const char separators[] = {',', '\t', ';', '|', CSV_BLANKS};
    char best = separators[0];
    size_t best_score = 0;
    for (size_t i = 0; i < sizeof separators; i++) {
        if (!slice_contains(text, separators[i]) || separators[i] == options->decimal)
            continue;
        struct sample sample;
        sample_take(&sample, text, &(struct dialect){.separator = separators[i]}, options);
        bool is_doubtful =
            separators[i] == CSV_BLANKS || (separators[i] == ',' && may_have_decimal_commas(text));
        size_t score = sample.value_bytes * (is_doubtful ? 1 : 2);
        if (score > best_score) {
            best = separators[i];
            best_score = score;
        }
        sample_free(&sample);
    }
    return best;
}

static int read_top(struct layout *layout, struct slice text, const struct import_options *options,
                    struct error *err)
{
    sample_free(&layout->sample);
    sample_take(&layout->sample, text, &layout->dialect, options);
    if (layout->sample.model)
        return heading_find(&layout->sample, options, &layout->heading, err);
    /* With no value to go by, the first row that is as wide as the last has the names. */
    const struct sample *sample = &layout->sample;
    size_t last = sample->count - 1;
    while (last > 0 && sample->rows[last].used == 0)
        last--;
    size_t first = 0;
    while (first < last &&
           (options->header_line ? sample->rows[first].line != options->header_line
                                 : sample->rows[first].used < sample->rows[last].used ||
                                       sample->rows[first].is_comment))
        first++;
    layout->heading = options->lacks_header
                          ? (struct heading){.first_data = first}
                          : (struct heading){&sample->rows[first], .first_data = first + 1};
    return 0;
}

static bool names_fit(const struct layout *layout)
{
    const struct heading *heading = &layout->heading;
    return !heading->names ||
           heading->names->count + heading->is_shifted == layout->sample.model->count;
}

static bool is_ragged(const struct layout *layout)
{
    const struct sample *sample = &layout->sample;
    for (size_t i = layout->heading.first_data; i < sample->count; i++)
        if (sample_may_be_row(sample, &sample->rows[i]) &&
            sample->rows[i].count != sample->model->count)
            return true;
    return false;
}

/* Blanks also stand inside times, names and texts, and for cells that are missing. */
static int settle_blanks(struct layout *layout, struct slice text,
                         const struct import_options *options, struct error *err)
{
    bool fits_apart = names_fit(layout) && !layout->heading.is_shifted;
    if (fits_apart && !is_ragged(layout))
        return 0;
    layout->dialect.joins_clock = true;
    if (read_top(layout, text, options, err) < 0)
        return -1;
    if (!layout->sample.model || (names_fit(layout) && !is_ragged(layout)))
        return 0;
    bool fits_joined = names_fit(layout);
    const struct sample_row *names = layout->heading.names;
    struct import_options settled = *options;
    settled.header_line = names ? names->line : 0;
    if (aligned_find_cuts(&layout->sample, &layout->heading, &layout->dialect))
        return read_top(layout, text, &settled, err);
    if (!fits_apart && !fits_joined && !options->given[IMPORT_COLUMNS])
        return error_set(err, ERROR_INVALID,
                         "line %" PRIu64 " has %zu names for rows of %zu cells, and they do not "
                         "line up: give the names with --columns, or the --separator",
                         settled.header_line, names ? names->count : 0,
                         layout->sample.model->count);
    layout->dialect.joins_clock = !fits_apart;
    return read_top(layout, text, options, err);
}

int layout_find(struct layout *layout, struct slice text, const struct import_options *options,
                struct error *err)
{
    char separator = (char)(options->separator ? options->separator : hinted_separator(text));
    *layout = (struct layout){0};
    layout->dialect.separator = (char)(separator ? separator : find_separator(text, options));
    if (read_top(layout, text, options, err) < 0)
        return -1;
    return layout->dialect.separator == CSV_BLANKS && layout->sample.model
               ? settle_blanks(layout, text, options, err)
               : 0;
}
