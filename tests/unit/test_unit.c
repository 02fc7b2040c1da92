#include "reading/unit.h"
#include "reading/unit_table.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>

static struct unit_conversion between(const char *from, const char *to)
{
    struct error err = {0};
    struct unit_conversion conversion = {0};
    int result = unit_conversion_find(slice_of(from), slice_of(to), &conversion, &err);
    CHECK(result == 0, "%s", err.message);
    return conversion;
}

static double converted(double value, const char *from, const char *to)
{
    struct unit_conversion conversion = between(from, to);
    return unit_convert(&conversion, value);
}

static void assert_refused(struct slice from, const char *to, const char *message)
{
    struct error err = {0};
    assert_int_equal(unit_conversion_find(from, slice_of(to), &(struct unit_conversion){0}, &err),
                     -1);
    assert_contains(err.message, message);
}

TEST(factors_agree_with_nist_sp_811_to_its_seven_digits)
{
    static const struct {
        const char *unit;
        double factor;
    } cases[] = {
        {"psi", 6.894757e3},     {"inHg", 3.386389e3},
        {"mmHg", 1.333224e2},    {"Torr", 1.333224e2},
        {"atm", 1.01325e5},      {"mbar", 1e2},
        {"inH2O", 2.490889e2},   {"cmH2O", 9.80665e1},
        {"in", 2.54e-2},         {"ft", 3.048e-1},
        {"yd", 9.144e-1},        {"mi", 1.609344e3},
        {"nmi", 1.852e3},        {"in2", 6.4516e-4},
        {"ft2", 9.290304e-2},    {"gal", 3.785412e-3},
        {"imp gal", 4.54609e-3}, {"fl oz", 2.957353e-5},
        {"ft3", 2.831685e-2},    {"CCF", 2.831685},
        {"gpm", 6.309020e-5},    {"cfm", 4.719474e-4},
        {"lb", 4.535924e-1},     {"oz", 2.834952e-2},
        {"km/h", 2.777778e-1},   {"mph", 4.4704e-1},
        {"knot", 5.144444e-1},   {"lbf", 4.448222},
        {"kgf", 9.80665},        {"BTU", 1.055056e3},
        {"kcal", 4.184e3},       {"kWh", 3.6e6},
        {"Btu/h", 2.930711e-1},  {"BTU/(h⋅ft²)", 3.154591},
        {"fc", 1.076391e1},      {"°", 1.745329e-2},
        {"Ah", 3.6e3},           {"gauss", 1e-4},
        {"°R", 5.555556e-1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char found[32];
        snprintf(found, sizeof found, "%.6e", converted(1, cases[i].unit, "si"));
        CHECK(strtod(found, NULL) == cases[i].factor, "%s is %s", cases[i].unit, found);
    }
}

TEST(results_that_are_short_decimals_are_exactly_those)
{
    static const struct {
        double value;
        const char *from, *to;
        double result;
    } cases[] = {
        {212, "°F", "°C", 100},        {68, "degF", "degC", 20},       {98.6, "F", "C", 37},
        {-40, "°C", "°F", -40},        {293.15, "K", "Cel", 20},       {21.7, "°C", "si", 294.85},
        {-459.67, "°F", "K", 0},       {1013.25, "hPa", "Pa", 101325}, {1.1, "kW", "W", 1100},
        {1, "inHg", "mmHg", 25.4},     {760, "Torr", "atm", 1},        {36, "km/h", "m/s", 10},
        {60, "mph", "km/h", 96.56064}, {1, "GJ", "MJ", 1000},          {3.6, "MJ", "kWh", 1},
        {10, "l/min", "m³/h", 0.6},    {0.04, "%", "ppm", 400},        {45, "%RH", "si", 0.45},
        {35, "µg/m³", "mg/m³", 0.035}, {3000, "rpm", "Hz", 50},        {0.3, "in", "mm", 7.62},
        {180, "°", "si", M_PI},        {-70, "dBm", "dBW", -100},      {1, "MW", "mW", 1e9},
        {1, "KiB", "B", 1024},         {1500, "g", "SI", 1.5},         {1e300, "kW", "W", 1e303},
        {1, "st", "lb", 14},           {1, "mi²", "ac", 640},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double result = converted(cases[i].value, cases[i].from, cases[i].to);
        CHECK(result == cases[i].result, "%g %s is %.17g %s", cases[i].value, cases[i].from, result,
              cases[i].to);
    }
    assert_true(isinf(converted(1e308, "kW", "W")));
    assert_true(isnan(converted(NAN, "°F", "°C")));
}

TEST(every_hundredth_of_a_degree_goes_there_and_back)
{
    static const char *const others[] = {"°F", "K", "°R"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct unit_conversion there = between("°C", others[i]);
        struct unit_conversion back = between(others[i], "°C");
        for (int hundredths = -27315; hundredths <= 100000; hundredths++) {
            double value = hundredths / 100.0;
            CHECK(unit_convert(&back, unit_convert(&there, value)) == value, "%g", value);
        }
    }
}

TEST(usual_spellings_name_the_same_unit)
{
    static const char *const lines[] = {
        "°C|degC|Cel|℃|C|ºC|celsius|Celsius|degc|deg C|° C|°c|degrees Celsius|degree_Celsius| c ",
        "m³|m3|m^3|m**3|M3|cubic metres",
        "µg/m³|ug/m3|\u00b5g/m3|\u03bcg/m^3|UG/M3",
        "kWh|kwh|KWH|KWh|kW·h|kW h|kilowatt-hours",
        "hPa|hpa|HPA|hectopascals",
        "km/h|kph|KM/H",
        "l/min|L/min|LPM",
        "%RH|%rh|% RH|RH%",
        "kΩ|kohm|k\u2126|kOhm",
        "kn|kt|knots",
        "lx|lux|Lux",
        "mW|milliwatts|Milliwatt",
        "MW|megawatt",
        "°|deg|degrees|º",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct slice rest = slice_of(lines[i]);
        struct slice symbol = {rest.data, strcspn(rest.data, "|")};
        for (struct slice spelling; slice_split(&rest, '|', &spelling);) {
            struct unit unit = {0};
            struct error err = {0};
            CHECK(unit_find(spelling, &unit, &err) == 0, "%s", err.message);
            CHECK(slice_is(symbol, unit.symbol), "%.*s is %s", SLICE_ARGS(spelling), unit.symbol);
        }
    }
}

static void assert_finds_itself(const struct unit_dimension *dimension, const struct unit_row *row,
                                const struct unit_prefix *prefix)
{
    char spellings[128];
    snprintf(spellings, sizeof spellings, "%s %s", row->symbols,
             strchr(row->symbol, ' ') ? "" : row->symbol);
    struct slice rest = slice_trim(slice_of(spellings));
    for (struct slice word; slice_split(&rest, ' ', &word);) {
        char spelling[64];
        snprintf(spelling, sizeof spelling, "%s%.*s", prefix->symbol, SLICE_ARGS(word));
        struct unit unit = {0};
        struct error err = {0};
        CHECK(unit_find(slice_of(spelling), &unit, &err) == 0, "%s", err.message);
        CHECK(unit.dimension == dimension->name &&
                  unit.numerator == row->numerator * prefix->numerator &&
                  unit.denominator == row->denominator * prefix->denominator,
              "%s is taken for %s", spelling, unit.symbol);
    }
}

TEST(no_spelling_hides_another_and_each_si_unit_is_one)
{
    for (const struct unit_dimension *dimension = UNIT_DIMENSIONS; dimension->name; dimension++) {
        for (const struct unit_row *row = dimension->rows; row->symbol; row++) {
            assert_finds_itself(dimension, row, &(struct unit_prefix){0, "", "", 1, 1});
            for (const struct unit_prefix *prefix = UNIT_PREFIXES; prefix->letter; prefix++)
                if (strchr(row->prefixes, prefix->letter))
                    assert_finds_itself(dimension, row, prefix);
        }
        struct unit si = {0};
        if (!dimension->si)
            continue;
        assert_int_equal(unit_find(slice_of(dimension->si), &si, &(struct error){0}), 0);
        CHECK(si.dimension == dimension->name && si.numerator == si.denominator && si.zero == 0,
              "%s", dimension->name);
    }
}

TEST(letter_case_is_never_guessed_where_it_changes_the_meaning)
{
    assert_refused(SLICE("mw"), "W", "did you mean \"mW\" or \"MW\"?");
    static const char *const doubtful[] = {"Mw", "mwh", "MWH", "MA", "ML",  "Mg", "mhz",
                                           "MM", "pA",  "mM",  "M",  "Cal", "KB", "MBAR"};
    for (size_t i = 0; i < COUNT_OF(doubtful); i++)
        assert_refused(slice_of(doubtful[i]), "si", "letter case matters");
}

TEST(refusals_name_the_cause)
{
    assert_refused(SLICE("celcius"), "K", "unknown unit \"celcius\" (did you mean \"celsius\"?)");
    assert_refused(SLICE("K"), "farenheit", "did you mean \"fahrenheit\"?");
    assert_refused(SLICE("ppm"), "ug/m3", "ppm (proportion) to µg/m³ (mass per volume)");
    assert_refused(SLICE("kW"), "kWh", "kW (power) to kWh (energy)");
    assert_refused(SLICE("dBm"), "si", "dBm (power level) has no SI unit");
    assert_refused(SLICE("si"), "K", "unknown unit \"si\"");
    assert_refused(SLICE(""), "K", "unknown unit \"\" (docs/units.md");
    assert_refused(SLICE("K\0x"), "K", "docs/units.md");
    assert_refused(SLICE("°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°°"), "K", "docs/units.md");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_agree_with_nist_sp_811_to_its_seven_digits),
        cmocka_unit_test(results_that_are_short_decimals_are_exactly_those),
        cmocka_unit_test(every_hundredth_of_a_degree_goes_there_and_back),
        cmocka_unit_test(usual_spellings_name_the_same_unit),
        cmocka_unit_test(no_spelling_hides_another_and_each_si_unit_is_one),
        cmocka_unit_test(letter_case_is_never_guessed_where_it_changes_the_meaning),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
