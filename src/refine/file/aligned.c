#include "refine/file/aligned.h"

#define WIDTH_MAX 4096

/* What stands at a place in the lines. */
enum {
    INK_NAME = 1,
    INK_DATA = 2,
};

static size_t place_of(const struct sample_row *row, const char *at)
{
    size_t place = 0;
    for (const char *byte = row->raw.data; byte < at; byte++)
        place += ((uint8_t)*byte & 0xc0) != 0x80;
    return place;
}

/* False for a row whose places cannot be told. */
static bool mark_row(const struct sample_row *row, uint8_t ink, uint8_t places[WIDTH_MAX])
{
    if (row->raw.length >= WIDTH_MAX || slice_contains(row->raw, '\t') ||
        slice_contains(row->raw, '"'))
        return false;
    for (size_t i = 0; i < row->used; i++) {
        struct slice text = row->cells[i].text;
        size_t end = place_of(row, text.data + text.length);
        for (size_t place = place_of(row, text.data); place < end; place++)
            places[place] |= ink;
    }
    return true;
}

struct stretch {
    size_t start, end;
    uint8_t ink;
};

static bool next_stretch(const uint8_t places[WIDTH_MAX], struct stretch *stretch)
{
    size_t at = stretch->end;
    while (at < WIDTH_MAX && !places[at])
        at++;
    *stretch = (struct stretch){at, at, 0};
    for (; stretch->end < WIDTH_MAX && places[stretch->end]; stretch->end++)
        stretch->ink |= places[stretch->end];
    return stretch->ink != 0;
}

/* One space apart, two stretches are one column unless each has both a name and data. */
static void cut(const uint8_t places[WIDTH_MAX], struct dialect *dialect)
{
    size_t capacity = 0;
    struct stretch column = {0};
    next_stretch(places, &column);
    for (struct stretch next = column; next_stretch(places, &next);) {
        bool are_whole = (column.ink & next.ink) == (INK_NAME | INK_DATA);
        if (are_whole || next.start - column.end > 1) {
            ARRAY_PUSH(dialect->cuts, dialect->cut_count, capacity, column.end);
            column = next;
        } else {
            column = (struct stretch){column.start, next.end, column.ink | next.ink};
        }
    }
}

static size_t column_at(const struct dialect *dialect, size_t place)
{
    size_t column = 0;
    while (column < dialect->cut_count && place >= dialect->cuts[column])
        column++;
    return column;
}

/* Lines that only happen to have some spaces in common would put two values in one cell. */
static bool parts_values(const struct dialect *dialect, const struct sample_row *row)
{
    for (size_t i = 1; i < row->used; i++)
        if (look_is_value(row->cells[i - 1].look) && look_is_value(row->cells[i].look) &&
            column_at(dialect, place_of(row, row->cells[i - 1].text.data)) ==
                column_at(dialect, place_of(row, row->cells[i].text.data)))
            return false;
    return true;
}

bool aligned_find_cuts(const struct sample *sample, const struct heading *heading,
                       struct dialect *dialect)
{
    uint8_t places[WIDTH_MAX] = {0};
    const struct sample_row *first = sample->rows + heading->first_data;
    const struct sample_row *end = sample->rows + sample->count;
    bool lines_up = heading->names && mark_row(heading->names, INK_NAME, places);
    for (const struct sample_row *row = first; lines_up && row < end; row++)
        lines_up = !sample_may_be_row(sample, row) || mark_row(row, INK_DATA, places);
    if (lines_up)
        cut(places, dialect);
    for (const struct sample_row *row = first; lines_up && row < end; row++)
        lines_up = !sample_may_be_row(sample, row) || parts_values(dialect, row);
    if (!lines_up)
        dialect->cut_count = 0;
    return dialect->cut_count > 0;
}
