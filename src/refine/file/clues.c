#include "refine/file/clues.h"

#include "base/time_parts.h"
#include "refine/file/cell.h"
#include "refine/file/timing.h"

#include <math.h>

#define ROWS_MAX 2000
/* As spreadsheets number days: from 1954 to 2064. */
#define SERIAL_MIN 20000
#define SERIAL_MAX 60000
/* Before this, ten digits that spell a date and an hour are likelier an epoch. */
#define COMPACT_HOUR_MIN 1930010100.0

static void note_time(struct clue *clue, struct moment moment, size_t *count)
{
    clue->varies |= *count > 0 && moment.time != clue->last;
    clue->repeats |= *count > 0 && moment.time == clue->last;
    clue->has_time_of_day |= moment.time % DAY != 0;
    clue->last = moment.time;
    ++*count;
}

static void note_number(struct clue *clue, struct slice text, double value)
{
    struct moment moment = {0};
    clue->numbers++;
    bool is_padded = slice_starts_with(text, SLICE("0")) && !slice_contains(text, '.') &&
                     !slice_contains(text, ',');
    clue->padded_4 += is_padded && text.length == 4;
    clue->padded_6 += is_padded && text.length == 6;
    clue->fractions += value != floor(value);
    clue->past_24 += value > 24;
    clue->past_2400 += value > 2400;
    if (value >= SERIAL_MIN && value <= SERIAL_MAX &&
        timing_read_number(text, DAY, 0, &moment.time))
        note_time(clue, moment, &clue->serials);
    if (timing_read_number(text, 0, 0, &moment.time))
        note_time(clue, moment, &clue->epochs);
    clue->compact_hours +=
        value >= COMPACT_HOUR_MIN && text.length == strlen("2026013109") &&
        time_format_parse(CLUES_COMPACT_HOUR, text, &moment.time, &moment.has_zone);
}

static void note_cell(struct clue *clue, struct slice text, const char *format)
{
    struct moment moment = {0};
    struct cell_number number;
    struct time_parts parts = {0};
    clue->filled++;
    if (format && time_format_parse(format, text, &moment.time, &moment.has_zone))
        note_time(clue, moment, &clue->formatted);
    bool is_date = cell_read_time(text, DATE_ORDERS, &moment.time, &moment.has_zone);
    if (is_date && clue->formatted == 0)
        note_time(clue, moment, &clue->dates);
    clue->zoned += is_date && moment.has_zone;
    clue->months += time_format_parse(CLUES_MONTH, text, &moment.time, &moment.has_zone);
    clue->clocks += time_is_clock(cell_without_first_day(text));
    clue->meridiems += cell_is_one_of(text, "am pm");
    if (cell_read_any_number(text, &number) && number.unit.length == 0) {
        note_number(clue, is_date ? SLICE("") : text, strtod(number.json, NULL));
        clue->decimals = MAX(clue->decimals, number.decimals);
    }
    clue->zones += time_take_zone(&text, &parts) && text.length == 0;
}

static void widen(struct clues *clues, size_t count)
{
    clues->columns =
        memory_grow(clues->columns, &clues->capacity, count + 1, sizeof *clues->columns);
    while (clues->count < count)
        clues->columns[clues->count++] = (struct clue){0};
}

int clues_gather(struct clues *clues, struct sheet *sheet, const char *format, struct error *err)
{
    struct sheet_row row;
    int result = 0;
    while (clues->rows < ROWS_MAX && (result = sheet->operations->next(sheet, &row, err)) > 0) {
        widen(clues, sheet->column_count);
        clues->rows += row.kind == SHEET_ROW_CELLS;
        for (size_t i = 0; row.kind == SHEET_ROW_CELLS && i < row.count; i++)
            if (cell_absence(row.cells[i].text, NULL) == CELL_PRESENT)
                note_cell(&clues->columns[i], row.cells[i].text, format);
    }
    widen(clues, sheet->column_count);
    return result < 0 ? -1 : 0;
}
