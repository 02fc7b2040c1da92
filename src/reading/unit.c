#include "reading/unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "reading/unit_table.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#define SPELLING_SIZE 48
#define DECIMALS_MAX 12
#define EXACT_MAX 0x1p53 /* every whole number up to this is a double */

/* One way to write one unit. */
struct candidate {
    const struct unit_dimension *dimension;
    const struct unit_row *row;
    const struct unit_prefix *prefix;
    bool is_name;
    char spelling[SPELLING_SIZE];
};

/* A candidate without a row is one that has not been found. */
struct search {
    char wanted[SPELLING_SIZE];
    struct candidate exact;
    struct candidate alike, rival; /* different units that match but for letter case */
    struct candidate nearest;
    size_t distance;
};

typedef void visitor(struct search *search, const struct candidate *candidate);

static const struct unit_prefix NO_PREFIX = {0, "", "", 1, 1};

/* Takes a character, or a sign that is written in many ways, from *text. */
static struct slice take_simplified(struct slice *text)
{
    static const char *const signs[][2] = {
        {"°", "deg"},    {"º", "deg"},    {"˚", "deg"},      {"℃", "degC"},     {"℉", "degF"},
        {"\u212a", "K"}, {"\u00b5", "u"}, {"\u03bc", "u"},   {"²", "2"},        {"³", "3"},
        {"₂", "2"},      {"ₙ", "n"},      {"\u03a9", "ohm"}, {"\u2126", "ohm"}, {"ℓ", "l"},
        {"‰", "/1000"},  {"^", ""},       {"**", ""},        {"·", ""},         {"⋅", ""},
        {"_", ""},       {" ", ""},       {"\u00a0", ""},    {"\u202f", ""},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_starts_with(*text, slice_of(signs[i][0]))) {
            *text = slice_after(*text, strlen(signs[i][0]));
            return slice_of(signs[i][1]);
        }
    }
    *text = slice_after(*text, 1);
    return (struct slice){text->data - 1, 1};
}

/* Leaves `out` empty, which matches nothing, if the text cannot be a unit. */
static void simplify(struct slice text, char out[SPELLING_SIZE])
{
    size_t length = 0;
    while (text.length > 0) {
        struct slice part = take_simplified(&text);
        if (length + part.length >= SPELLING_SIZE || slice_contains(part, '\0')) {
            length = 0;
            break;
        }
        memcpy(out + length, part.data, part.length);
        length += part.length;
    }
    out[length] = '\0';
}

static void visit_spellings(struct search *search, struct candidate candidate, visitor *visit)
{
    const char letter[] = {candidate.prefix->letter, '\0'};
    char *stem = stpcpy(candidate.spelling, candidate.is_name ? candidate.prefix->name : letter);
    struct slice rest = slice_of(candidate.is_name ? candidate.row->names : candidate.row->symbols);
    for (struct slice word; slice_split(&rest, ' ', &word) && word.length > 0;) {
        char *end = mempcpy(stem, word.data, word.length);
        *end = '\0';
        visit(search, &candidate);
        if (candidate.is_name) {
            memcpy(end, "s", sizeof "s");
            visit(search, &candidate);
        }
    }
}

static void visit_prefixed(struct search *search, struct candidate candidate, visitor *visit)
{
    visit_spellings(search, candidate, visit);
    candidate.is_name = true;
    visit_spellings(search, candidate, visit);
}

static void visit_all(struct search *search, visitor *visit)
{
    for (const struct unit_dimension *dimension = UNIT_DIMENSIONS; dimension->name; dimension++) {
        for (const struct unit_row *row = dimension->rows; row->symbol; row++) {
            struct candidate candidate = {.dimension = dimension, .row = row, .prefix = &NO_PREFIX};
            visit_prefixed(search, candidate, visit);
            for (candidate.prefix = UNIT_PREFIXES; candidate.prefix->letter; candidate.prefix++)
                if (strchr(row->prefixes, candidate.prefix->letter))
                    visit_prefixed(search, candidate, visit);
        }
    }
}

static void note_match(struct search *search, const struct candidate *candidate)
{
    if (strcasecmp(search->wanted, candidate->spelling) != 0)
        return;
    if (strcmp(search->wanted, candidate->spelling) == 0)
        search->exact = *candidate;
    else if (!search->alike.row)
        search->alike = *candidate;
    else if (search->alike.row != candidate->row || search->alike.prefix != candidate->prefix)
        search->rival = *candidate;
}

static void note_nearness(struct search *search, const struct candidate *candidate)
{
    size_t distance = text_distance(search->wanted, candidate->spelling);
    if (distance < search->distance) {
        search->distance = distance;
        search->nearest = *candidate;
    }
}

/* Whether what is wanted, in the case it is written in, may be some unit other than `alike`. */
static bool case_matters(const struct search *search)
{
    /* Molars, years, picoamperes and the like, which the table does not hold. */
    static const char *const others[] = {"a",  "M",  "mM", "uM",  "nM", "NM",
                                         "pA", "mt", "MF", "Cal", "Gal"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(search->wanted, others[i]) == 0)
            return true;
    const struct candidate *alike = &search->alike;
    bool is_milli_or_mega = alike->prefix->letter == 'm' || alike->prefix->letter == 'M';
    return search->rival.row ||
           (is_milli_or_mega && !alike->is_name && search->wanted[0] != alike->spelling[0]);
}

static int explain(struct search *search, struct slice spelling, struct error *err)
{
    spelling = text_shorten(spelling, SPELLING_SIZE);
    if (search->rival.row)
        return error_set(err, ERROR_INVALID,
                         "unknown unit \"%.*s\" (letter case matters: did you mean \"%s\" or "
                         "\"%s\"?)",
                         SLICE_ARGS(spelling), search->alike.spelling, search->rival.spelling);
    /* One edit turns most short symbols into some other. */
    search->distance = MIN(strlen(search->wanted) / 3, 2) + 1;
    visit_all(search, note_nearness);
    if (search->nearest.row)
        return error_set(err, ERROR_INVALID, "unknown unit \"%.*s\" (%sdid you mean \"%s\"?)",
                         SLICE_ARGS(spelling), search->alike.row ? "letter case matters: " : "",
                         search->nearest.spelling);
    return error_set(err, ERROR_INVALID, "unknown unit \"%.*s\" (docs/units.md lists them)",
                     SLICE_ARGS(spelling));
}

int unit_find(struct slice spelling, struct unit *unit, struct error *err)
{
    struct search search = {0};
    simplify(slice_trim(spelling), search.wanted);
    visit_all(&search, note_match);
    if (!search.exact.row && (!search.alike.row || case_matters(&search)))
        return explain(&search, spelling, err);
    const struct candidate *found = search.exact.row ? &search.exact : &search.alike;
    *unit = (struct unit){
        .dimension = found->dimension->name,
        .si = found->dimension->si,
        .numerator = found->row->numerator * found->prefix->numerator,
        .denominator = found->row->denominator * found->prefix->denominator,
        .zero = found->row->zero,
    };
    snprintf(unit->symbol, sizeof unit->symbol, "%s%s", found->prefix->symbol, found->row->symbol);
    return 0;
}

static double common_divisor(double a, double b)
{
    while (b != 0) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return fabs(a);
}

/* In lowest terms, so that as many products as can be are exact. */
static void relate(const struct unit *from, const struct unit *to, struct unit_conversion *out)
{
    double above = common_divisor(from->numerator, to->numerator);
    double below = common_divisor(from->denominator, to->denominator);
    double factor = (from->numerator / above) * (to->denominator / below);
    double divisor = (from->denominator / below) * (to->numerator / above);
    double offset = from->zero * factor - to->zero * divisor;
    double hundredths = offset != 0 ? 100 : 1;
    double common = common_divisor(common_divisor(factor, divisor) * hundredths, offset);
    out->factor = factor * hundredths / common;
    out->divisor = divisor * hundredths / common;
    out->offset = offset / common;
    memcpy(out->symbol, to->symbol, sizeof out->symbol);
}

int unit_conversion_find(struct slice from, struct slice to, struct unit_conversion *conversion,
                         struct error *err)
{
    struct unit source = {0};
    struct unit target = {0};
    if (unit_find(from, &source, err) < 0)
        return -1;
    if (slice_is_any_case(slice_trim(to), "si")) {
        if (!source.si)
            return error_set(err, ERROR_INVALID, "%s (%s) has no SI unit to convert to",
                             source.symbol, source.dimension);
        to = slice_of(source.si);
    }
    if (unit_find(to, &target, err) < 0)
        return -1;
    if (source.dimension != target.dimension)
        return error_set(err, ERROR_INVALID,
                         "cannot convert %s (%s) to %s (%s): they measure different things",
                         source.symbol, source.dimension, target.symbol, target.dimension);
    relate(&source, &target, conversion);
    return 0;
}

double unit_convert(const struct unit_conversion *conversion, double value)
{
    if (conversion->factor == conversion->divisor && conversion->offset == 0)
        return value;
    /* With the value as digits / scale, all is in whole numbers and only the division rounds. */
    double scale = 1;
    for (int decimals = 0; decimals <= DECIMALS_MAX; decimals++) {
        double digits = rint(value * scale);
        if (!(fabs(digits * conversion->factor) < EXACT_MAX))
            break;
        if (digits / scale == value)
            return (digits * conversion->factor + conversion->offset * scale) /
                   (conversion->divisor * scale);
        scale *= 10;
    }
    return (double)(((long double)value * conversion->factor + conversion->offset) /
                    conversion->divisor);
}
