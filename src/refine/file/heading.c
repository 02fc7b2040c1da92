#include "refine/file/heading.h"

#include "reading/unit.h"
#include "refine/file/cell.h"
#include "refine/file/words.h"

#include <inttypes.h>

#define SUBHEADINGS_MAX 4
#define CANDIDATES_MAX 16

static enum likeness likeness_to_time(const struct sample_cell *cell)
{
    if (cell->look > LOOK_WORD)
        return LIKENESS_NONE;
    return words_time_role(cell->text) == ROLE_YEAR ? LIKENESS_PLAIN : words_like_time(cell->text);
}

/* The first of the cells that are most like a time's name, or SHEET_NO_COLUMN. */
static size_t find_time_name(const struct sample_row *row, enum likeness *likeness)
{
    size_t found = SHEET_NO_COLUMN;
    *likeness = LIKENESS_NONE;
    for (size_t i = 0; i < row->used; i++) {
        enum likeness own = likeness_to_time(&row->cells[i]);
        if (own > *likeness) {
            *likeness = own;
            found = i;
        }
    }
    return found;
}

static bool names_its_time(const struct sample *sample, const struct sample_row *row)
{
    enum likeness likeness = LIKENESS_NONE;
    size_t column = find_time_name(row, &likeness);
    return likeness >= LIKENESS_FAIR && column < sample->model->count &&
           look_is_value(sample->looks[column]);
}

static bool may_be_data(const struct sample *sample, const struct sample_row *row)
{
    struct sample_fit fit = sample_fit(sample, row);
    if (row->is_comment || fit.matches == 0)
        return false;
    if (sample->model->date != SHEET_NO_COLUMN)
        return fit.has_date;
    return fit.matches > fit.words && !names_its_time(sample, row);
}

static size_t find_sure_data(const struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        struct sample_fit fit = sample_fit(sample, row);
        if (may_be_data(sample, row) && fit.matches * 2 > sample->value_columns &&
            row->count == sample->model->count)
            return i;
    }
    return (size_t)(sample->model - sample->rows);
}

/* In a heading, "MM" and "m" are no missing values. */
static bool is_word(const struct sample_cell *cell)
{
    return cell->look == LOOK_WORD ||
           (cell->look == LOOK_MISSING && cell_is_one_of(cell->text, "m mm"));
}

static bool is_unit(struct slice text)
{
    struct unit unit;
    struct error ignored;
    return strchr("[(%", text.data[0]) || unit_find(text, &unit, &ignored) == 0;
}

static bool repeats_earlier(const struct sample_row *row, size_t column)
{
    for (size_t i = 0; i < column; i++)
        if (slice_equal(row->cells[i].text, row->cells[column].text))
            return true;
    return false;
}

static bool may_be_names(const struct sample *sample, const struct sample_row *row)
{
    size_t width = sample->model->count;
    size_t filled = 0;
    for (size_t i = 0; i < row->used; i++)
        filled += row->cells[i].text.length > 0;
    struct sample_fit fit = sample_fit(sample, row);
    bool is_index_and_one = row->count == width && row->cells[0].look == LOOK_EMPTY;
    if (may_be_data(sample, row) || filled * 3 < sample->model->used ||
        (filled < MIN(sample->model->used, 2) && !is_index_and_one))
        return false;
    if (row->is_comment && (row->used > width || row->count < sample->model->used))
        return false;
    /* Names may be numbers too, such as depths. */
    return fit.words > fit.matches || names_its_time(sample, row) ||
           (is_index_and_one && sample->model->date == 0 && row < sample->model) ||
           (row->values == 0 && row->cells[row->used - 1].look == LOOK_WORD);
}

/* Names differ from one another, are no units, are as many as the cells, and name a time. */
static long score_names(const struct sample *sample, const struct sample_row *row)
{
    size_t width = sample->model->count;
    enum likeness likeness = LIKENESS_NONE;
    find_time_name(row, &likeness);
    long score = 3L * likeness - row->is_comment;
    for (size_t i = 0; i < MIN(row->used, width); i++) {
        const struct sample_cell *cell = &row->cells[i];
        if (is_word(cell) && !repeats_earlier(row, i))
            score += is_unit(cell->text) ? 1 : 2;
    }
    size_t misfit = row->used > width ? row->used - width : width - MIN(width, row->count);
    return score - (long)MIN(misfit, 4);
}

/* Looks upwards from the data. Of two rows that are as good, the upper has the names. */
static const struct sample_row *find_names(const struct sample *sample, size_t sure)
{
    const struct sample_row *best = NULL;
    long best_score = 0;
    long distance = 0;
    for (size_t i = sure, seen = 0; i-- > 0 && seen < CANDIDATES_MAX;) {
        const struct sample_row *row = &sample->rows[i];
        if (best && row->used == 0 && names_its_time(sample, best))
            break;
        distance += best && row->used == 0;
        if (row->used == 0 || !may_be_names(sample, row))
            continue;
        long score = score_names(sample, row) - distance;
        if (!best || score >= best_score) {
            best = row;
            best_score = score;
        }
        seen++;
    }
    return best;
}

/* A preamble may be a little table of its own, whose row of values passes for data. */
static const struct sample_row *find_names_below(const struct sample *sample, size_t sure)
{
    for (size_t i = sure + 1; i < MIN(sample->count, sure + SUBHEADINGS_MAX); i++)
        if (sample->rows[i].values == 0 && names_its_time(sample, &sample->rows[i]) &&
            may_be_names(sample, &sample->rows[i]))
            return &sample->rows[i];
    return NULL;
}

static const struct sample_row *choose_names(const struct sample *sample, size_t sure)
{
    const struct sample_row *above = find_names(sample, sure);
    const struct sample_row *below =
        above && !names_its_time(sample, above) ? find_names_below(sample, sure) : NULL;
    return below ? below : above;
}

/* Names that repeat are told apart by the row above, as in "Hi" and "Low" over "Temp". */
static const struct sample_row *find_first_halves(const struct sample *sample,
                                                  const struct sample_row *names)
{
    if (names == sample->rows || names[-1].values > 0 || names[-1].is_comment ||
        names[-1].count != names->count || names[-1].used < 2)
        return NULL;
    for (size_t i = 0; i < names->used; i++)
        if (names->cells[i].look == LOOK_WORD && repeats_earlier(names, i) &&
            names[-1].cells[i].look != LOOK_EMPTY)
            return names - 1;
    return NULL;
}

static bool is_subheading(const struct sample *sample, const struct sample_row *row)
{
    struct sample_fit fit = sample_fit(sample, row);
    size_t date = sample->model->date;
    bool has_broken_date = date < row->count && cell_starts_with_digit(row->cells[date].text) &&
                           row->cells[date].text.length > 4;
    return row->is_comment || (!may_be_data(sample, row) && !has_broken_date &&
                               (fit.matches == 0 || fit.matches * 2 < fit.words));
}

/* Under the names may stand units, a rule of dashes, and rows such as a logger's "Avg, Max". */
static void pass_subheadings(const struct sample *sample, struct heading *heading)
{
    size_t i = (size_t)(heading->names - sample->rows) + 1;
    for (size_t seen = 0; i < sample->count && seen < SUBHEADINGS_MAX; i++) {
        const struct sample_row *row = &sample->rows[i];
        if (row->used == 0)
            continue;
        if (!is_subheading(sample, row))
            break;
        seen++;
        bool is_whole = row->used <= sample->model->count && row->count >= heading->names->used;
        for (size_t j = 0; is_whole && !heading->units && j < row->used; j++)
            if (is_word(&row->cells[j]) && is_unit(row->cells[j].text))
                heading->units = row;
    }
    heading->first_data = i;
}

static bool has_row_labels(const struct sample *sample)
{
    const struct sample_row *last = NULL;
    size_t longer = 0;
    size_t rows = 0;
    for (const struct sample_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (!sample_in_body(sample, row))
            continue;
        if (last && slice_equal(last->cells[0].text, row->cells[0].text))
            return false;
        last = row;
        longer += row->used == row->count;
        rows++;
    }
    return longer * 2 > rows;
}

static bool is_shifted(const struct sample *sample, const struct sample_row *names)
{
    size_t width = sample->model->count;
    if (names->used >= width)
        return false;
    enum likeness likeness = LIKENESS_NONE;
    size_t time = find_time_name(names, &likeness);
    if (likeness > LIKENESS_NONE && sample->looks[time] >= LOOK_CLOCK &&
        sample->looks[time + 1] != LOOK_DATE)
        return false;
    if (likeness > LIKENESS_NONE && sample->looks[time + 1] == LOOK_DATE)
        return sample->looks[time] != LOOK_DATE;
    /* An epoch under its name is no row number. */
    if (likeness >= LIKENESS_FAIR && time == 0 && sample->model->cells[0].text.length >= 8)
        return false;
    return names->count + 1 == width && has_row_labels(sample);
}

int heading_find(const struct sample *sample, const struct import_options *options,
                 struct heading *heading, struct error *err)
{
    *heading = (struct heading){0};
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].line == options->header_line && sample->rows[i].used > 0)
            heading->names = &sample->rows[i];
    if (options->header_line && !heading->names)
        return error_set(err, ERROR_INVALID,
                         "--header: no row near the top of the file starts on line %" PRIu64,
                         options->header_line);
    size_t sure = find_sure_data(sample);
    if (!heading->names && !options->lacks_header)
        heading->names = choose_names(sample, sure);
    if (heading->names) {
        pass_subheadings(sample, heading);
        heading->first_halves = find_first_halves(sample, heading->names);
        heading->is_shifted = is_shifted(sample, heading->names);
        return 0;
    }
    while (heading->first_data < sure && is_subheading(sample, &sample->rows[heading->first_data]))
        heading->first_data++;
    return 0;
}
