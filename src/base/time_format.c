/* Reading a time by a format. */
#include "base/time_format.h"

#include "base/time_parts.h"

#define EXAMPLE "a format looks like \"%%d/%%m/%%Y %%H:%%M:%%S\""
#define EPOCH_DIGITS_MAX 11

/* Walks a format, with its short forms spelled out. */
struct walk {
    const char *at;
    const char *resume; /* where the format goes on after a short form */
};

/* Sets *letter to the next directive's, or to a byte that stands for itself. */
static bool walk_next(struct walk *walk, char *letter, bool *is_directive)
{
    static const char short_letters[] = "FTDR";
    static const char *const spelled[] = {"%Y-%m-%d", "%H:%M:%S", "%m/%d/%y", "%H:%M"};
    if (!*walk->at && walk->resume)
        *walk = (struct walk){walk->resume, NULL};
    if (!*walk->at)
        return false;
    *is_directive = *walk->at == '%';
    if (*is_directive) /* flags for padding mean nothing to a reader */
        walk->at += 1 + strspn(walk->at + 1, "-_:#");
    *letter = *walk->at;
    walk->at += *letter != '\0';
    const char *form = *is_directive && *letter ? strchr(short_letters, *letter) : NULL;
    if (form) {
        const char *text = spelled[form - short_letters];
        *walk = (struct walk){text + 2, walk->at};
        *letter = text[1];
    }
    *is_directive &= *letter != '%';
    return true;
}

enum piece {
    PIECE_YEAR,
    PIECE_MONTH,
    PIECE_DAY,
    PIECE_DAY_OF_YEAR,
    PIECE_HOUR,
    PIECE_MINUTE,
    PIECE_SECOND,
    PIECE_FRACTION,
    PIECE_MERIDIEM,
    PIECE_EPOCH,
    PIECE_OTHER,
    PIECES,
};

static const struct {
    const char *letters, *name;
} pieces[PIECES] = {
    {"Yy", "year"},     {"mbBh", "month"}, {"de", "day"},   {"j", "day of the year"},
    {"HkIl", "hour"},   {"M", "minute"},   {"S", "second"}, {"f", "fraction"},
    {"pP", "AM or PM"}, {"s", "epoch"},    {"aAzZ", NULL},
};

static enum piece piece_of(char letter)
{
    enum piece piece = 0;
    while (piece < PIECES && !(letter && strchr(pieces[piece].letters, letter)))
        piece++;
    return piece;
}

static const char *what_is_lacking(const bool has[PIECES], bool has_twelve_hours)
{
    if (has[PIECE_EPOCH])
        return NULL;
    if (!has[PIECE_YEAR])
        return "year (%Y)";
    if (has[PIECE_DAY] && !has[PIECE_MONTH])
        return "month (%m; %M is the minute)";
    if (has[PIECE_HOUR] && !has[PIECE_DAY] && !has[PIECE_DAY_OF_YEAR])
        return "day (%d)";
    if (has[PIECE_MINUTE] && !has[PIECE_HOUR])
        return "hour (%H)";
    return has_twelve_hours && !has[PIECE_MERIDIEM] ? "AM or PM (%p) to go with %I" : NULL;
}

int time_format_check(const char *format, struct error *err)
{
    bool has[PIECES] = {0};
    bool has_twelve_hours = false;
    struct walk walk = {format, NULL};
    char letter = 0;
    for (bool is_directive = false; walk_next(&walk, &letter, &is_directive);) {
        if (!is_directive)
            continue;
        enum piece piece = piece_of(letter);
        if (piece == PIECES)
            return error_set(err, ERROR_INVALID, "the time format has an unknown %%%c: " EXAMPLE,
                             letter > ' ' && letter <= '~' ? letter : ' ');
        if (has[piece] && pieces[piece].name)
            return error_set(err, ERROR_INVALID, "the time format has the %s twice: " EXAMPLE,
                             pieces[piece].name);
        has[piece] = true;
        has_twelve_hours |= letter == 'I' || letter == 'l';
    }
    const char *lacking = what_is_lacking(has, has_twelve_hours);
    return lacking ? error_set(err, ERROR_INVALID, "the time format has no %s: " EXAMPLE, lacking)
                   : 0;
}

struct found {
    struct time_parts parts;
    int day_of_year;
    bool is_epoch;
    int64_t epoch;
};

static bool take_padded(struct slice *text, int most, int *value)
{
    time_take_spaces(text);
    return time_take_number(text, most, value) > 0;
}

static bool take_epoch(struct slice *text, struct found *found)
{
    int count = 0;
    for (int digit = 0; count < EPOCH_DIGITS_MAX && time_take_number(text, 1, &digit); count++)
        found->epoch = found->epoch * 10 + digit * SECOND;
    found->is_epoch = true;
    return count > 0;
}

static bool take_year(struct slice *text, int digits, int *year)
{
    if (time_take_number(text, digits, year) != digits)
        return false;
    *year = digits == 2 ? time_widen_year(*year) : *year;
    return true;
}

static bool take_directive(struct slice *text, char letter, struct found *found)
{
    struct time_parts *parts = &found->parts;
    switch (piece_of(letter)) {
    case PIECE_YEAR:
        return take_year(text, letter == 'Y' ? 4 : 2, &parts->date.year);
    case PIECE_MONTH:
        return letter == 'm' ? take_padded(text, 2, &parts->date.month)
                             : time_take_month(text, &parts->date.month);
    case PIECE_DAY:
        return take_padded(text, 2, &parts->date.day);
    case PIECE_DAY_OF_YEAR:
        return take_padded(text, 3, &found->day_of_year) && found->day_of_year > 0;
    case PIECE_HOUR:
        return take_padded(text, 2, &parts->hour);
    case PIECE_MINUTE:
        return take_padded(text, 2, &parts->minute);
    case PIECE_SECOND:
        return take_padded(text, 2, &parts->second);
    case PIECE_FRACTION:
        return time_take_fraction(text, &parts->fraction);
    case PIECE_MERIDIEM:
        return time_take_meridiem(text, parts);
    case PIECE_EPOCH:
        return take_epoch(text, found);
    default:
        return strchr("zZ", letter) ? time_take_zone(text, parts) : time_take_weekday(text);
    }
}

static bool join(struct found *found, int64_t *time, bool *has_zone)
{
    struct date *date = &found->parts.date;
    if (found->is_epoch) {
        *time = found->epoch + found->parts.fraction;
        *has_zone = true;
        return true;
    }
    if (found->day_of_year > 0) {
        int year = date->year;
        *date =
            date_of_time((date_to_days((struct date){year, 1, 1}) + found->day_of_year - 1) * DAY);
        if (date->year != year)
            return false;
    }
    return time_parts_join(&found->parts, time, has_zone);
}

bool time_format_parse(const char *format, struct slice text, int64_t *time, bool *has_zone)
{
    struct found found = {.parts.date = {.month = 1, .day = 1}};
    struct walk walk = {format, NULL};
    char letter = 0;
    text = slice_trim(text);
    for (bool is_directive = false; walk_next(&walk, &letter, &is_directive);) {
        if (is_directive ? !take_directive(&text, letter, &found)
                         : letter != ' ' && !time_take_text(&text, (char[]){letter, '\0'}))
            return false;
        if (letter == ' ')
            time_take_spaces(&text);
        const char *next = *walk.at || !walk.resume ? walk.at : walk.resume;
        if (is_directive && strchr("Ss", letter) && *next != '.' && *next != ',')
            time_take_marked_fraction(&text, &found.parts.fraction);
    }
    return text.length == 0 && join(&found, time, has_zone);
}
