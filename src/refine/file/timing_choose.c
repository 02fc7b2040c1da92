/* Finding the columns of the time. */
#include "refine/file/timing.h"

#include "catalog/keys.h"
#include "refine/file/cell.h"
#include "refine/file/clues.h"

#define YEAR_2000 (INT64_C(946684800) * SECOND)

struct choice {
    struct timing *timing;
    const struct sheet *sheet;
    const struct import_options *options;
    const struct clues *clues;
    const char *format; /* the option's, or else the stream's */
};

static void add(struct timing *timing, enum time_role role, size_t column)
{
    if (column == SHEET_NO_COLUMN)
        return;
    timing->roles[timing->count] = role;
    timing->columns[timing->count++] = column;
}

static bool is_serial(const struct choice *choice, size_t column)
{
    const struct clue *clue = &choice->clues->columns[column];
    return clue_is_nearly_all(clue, clue->serials) && clue_is_mostly(clue, clue->serials) &&
           !words_include(sheet_heading(choice->sheet, column),
                          "s ms us sec seconds min epoch unix");
}

/* Numbers are a time only under a time's name, or in a first column that has no name. */
static bool holds_moments(const struct choice *choice, size_t column, enum likeness likeness)
{
    const struct clue *clue = &choice->clues->columns[column];
    bool leads_unnamed = column == 0 && choice->sheet->columns[0].is_unnamed;
    if (clue_is_mostly(clue, clue->formatted))
        return true;
    if (clue_is_mostly(clue, clue->dates) && clue->numbers == 0)
        return true;
    if (clue_is_mostly(clue, clue->months))
        return likeness > LIKENESS_NONE ||
               words_time_role(sheet_heading(choice->sheet, column)) == ROLE_MONTH;
    if (clue_is_nearly_all(clue, clue->dates) || clue_is_nearly_all(clue, clue->compact_hours))
        return likeness > LIKENESS_NONE || (column == 0 && clue->varies && clue->numbers > 2 &&
                                            !words_like_code(sheet_heading(choice->sheet, 0)));
    if (likeness == LIKENESS_NONE)
        return leads_unnamed && clue_is_mostly(clue, clue->epochs) && clue->last > YEAR_2000;
    if (choice->options->time_unit)
        return clue_is_mostly(clue, clue->numbers);
    return clue_is_mostly(clue, clue->epochs + clue->dates) ||
           (is_serial(choice, column) &&
            (likeness == LIKENESS_PLAIN ||
             words_include(sheet_heading(choice->sheet, column),
                           "date time timestamp at updated lastupdated")));
}

/* Zero if it is no candidate. What changes from row to row beats a date of export or of birth. */
static int rank_moments(const struct choice *choice, size_t column)
{
    const struct clue *clue = &choice->clues->columns[column];
    struct slice heading = sheet_heading(choice->sheet, column);
    enum likeness likeness = words_like_time(heading);
    if (!holds_moments(choice, column, likeness))
        return 0;
    if (clue_is_mostly(clue, clue->clocks))
        return 1;
    /* The end of a period must not beat a start at midnight. */
    int precision = clue->has_time_of_day * (likeness == LIKENESS_SLIGHT ? 3 : 5);
    bool is_full = clue->filled * 2 > choice->clues->rows;
    bool is_absolute = clue->zoned > 0 || clue->epochs > 0 || words_include(heading, "utc gmt");
    return 1 + is_absolute + (clue->serials == 0) + 4 * (int)likeness + precision +
           3 * clue->varies + 32 * is_full + 64 * (clue->formatted > 0);
}

static size_t find_moments(const struct choice *choice)
{
    size_t best = SHEET_NO_COLUMN;
    int best_rank = 0;
    for (size_t i = 0; i < choice->clues->count; i++) {
        int rank = rank_moments(choice, i);
        best = rank > best_rank ? i : best;
        best_rank = MAX(rank, best_rank);
    }
    return best;
}

static size_t find_named(const struct choice *choice, enum time_role role)
{
    for (size_t i = 0; i < choice->clues->count; i++)
        if (choice->clues->columns[i].filled > 0 && !timing_uses(choice->timing, i) &&
            words_time_role(sheet_heading(choice->sheet, i)) == role)
            return i;
    return SHEET_NO_COLUMN;
}

/* "min" is also a minimum, and "mm" a month or some rain: such a part must follow the one above. */
static size_t find_following(const struct choice *choice, enum time_role role)
{
    size_t last = choice->timing->columns[choice->timing->count - 1];
    for (size_t i = last + 1, turn = 0; turn < 2; i = last - 1, turn++) {
        if (i >= choice->clues->count || timing_uses(choice->timing, i))
            continue;
        struct slice heading = sheet_heading(choice->sheet, i);
        if (words_time_role(heading) == role ||
            (role == ROLE_MINUTE && slice_is_any_case(heading, "mm")))
            return i;
    }
    size_t named = find_named(choice, role);
    return named != SHEET_NO_COLUMN && sheet_heading(choice->sheet, named).length > 3
               ? named
               : SHEET_NO_COLUMN;
}

static bool is_in_utc(const struct choice *choice, size_t column)
{
    return words_include(sheet_heading(choice->sheet, column), "utc gmt");
}

/* Under any name, times of day count if they stand beside the date, or the name is a time's. Where
 * a file has both local time and UTC, the date and the time of day must be of the same. */
static size_t find_clocks(const struct choice *choice)
{
    size_t date = choice->timing->columns[choice->timing->count - 1];
    size_t found = SHEET_NO_COLUMN;
    int best_rank = 0;
    for (size_t i = 0; i < choice->clues->count; i++) {
        const struct clue *clue = &choice->clues->columns[i];
        struct slice heading = sheet_heading(choice->sheet, i);
        enum likeness likeness = words_like_time(heading);
        if (!clue_is_mostly(clue, clue->clocks) ||
            words_include(heading, "min max high low duration") ||
            words_include(heading, "sunrise sunset peak"))
            continue;
        int rank = 1 + (i == date + 1) + 2 * (likeness == LIKENESS_PLAIN) +
                   4 * (is_in_utc(choice, i) == is_in_utc(choice, date));
        if ((likeness >= LIKENESS_FAIR || i == date + 1) && rank > best_rank) {
            found = i;
            best_rank = rank;
        }
    }
    return found;
}

/* "H" is also a humidity or a height, so it must follow a date that repeats, and look the part. */
static size_t find_hours(const struct choice *choice)
{
    size_t date = choice->timing->columns[choice->timing->count - 1];
    size_t named = find_named(choice, ROLE_HOUR);
    if (named != SHEET_NO_COLUMN || date + 1 >= choice->clues->count)
        return named;
    const struct clue *clue = &choice->clues->columns[date + 1];
    bool are_hours = cell_is_one_of(sheet_heading(choice->sheet, date + 1), "h he") &&
                     choice->clues->columns[date].repeats && clue->numbers == choice->clues->rows &&
                     clue->past_24 + clue->fractions == 0;
    return are_hours ? date + 1 : SHEET_NO_COLUMN;
}

static void add_time_of_day(const struct choice *choice)
{
    struct timing *timing = choice->timing;
    size_t hour = find_hours(choice);
    size_t clock = find_clocks(choice);
    /* A column called "time" that cannot be read must stop the file, not leave it at midnight. */
    if (clock == SHEET_NO_COLUMN && hour == SHEET_NO_COLUMN)
        clock = find_named(choice, ROLE_CLOCK);
    add(timing, ROLE_CLOCK, clock);
    if (clock == SHEET_NO_COLUMN && hour != SHEET_NO_COLUMN) {
        add(timing, ROLE_HOUR, hour);
        add(timing, ROLE_MINUTE, find_following(choice, ROLE_MINUTE));
        if (timing_column(timing, ROLE_MINUTE) != SHEET_NO_COLUMN)
            add(timing, ROLE_SECOND, find_following(choice, ROLE_SECOND));
    }
    size_t next = timing->columns[timing->count - 1] + 1;
    if (next < choice->clues->count &&
        clue_is_mostly(&choice->clues->columns[next], choice->clues->columns[next].meridiems))
        add(timing, ROLE_MERIDIEM, next);
}

static bool add_date_parts(const struct choice *choice)
{
    size_t year = find_named(choice, ROLE_YEAR);
    size_t month = find_named(choice, ROLE_MONTH);
    size_t day = find_named(choice, ROLE_DAY);
    size_t day_of_year = find_named(choice, ROLE_DAY_OF_YEAR);
    bool by_month =
        month != SHEET_NO_COLUMN && (day != SHEET_NO_COLUMN || day_of_year == SHEET_NO_COLUMN);
    if (year == SHEET_NO_COLUMN || (!by_month && MIN(day, day_of_year) == SHEET_NO_COLUMN))
        return false;
    add(choice->timing, ROLE_YEAR, year);
    if (by_month) {
        add(choice->timing, ROLE_MONTH, month);
        add(choice->timing, ROLE_DAY, day);
    } else {
        add(choice->timing, ROLE_DAY_OF_YEAR, day_of_year != SHEET_NO_COLUMN ? day_of_year : day);
    }
    add_time_of_day(choice);
    return true;
}

static void add_moments(const struct choice *choice, size_t column)
{
    add(choice->timing, ROLE_MOMENT, column);
    const struct clue *clue = &choice->clues->columns[column];
    if (!clue->has_time_of_day && clue->epochs == 0)
        add_time_of_day(choice);
    size_t zone = find_named(choice, ROLE_ZONE);
    if (zone != SHEET_NO_COLUMN && clue->zoned == 0 && clue->epochs == 0 && !choice->format &&
        !is_in_utc(choice, column) &&
        clue_is_mostly(&choice->clues->columns[zone], choice->clues->columns[zone].zones))
        add(choice->timing, ROLE_ZONE, zone);
}

/* The column that is plainly meant, if it cannot be read, must not lose to a lesser one. */
static void guess(const struct choice *choice)
{
    size_t found = find_moments(choice);
    bool is_named = found != SHEET_NO_COLUMN &&
                    words_like_time(sheet_heading(choice->sheet, found)) >= LIKENESS_FAIR;
    if (!is_named && add_date_parts(choice))
        return;
    for (size_t i = 0; !is_named && i < choice->clues->count; i++) {
        const struct clue *clue = &choice->clues->columns[i];
        bool may_be_other = clue_is_mostly(clue, clue->clocks) || clue->filled == 0 ||
                            (clue->numbers > 0 && found != SHEET_NO_COLUMN);
        is_named =
            !may_be_other && words_like_time(sheet_heading(choice->sheet, i)) == LIKENESS_PLAIN;
        found = is_named ? i : found;
    }
    if (found != SHEET_NO_COLUMN)
        add_moments(choice, found);
}

/* By their names where those tell, else from the largest part to the smallest. */
static void assign_roles(const struct choice *choice)
{
    static const enum time_role parts[] = {ROLE_YEAR,   ROLE_MONTH,  ROLE_DAY, ROLE_HOUR,
                                           ROLE_MINUTE, ROLE_SECOND, ROLE_ZONE};
    struct timing *timing = choice->timing;
    size_t next = 0;
    for (size_t i = 0; i < timing->count; i++) {
        const struct clue *clue = &choice->clues->columns[timing->columns[i]];
        enum time_role role = words_time_role(sheet_heading(choice->sheet, timing->columns[i]));
        bool has_clocks = clue_is_mostly(clue, clue->clocks);
        if (timing->count == 1 ||
            (!has_clocks && clue_is_mostly(clue, clue->dates + clue->formatted + clue->serials)))
            role = ROLE_MOMENT;
        else if (has_clocks)
            role = ROLE_CLOCK;
        else if (clue_is_mostly(clue, clue->meridiems))
            role = ROLE_MERIDIEM;
        else if (role == ROLES || timing_column(timing, role) != SHEET_NO_COLUMN)
            role = parts[MIN(next, COUNT_OF(parts) - 1)];
        timing->roles[i] = role;
        while (next < COUNT_OF(parts) && parts[next] <= (role == ROLE_MOMENT ? ROLE_DAY : role))
            next++;
    }
}

static int take_given(const struct choice *choice, const char *given, struct error *err)
{
    struct timing *timing = choice->timing;
    struct slice rest = slice_of(given);
    /* A heading may itself hold a comma. */
    for (size_t i = 0; i < choice->sheet->column_count && timing->count == 0; i++)
        if (slice_is_any_case(sheet_heading(choice->sheet, i), given))
            add(timing, ROLES, i);
    rest.data = timing->count ? NULL : rest.data;
    for (struct slice name; slice_split(&rest, ',', &name);) {
        size_t column = 0;
        if (sheet_require_column(choice->sheet, IMPORT_TIME_COLUMN, slice_trim(name), &column,
                                 err) < 0)
            return -1;
        if (timing->count == ROLES)
            return error_set(err, ERROR_INVALID, "--time-column names too many columns");
        add(timing, ROLES, column);
    }
    assign_roles(choice);
    return 0;
}

static int count_clock_digits(const struct clue *clue)
{
    if (clue->padded_4 + clue->padded_6 > 0)
        return clue->padded_6 > 0 || clue->past_2400 > 1 ? 6 : 4;
    if (clue->past_24 * 4 <= clue->numbers)
        return 0;
    return clue->past_2400 > 1 || clue->past_2400 == clue->numbers ? 6 : 4;
}

static void settle_notation(const struct choice *choice)
{
    struct timing *timing = choice->timing;
    size_t column = timing_column(timing, ROLE_MOMENT);
    size_t clock = MIN(timing_column(timing, ROLE_CLOCK), timing_column(timing, ROLE_HOUR));
    const struct clue *clue =
        &choice->clues->columns[column != SHEET_NO_COLUMN ? column : timing->columns[0]];
    if (clock != SHEET_NO_COLUMN)
        timing->clock_digits = count_clock_digits(&choice->clues->columns[clock]);
    timing->unit = choice->options->time_unit;
    timing->decimals = clue->decimals;
    /* A stream's format is for its devices, and a file may well be written otherwise. */
    if (!timing->unit && (choice->options->given[IMPORT_TIME_FORMAT] || clue->formatted > 0))
        timing->format = choice->format;
    timing->format_spans = timing->format && timing->count > 1 && clue->formatted == 0;
    if (timing->format || timing->unit || column == SHEET_NO_COLUMN)
        return;
    if (clue_is_mostly(clue, clue->months))
        timing->format = CLUES_MONTH;
    else if (clue_is_nearly_all(clue, clue->compact_hours))
        timing->format = CLUES_COMPACT_HOUR;
    else if (is_serial(choice, column))
        timing->unit = DAY;
    else
        timing->is_epoch = clue->epochs > 0 && clue->epochs * 2 >= clue->numbers;
}

static int choose(const struct choice *choice, const json_t *from, struct error *err)
{
    struct timing *timing = choice->timing;
    const char *given = choice->options->given[IMPORT_TIME_COLUMN];
    size_t declared = sheet_find_declared(choice->sheet, from);
    if (choice->clues->rows == 0)
        return 0;
    if (given && strcmp(given, IMPORT_NONE) == 0)
        return 0;
    timing->is_guess = !given && declared == SHEET_NO_COLUMN;
    if (given && take_given(choice, given, err) < 0)
        return -1;
    if (timing->is_guess)
        guess(choice);
    else if (!given)
        add_moments(choice, declared);
    if (timing->count > 0)
        settle_notation(choice);
    if (timing->count > 0 || choice->options->may_lack_time)
        return 0;
    char *headings = sheet_list_headings(choice->sheet);
    error_format(err, ERROR_INVALID,
                 "no column holds a time with a date, among %s: name it with --time-column, and "
                 "perhaps --time-format; or give --time-column " IMPORT_NONE
                 " to stamp the rows with their arrival",
                 headings);
    free(headings);
    return -1;
}

int timing_choose(struct timing *timing, struct sheet *sheet, const struct import_options *options,
                  const json_t *declared, struct error *err)
{
    struct error ignored;
    const char *format = options->given[IMPORT_TIME_FORMAT];
    format = format ? format : keys_get_text(declared, "format");
    if (format && time_format_check(format, &ignored) < 0)
        format = NULL;
    const json_t *from = json_is_object(declared) ? keys_get(declared, "from") : declared;
    struct clues clues = {0};
    *timing = (struct timing){.order = options->order};
    int result = clues_gather(&clues, sheet, format, err);
    if (result == 0)
        result = choose(&(struct choice){timing, sheet, options, &clues, format}, from, err);
    free(clues.columns);
    return result;
}
