#include "refine/file/spacing.h"

#include "refine/file/aligned.h"
#include "refine/file/cell.h"

/* Copies the line with a tab for each space outside quotes, and returns how many those are. */
static size_t make_tabs(struct slice line, struct buffer *out)
{
    size_t count = 0;
    bool in_quotes = false;
    out->length = 0;
    buffer_append_slice(out, line);
    for (size_t i = 0; i < out->length; i++) {
        in_quotes ^= out->data[i] == '"';
        if (out->data[i] == ' ' && !in_quotes) {
            out->data[i] = '\t';
            count++;
        }
    }
    return count;
}

static bool is_single_spaced(const struct sample *sample, struct buffer *scratch)
{
    for (const struct sample_row *row = sample->rows; row < sample->rows + sample->count; row++)
        if (sample_in_body(sample, row) && make_tabs(row->raw, scratch) + 1 != row->count)
            return false;
    return true;
}

void spacing_find(struct spacing *spacing, const struct layout *layout)
{
    const struct sample *sample = &layout->sample;
    *spacing = (struct spacing){.dialect.separator = '\t'};
    if (layout->dialect.separator != CSV_BLANKS || layout->dialect.cut_count > 0 || !sample->model)
        return;
    if (is_single_spaced(sample, &spacing->line) ||
        (aligned_find_cuts(sample, &layout->heading, &spacing->dialect) &&
         spacing->dialect.cut_count + 1 == sample->model->count))
        spacing->width = sample->model->count;
}

void spacing_free(struct spacing *spacing)
{
    free(spacing->dialect.cuts);
    buffer_free(&spacing->line);
    cells_free(&spacing->cells);
}

static bool holds_up(const struct spacing *spacing, struct slice line)
{
    const struct cells *cells = &spacing->cells;
    size_t cuts = spacing->dialect.cut_count;
    if (cells->count != spacing->width || cells->is_misaligned || cells->has_open_quote)
        return false;
    if (cuts == 0)
        return true;
    /* Two numbers in one cell are one too many for the row, and no text. */
    struct cell_number number;
    for (size_t i = 0; i < cells->used; i++) {
        struct slice text = cells->list[i].text;
        const char *space = memchr(text.data, ' ', text.length);
        if (space && cell_read_any_number(slice_between(text.data, space), &number) &&
            cell_read_any_number(slice_trim(slice_between(space, text.data + text.length)),
                                 &number))
            return false;
    }
    /* A shorter line may have lost a cell together with its spaces. */
    return line.length > spacing->dialect.cuts[cuts - 1];
}

void spacing_cut_again(struct spacing *spacing, struct slice line, struct cells *cells)
{
    if (spacing->width == 0 || cells->count == spacing->width || slice_contains(line, '\t'))
        return;
    if (spacing->dialect.cut_count == 0) {
        make_tabs(line, &spacing->line);
        line = buffer_slice(&spacing->line);
    }
    dialect_split(&spacing->dialect, line, &spacing->cells);
    if (!holds_up(spacing, line))
        return;
    struct cells first = *cells;
    *cells = spacing->cells;
    spacing->cells = first;
}
