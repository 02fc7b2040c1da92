#include "refine/file/sample.h"

#include "refine/file/cell.h"

#define ROWS_MAX 5000
#define VALUE_ROWS_MAX 400
#define CELLS_MAX 200000

static struct sample_row make_row(const struct cells *cells, const struct import_options *options)
{
    struct sample_row row = {.count = cells->count, .used = cells->used, .date = SHEET_NO_COLUMN};
    struct slice unescaped = buffer_slice(&cells->unescaped);
    row.cells = memory_new(cells->count, sizeof *row.cells);
    row.unescaped = slice_copy(unescaped);
    for (size_t i = 0; i < cells->count; i++) {
        struct slice text = cells->list[i].text;
        size_t offset = (uintptr_t)text.data - (uintptr_t)unescaped.data;
        if (offset < unescaped.length)
            text.data = row.unescaped + offset;
        enum look look = dialect_look(text, options);
        row.cells[i] = (struct sample_cell){text, look};
        row.values += look_is_value(look);
        if (look == LOOK_DATE && row.date == SHEET_NO_COLUMN)
            row.date = i;
    }
    return row;
}

static size_t count_value_bytes(const struct sample_row *row)
{
    size_t bytes = 0;
    for (size_t i = 0; row->count > 1 && i < row->count; i++)
        bytes += look_is_value(row->cells[i].look) ? row->cells[i].text.length : 0;
    return bytes + (row->count > 1);
}

static void take_rows(struct sample *sample, struct slice text, const struct dialect *dialect,
                      const struct import_options *options)
{
    struct cells cells = {0};
    size_t cell_count = 0;
    size_t value_rows = 0;
    for (uint64_t line = 1; text.length > 0 && sample->count < ROWS_MAX &&
                            value_rows < VALUE_ROWS_MAX && cell_count < CELLS_MAX;) {
        size_t mark = sample->has_comments ? dialect_comment_mark(text) : 0;
        size_t length = mark + dialect_split(dialect, slice_after(text, mark), &cells);
        struct sample_row row = make_row(&cells, options);
        row.raw = (struct slice){text.data, length};
        row.line = line;
        row.is_comment = mark > 0;
        ARRAY_PUSH(sample->rows, sample->count, sample->capacity, row);
        sample->value_bytes += row.is_comment ? 0 : count_value_bytes(&row);
        value_rows += !row.is_comment && row.values > 0;
        cell_count += row.count;
        line += source_count_lines(row.raw);
        text = slice_after(text, length);
    }
    cells_free(&cells);
}

static bool are_alike(const struct sample_row *model, const struct sample_row *row)
{
    return !row->is_comment && row->values > 0 && row->count == model->count &&
           row->date == model->date;
}

bool sample_in_body(const struct sample *sample, const struct sample_row *row)
{
    return are_alike(sample->model, row);
}

bool sample_may_be_row(const struct sample *sample, const struct sample_row *row)
{
    if (row->is_comment || row->values == 0)
        return false;
    return sample->model->date != SHEET_NO_COLUMN ? row->date != SHEET_NO_COLUMN
                                                  : row->cells[0].look == sample->looks[0];
}

/* Of two shapes that weigh the same, the later is the table and the earlier its preamble. */
static void choose_model(struct sample *sample)
{
    size_t best = 0;
    const struct sample_row *end = sample->rows + sample->count;
    for (const struct sample_row *model = sample->rows; model < end; model++) {
        size_t weight = 0;
        for (const struct sample_row *row = model; are_alike(model, model) && row < end; row++)
            if (are_alike(model, row))
                weight += MIN(row->values, 3) + (row->date != SHEET_NO_COLUMN ? 4 : 0);
        if (weight > 0 && weight >= best) {
            best = weight;
            sample->model = model;
        }
    }
}

static void find_looks(struct sample *sample)
{
    sample->looks = memory_new(sample->model->count, sizeof *sample->looks);
    for (size_t column = 0; column < sample->model->count; column++) {
        size_t counts[LOOKS] = {0};
        for (size_t i = 0; i < sample->count; i++)
            if (sample_in_body(sample, &sample->rows[i]))
                counts[sample->rows[i].cells[column].look]++;
        enum look most = counts[LOOK_MISSING] ? LOOK_MISSING : LOOK_EMPTY;
        for (enum look look = LOOK_WORD; look < LOOKS; look++)
            if (counts[look] > 0 && (most < LOOK_WORD || counts[look] >= counts[most]))
                most = look;
        sample->looks[column] = most;
        sample->value_columns += look_is_value(most);
    }
}

/* Where a device is called #1, or rows are numbered so, every row would be a comment. */
static bool is_all_comments(const struct sample *sample)
{
    size_t dated = 0;
    for (size_t i = 0; i < sample->count; i++)
        dated += sample->rows[i].date != SHEET_NO_COLUMN && sample->rows[i].date > 0;
    return !sample->model && dated > 0 && dated * 2 >= sample->count;
}

void sample_take(struct sample *sample, struct slice text, const struct dialect *dialect,
                 const struct import_options *options)
{
    *sample = (struct sample){.has_comments = true};
    take_rows(sample, text, dialect, options);
    choose_model(sample);
    if (is_all_comments(sample)) {
        sample_free(sample);
        take_rows(sample, text, dialect, options);
        choose_model(sample);
    }
    if (sample->model)
        find_looks(sample);
}

void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        free(sample->rows[i].cells);
        free(sample->rows[i].unescaped);
    }
    free(sample->rows);
    free(sample->looks);
    *sample = (struct sample){0};
}

struct sample_fit sample_fit(const struct sample *sample, const struct sample_row *row)
{
    struct sample_fit fit = {0};
    size_t date = sample->model->date;
    for (size_t i = 0; i < MIN(row->count, sample->model->count); i++) {
        fit.matches += look_is_value(sample->looks[i]) && row->cells[i].look == sample->looks[i];
        fit.words += look_is_value(sample->looks[i]) && row->cells[i].look == LOOK_WORD;
    }
    fit.has_date = date < row->count && row->cells[date].look == LOOK_DATE;
    return fit;
}
