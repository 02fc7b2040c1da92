#include "refine/file/tally.h"

#include "refine/file/cell.h"
#include "refine/file/words.h"

#include <ctype.h>
#include <xxhash.h>

/* Among whole numbers, fewer codes than one in this many are slips of the pen. */
#define CODE_SHARE 100

static bool is_code(struct slice text)
{
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        if (!isalnum((uint8_t)text.data[i]) && !strchr("-_/:", text.data[i]))
            return false;
        has_digit |= isdigit((uint8_t)text.data[i]) != 0;
    }
    return has_digit;
}

/* A limit of detection, a value with the mark of a footnote, or an error in place of a value. */
static bool is_qualified(struct slice text)
{
    struct cell_number number;
    if (text.data[0] == '<' || text.data[0] == '>')
        text = cell_trim(slice_after(text, 1));
    else if (text.data[text.length - 1] == '*' || text.data[text.length - 1] == '#')
        text.length--;
    else
        return !cell_starts_with_digit(text) &&
               cell_is_one_of(text, "err error #DIV/0! #VALUE! #NUM! #REF! #WERT! #ZAHL!");
    return cell_read_any_number(text, &number) && number.unit.length == 0;
}

/* What loggers and archives write where they have no value. */
static bool is_sentinel(const struct cell_number *number)
{
    struct slice whole = {number->json, strcspn(number->json, ".")};
    const char *fraction = number->json + whole.length;
    return fraction[strspn(fraction, ".09")] == '\0' &&
           (cell_is_one_of(whole, "-999 -9999 -99999 -999999 -6999 -7999 -32768") ||
            (slice_is(whole, "-200") && !strchr(fraction, '9')));
}

static void add_number(struct tally *tally, const struct cell_number *number, bool is_code_too)
{
    tally->fractions += !number->is_whole;
    tally->padded += number->is_padded && number->is_whole && number->json[0] != '-';
    if (number->unit.length == 0) {
        tally->numbers++;
        if (number->json[0] == '-' && !*tally->sentinel && is_sentinel(number))
            snprintf(tally->sentinel, sizeof tally->sentinel, "%.60s", number->json);
        return;
    }
    if (tally->suffixed++ == 0)
        snprintf(tally->suffix, sizeof tally->suffix, "%.*s", SLICE_ARGS(number->unit));
    tally->suffixes_differ |= !slice_is(number->unit, tally->suffix);
    tally->suffixed_codes += is_code_too && number->unit.length == 1;
}

static bool add_if_number(struct tally *tally, struct sheet_cell cell, uint64_t line)
{
    struct cell_number point;
    struct cell_number comma;
    bool has_comma = slice_contains(cell.text, ',');
    bool has_mark = cell.kind == SHEET_WRITTEN && (has_comma || slice_contains(cell.text, '.'));
    bool by_point = cell_read_number(cell.text, '.', &point);
    bool by_comma = has_mark && cell_read_number(cell.text, ',', &comma);
    if (!by_point && !by_comma)
        return false;
    /* An address such as 192.168.100.200 says nothing of the file's numbers. */
    bool is_telling = has_mark && by_point != by_comma && !(by_comma && !has_comma);
    tally->by_point += is_telling && by_point;
    tally->by_comma += is_telling && by_comma;
    if (!by_point && !has_comma && cell.text.length > strlen("999.999.999"))
        return false;
    if (by_point && by_comma && (!*tally->ambiguous || has_comma > tally->has_ambiguous_comma)) {
        snprintf(tally->ambiguous, sizeof tally->ambiguous, "%.*s", CELL_SHOWN(cell.text));
        tally->ambiguous_line = line;
        tally->has_ambiguous_comma = has_comma;
    }
    const struct cell_number *number = by_point ? &point : &comma;
    tally->has_ambiguous_units |= by_point && by_comma && cell.text.length == strlen("1,234");
    tally->has_hundreds |= number->is_whole && cell.text.length == 3 && cell.text.data[0] > '0';
    bool is_code_too = number->unit.length > 0 && is_code(cell.text);
    tally->codes += is_code_too;
    add_number(tally, number, is_code_too);
    return true;
}

void tally_add(struct tally *tally, struct sheet_cell cell, uint64_t line, const char *missing)
{
    enum cell_absence absence = cell_absence(cell.text, missing);
    tally->doubtful += absence == CELL_MAY_BE_MISSING;
    if (absence != CELL_PRESENT)
        return;
    tally->present++;
    if (!tally->has_repeats) {
        uint64_t hash = XXH3_64bits(cell.text.data, cell.text.length);
        tally->has_repeats = hash == tally->last_hash;
        tally->last_hash = hash;
    }
    if (cell.kind == SHEET_LIST)
        tally->lists++;
    else if (cell.kind != SHEET_NUMBER && cell_is_one_of(cell.text, "true false"))
        tally->bools++;
    else if (cell.kind == SHEET_TEXT)
        tally->texts++;
    else if (is_qualified(cell.text))
        tally->qualified++;
    else if (!add_if_number(tally, cell, line))
        tally->codes += is_code(cell.text);
}

const char *tally_unit(const struct tally *tally)
{
    struct unit unit;
    struct error ignored;
    bool is_one = tally->suffixed > tally->suffixed_codes && tally->numbers == 0 &&
                  !tally->suffixes_differ &&
                  unit_find(slice_of(tally->suffix), &unit, &ignored) == 0;
    return is_one ? tally->suffix : NULL;
}

enum column_type tally_type(const struct tally *tally, struct slice heading)
{
    uint64_t scalars = tally->present - tally->lists;
    if (scalars == 0)
        return COLUMN_JSON;
    if (tally->bools * 2 > scalars)
        return COLUMN_BOOL;
    if (tally_unit(tally))
        return tally->suffixed * 2 >= scalars ? COLUMN_FLOAT : COLUMN_TEXT;
    bool has_codes =
        tally->codes > 0 && (tally->codes * CODE_SHARE >= scalars || words_like_code(heading));
    if (tally->fractions == 0 && (has_codes || tally->padded > 0) && !words_like_quantity(heading))
        return COLUMN_TEXT;
    return tally->numbers > 0 && (tally->numbers + tally->qualified) * 2 >= scalars ? COLUMN_FLOAT
                                                                                    : COLUMN_TEXT;
}

bool tally_may_mislead(const struct tally *tally, enum column_type type)
{
    if (type == COLUMN_TEXT)
        return tally->numbers + tally->bools + tally->texts + tally->doubtful > 0;
    return tally->present > (type == COLUMN_BOOL ? tally->bools : tally->numbers + tally->suffixed);
}
