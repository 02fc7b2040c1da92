#include "base/time_parts.h"

#include "base/memory.h"

#include <ctype.h>
#include <strings.h>

#define NAME_LETTERS_MIN 3

/* English, and what German, French, Spanish, Italian, Portuguese, Dutch and the Scandinavian
 * languages add to it. Any start of three letters or more will do, if only one month has it. */
static const char *const month_names[] = {
    "january jänner janvier enero gennaio janeiro januari",
    "february février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt marts",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro desember",
};

/* CST, IST and AST are left out: each is in wide use for more than one zone. */
static const struct {
    const char *name;
    int minutes;
} zone_names[] = {
    {"Z", 0},      {"UTC", 0},     {"UT", 0},      {"GMT", 0},    {"WET", 0},    {"WEST", 60},
    {"BST", 60},   {"CET", 60},    {"MEZ", 60},    {"CEST", 120}, {"MESZ", 120}, {"EET", 120},
    {"EEST", 180}, {"SAST", 120},  {"MSK", 180},   {"HKT", 480},  {"SGT", 480},  {"AWST", 480},
    {"JST", 540},  {"KST", 540},   {"ACST", 570},  {"ACDT", 630}, {"AEST", 600}, {"AEDT", 660},
    {"NZST", 720}, {"NZDT", 780},  {"EST", -300},  {"EDT", -240}, {"CDT", -300}, {"MST", -420},
    {"MDT", -360}, {"AKST", -540}, {"AKDT", -480}, {"PST", -480}, {"PDT", -420}, {"HST", -600},
};

bool time_parts_join(const struct time_parts *parts, int64_t *time, bool *has_zone)
{
    struct date date = parts->date;
    int hour = parts->hour;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > date_month_length(date.year, date.month))
        return false;
    if (parts->meridiem == MERIDIEM_AM && hour > 12)
        return false;
    if (parts->meridiem == MERIDIEM_AM && hour == 12)
        hour = 0;
    else if (parts->meridiem == MERIDIEM_PM && hour < 12)
        hour += 12;
    int64_t clock = hour * HOUR + parts->minute * MINUTE + parts->second * SECOND + parts->fraction;
    if (parts->minute > 59 || parts->second > 60 || (hour > 23 && clock != DAY))
        return false;
    *time = date_to_days(date) * DAY + clock - parts->offset;
    *has_zone = parts->has_zone;
    return *time >= TIMESTAMP_MIN && *time <= TIMESTAMP_MAX;
}

int time_widen_year(int two_digits)
{
    return two_digits + (two_digits < 69 ? 2000 : 1900);
}

static bool starts_with_digit(struct slice text)
{
    return text.length > 0 && isdigit((uint8_t)text.data[0]);
}

/* Latin letters, with those of Latin-1, whose first byte in UTF-8 is C3. */
static struct slice leading_letters(struct slice text)
{
    size_t length = 0;
    while (length < text.length) {
        if (text.data[length] == '\xc3' && length + 1 < text.length)
            length++;
        else if (!isalpha((uint8_t)text.data[length]))
            break;
        length++;
    }
    return (struct slice){text.data, length};
}

bool time_take_text(struct slice *text, const char *expected)
{
    size_t length = strlen(expected);
    if (text->length < length || strncasecmp(text->data, expected, length) != 0)
        return false;
    *text = slice_after(*text, length);
    return true;
}

bool time_take_word(struct slice *text, const char *word)
{
    struct slice rest = *text;
    if (!time_take_text(&rest, word) || leading_letters(rest).length > 0)
        return false;
    *text = rest;
    return true;
}

bool time_take_spaces(struct slice *text)
{
    size_t before = text->length;
    /* The last two do not break, and are what recent systems put before AM and PM. */
    while (time_take_text(text, " ") || time_take_text(text, "\t") ||
           time_take_text(text, "\u00a0") || time_take_text(text, "\u202f"))
        continue;
    return text->length < before;
}

int time_take_number(struct slice *text, int most, int *value)
{
    int count = 0;
    for (*value = 0; count < most && starts_with_digit(*text); count++) {
        *value = *value * 10 + text->data[0] - '0';
        *text = slice_after(*text, 1);
    }
    return count;
}

bool time_take_fraction(struct slice *text, int64_t *fraction)
{
    if (!starts_with_digit(*text))
        return false;
    *fraction = 0;
    for (int64_t weight = SECOND / 10; starts_with_digit(*text); weight /= 10) {
        *fraction += (text->data[0] - '0') * weight;
        *text = slice_after(*text, 1);
    }
    return true;
}

bool time_take_marked_fraction(struct slice *text, int64_t *fraction)
{
    struct slice rest = *text;
    if (!(time_take_text(&rest, ".") || time_take_text(&rest, ",")) ||
        !time_take_fraction(&rest, fraction))
        return false;
    *text = rest;
    return true;
}

static bool starts_one_of(struct slice word, const char *names)
{
    struct slice rest = slice_of(names);
    for (struct slice name; word.length >= NAME_LETTERS_MIN && slice_split(&rest, ' ', &name);)
        if (name.length >= word.length && strncasecmp(name.data, word.data, word.length) == 0)
            return true;
    return false;
}

bool time_take_month(struct slice *text, int *month)
{
    struct slice word = leading_letters(*text);
    int matches = 0;
    for (size_t i = 0; i < COUNT_OF(month_names); i++) {
        if (starts_one_of(word, month_names[i])) {
            *month = (int)i + 1;
            matches++;
        }
    }
    if (matches == 1)
        *text = slice_after(*text, word.length);
    return matches == 1;
}

bool time_take_weekday(struct slice *text)
{
    struct slice word = leading_letters(*text);
    if (!starts_one_of(word, "monday tuesday wednesday thursday friday saturday sunday"))
        return false;
    *text = slice_after(*text, word.length);
    return true;
}

bool time_take_meridiem(struct slice *text, struct time_parts *parts)
{
    static const char *const spellings[] = {"a.m.", "p.m.", "a. m.", "p. m.", "am", "pm", "a", "p"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (time_take_word(text, spellings[i])) {
            parts->meridiem = i % 2 == 0 ? MERIDIEM_AM : MERIDIEM_PM;
            return true;
        }
    }
    return false;
}

static bool take_offset(struct slice *text, int64_t *offset)
{
    struct slice rest = *text;
    bool is_west = time_take_text(&rest, "-") || time_take_text(&rest, "\u2212");
    int hours = 0;
    int minutes = 0;
    int digits = is_west || time_take_text(&rest, "+") ? time_take_number(&rest, 4, &hours) : 0;
    if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (time_take_text(&rest, ":") && time_take_number(&rest, 2, &minutes) != 2) {
        return false;
    }
    if (digits == 0 || hours > 23 || minutes > 59)
        return false;
    *offset = (is_west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    *text = rest;
    return true;
}

bool time_take_zone(struct slice *text, struct time_parts *parts)
{
    int64_t offset = 0;
    bool found = take_offset(text, &offset);
    for (size_t i = 0; !found && i < COUNT_OF(zone_names); i++) {
        found = time_take_word(text, zone_names[i].name);
        if (found && (zone_names[i].minutes != 0 || !take_offset(text, &offset)))
            offset = zone_names[i].minutes * MINUTE;
    }
    /* In "+0100 CET", the first says it all. */
    if (found && !parts->has_zone) {
        parts->has_zone = true;
        parts->offset = offset;
    }
    return found;
}
