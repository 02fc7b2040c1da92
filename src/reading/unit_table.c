#include "reading/unit_table.h"

#include <math.h>

/* Factors are the exact definitions behind the tables of NIST Special Publication 811. */
#define GALLON 3785411784.0      /* US, in 1e-12 m³ */
#define CUBIC_FOOT 28316846592.0 /* in 1e-12 m³ */
#define BTU 105505585262.0       /* International Table, in 1e-8 J */

const struct unit_prefix UNIT_PREFIXES[] = {
    {'n', "n", "nano", 1, 1e9},
    {'u', "µ", "micro", 1, 1e6},
    {'m', "m", "milli", 1, 1e3},
    {'c', "c", "centi", 1, 100},
    {'d', "d", "deci", 1, 10},
    {'h', "h", "hecto", 100, 1},
    {'k', "k", "kilo", 1e3, 1},
    {'M', "M", "mega", 1e6, 1},
    {'G', "G", "giga", 1e9, 1},
    {'T', "T", "tera", 1e12, 1},
    {0},
};

#define ROWS(...) ((const struct unit_row[]){__VA_ARGS__, {0}})

/* clang-format off */
const struct unit_dimension UNIT_DIMENSIONS[] = {
    {"temperature", "K", ROWS(
        {"K", "K degK", "kelvin", "m", 1, 1, 0},
        {"°C", "degC Cel C oC degreeC degreesC",
         "celsius centigrade degreeCelsius degreesCelsius", "", 1, 1, 27315},
        {"°F", "degF F oF degreeF degreesF",
         "fahrenheit degreeFahrenheit degreesFahrenheit", "", 5, 9, 45967},
        {"°R", "degR", "rankine", "", 5, 9, 0})},
    {"pressure", "Pa", ROWS(
        {"Pa", "Pa", "pascal", "mhkMG", 1, 1, 0},
        {"bar", "bar", "bar", "mcd", 1e5, 1, 0},
        {"mb", "mb", "", "", 100, 1, 0},
        {"atm", "atm", "atmosphere", "", 101325, 1, 0},
        {"Torr", "Torr", "torr", "m", 101325, 760, 0},
        {"psi", "psi lbf/in2", "", "", 44482216152605, 64516e5, 0},
        {"mmHg", "mmHg", "", "", 133322387415, 1e9, 0},
        {"inHg", "inHg", "", "", 133322387415 * 254.0, 1e10, 0},
        {"mH₂O", "mH2O", "", "mc", 980665, 100, 0},
        {"inH₂O", "inH2O", "", "", 980665 * 254.0, 1e6, 0})},
    {"length", "m", ROWS(
        {"m", "m", "metre meter", "numcdk", 1, 1, 0},
        {"in", "in inches", "inch", "", 254, 1e4, 0},
        {"ft", "ft feet foot", "", "", 3048, 1e4, 0},
        {"yd", "yd", "yard", "", 9144, 1e4, 0},
        {"mi", "mi", "mile", "", 1609344, 1e3, 0},
        {"nmi", "nmi", "nauticalmile", "", 1852, 1, 0})},
    {"area", "m2", ROWS(
        {"m²", "m2", "", "", 1, 1, 0},
        {"mm²", "mm2", "", "", 1, 1e6, 0},
        {"cm²", "cm2", "", "", 1, 1e4, 0},
        {"km²", "km2", "", "", 1e6, 1, 0},
        {"ha", "ha", "hectare", "", 1e4, 1, 0},
        {"in²", "in2", "", "", 64516, 1e8, 0},
        {"ft²", "ft2 sqft", "", "", 9290304, 1e8, 0},
        {"mi²", "mi2", "", "", 1609344 * 1609344.0, 1e6, 0},
        {"ac", "ac", "acre", "", 40468564224, 1e7, 0})},
    {"volume", "m3", ROWS(
        {"m³", "m3 cbm", "cubicmetre cubicmeter", "", 1, 1, 0},
        {"dm³", "dm3", "", "", 1, 1e3, 0},
        {"cm³", "cm3 cc", "", "", 1, 1e6, 0},
        {"l", "l L", "litre liter", "umcdhk", 1, 1e3, 0},
        {"gal", "gal USgal", "gallon", "", GALLON, 1e12, 0},
        {"imp gal", "impgal UKgal", "imperialgallon", "", 454609, 1e8, 0},
        {"fl oz", "floz fl.oz.", "", "", GALLON, 128e12, 0},
        {"ft³", "ft3 cuft", "", "", CUBIC_FOOT, 1e12, 0},
        {"CCF", "CCF", "", "", CUBIC_FOOT, 1e10, 0})},
    {"flow of volume", "m3/s", ROWS(
        {"m³/s", "m3/s", "", "", 1, 1, 0},
        {"m³/min", "m3/min", "", "", 1, 60, 0},
        {"m³/h", "m3/h m3/hr", "", "", 1, 3600, 0},
        {"m³/d", "m3/d m3/day", "", "", 1, 86400, 0},
        {"l/s", "l/s L/s", "", "m", 1, 1e3, 0},
        {"l/min", "l/min L/min lpm", "", "m", 1, 60e3, 0},
        {"l/h", "l/h L/h l/hr", "", "m", 1, 3600e3, 0},
        {"gal/min", "gal/min gpm", "", "", GALLON, 60e12, 0},
        {"gal/h", "gal/h gph", "", "", GALLON, 3600e12, 0},
        {"ft³/min", "ft3/min cfm", "", "", CUBIC_FOOT, 60e12, 0})},
    {"mass", "kg", ROWS(
        {"g", "g", "gram", "umk", 1, 1e3, 0},
        {"t", "t", "tonne", "", 1e3, 1, 0},
        {"lb", "lb lbs", "pound", "", 45359237, 1e8, 0},
        {"oz", "oz", "ounce", "", 45359237, 16e8, 0},
        {"st", "st", "stone", "", 45359237 * 14.0, 1e8, 0})},
    {"flow of mass", "kg/s", ROWS(
        {"g/s", "g/s", "", "k", 1, 1e3, 0},
        {"g/h", "g/h", "", "k", 1, 3600e3, 0},
        {"t/h", "t/h", "", "", 1e3, 3600, 0})},
    {"mass per volume", "kg/m3", ROWS(
        {"g/m³", "g/m3", "", "numk", 1, 1e3, 0},
        {"g/l", "g/l g/L", "", "umk", 1, 1, 0},
        {"g/dl", "g/dl g/dL", "", "m", 10, 1, 0},
        {"g/cm³", "g/cm3", "", "", 1e3, 1, 0})},
    {"time", "s", ROWS(
        {"s", "s sec", "second", "num", 1, 1, 0},
        {"min", "min mins", "minute", "", 60, 1, 0},
        {"h", "h hr hrs", "hour", "", 3600, 1, 0},
        {"d", "d", "day", "", 86400, 1, 0},
        {"wk", "wk", "week", "", 604800, 1, 0})},
    {"frequency", "Hz", ROWS(
        {"Hz", "Hz 1/s", "hertz", "mkMG", 1, 1, 0},
        {"rpm", "rpm r/min 1/min", "", "", 1, 60, 0},
        {"bpm", "bpm beat/min", "", "", 1, 60, 0},
        {"1/h", "1/h", "", "", 1, 3600, 0})},
    {"speed", "m/s", ROWS(
        {"m/s", "m/s", "", "mck", 1, 1, 0},
        {"m/h", "m/h m/hr", "", "mck", 1, 3600, 0},
        {"km/h", "kph kmh kmph", "", "", 1e3, 3600, 0},
        {"mm/d", "mm/d mm/day", "", "", 1, 86400e3, 0},
        {"mph", "mph mi/h", "", "", 44704, 1e5, 0},
        {"kn", "kn kt kts", "knot", "", 1852, 3600, 0},
        {"ft/s", "ft/s", "", "", 3048, 1e4, 0},
        {"in/s", "in/s", "", "", 254, 1e4, 0},
        {"in/h", "in/h in/hr", "", "", 254, 3600e4, 0},
        {"in/d", "in/d in/day", "", "", 254, 86400e4, 0})},
    {"acceleration", "m/s2", ROWS(
        {"m/s²", "m/s2", "", "mc", 1, 1, 0},
        {"gₙ", "gn g0", "", "", 980665, 1e5, 0})},
    {"force", "N", ROWS(
        {"N", "N", "newton", "mkM", 1, 1, 0},
        {"lbf", "lbf", "", "", 44482216152605, 1e13, 0},
        {"kgf", "kgf", "", "", 980665, 1e5, 0})},
    {"torque", "Nm", ROWS({"N·m", "Nm", "", "k", 1, 1, 0})},
    {"energy", "J", ROWS(
        {"J", "J Ws", "joule", "mkMG", 1, 1, 0},
        {"Wh", "Wh", "watthour watt-hour", "mkMGT", 3600, 1, 0},
        {"cal", "cal", "calorie", "kMG", 4184, 1e3, 0},
        {"BTU", "BTU Btu", "", "k", BTU, 1e8, 0},
        {"MMBtu", "MMBtu", "", "", BTU, 100, 0})},
    {"power", "W", ROWS(
        {"W", "W J/s", "watt", "umkMGT", 1, 1, 0},
        {"BTU/h", "BTU/h Btu/h BTU/hr", "", "k", BTU, 3600e8, 0})},
    {"apparent power", "VA", ROWS({"VA", "VA", "", "mkM", 1, 1, 0})},
    {"apparent energy", "VAs", ROWS(
        {"VAs", "VAs", "", "", 1, 1, 0},
        {"VAh", "VAh", "", "kM", 3600, 1, 0})},
    {"reactive power", "var", ROWS({"var", "var", "", "mkM", 1, 1, 0})},
    {"reactive energy", "vars", ROWS(
        {"vars", "vars", "", "", 1, 1, 0},
        {"varh", "varh", "", "kM", 3600, 1, 0})},
    {"power per area", "W/m2", ROWS(
        {"W/m²", "W/m2", "", "umk", 1, 1, 0},
        {"W/cm²", "W/cm2", "", "um", 1e4, 1, 0},
        {"BTU/(h·ft²)", "BTU/(hft2)", "", "", BTU, 3600 * 9290304.0, 0})},
    {"energy per area", "J/m2", ROWS(
        {"J/m²", "J/m2", "", "kM", 1, 1, 0},
        {"Wh/m²", "Wh/m2", "", "k", 3600, 1, 0})},
    {"voltage", "V", ROWS({"V", "V", "volt", "umkM", 1, 1, 0})},
    {"current", "A", ROWS({"A", "A", "ampere amp", "numk", 1, 1, 0})},
    {"charge", "As", ROWS(
        {"A·s", "As", "coulomb", "m", 1, 1, 0},
        {"Ah", "Ah", "amperehour amphour", "mk", 3600, 1, 0})},
    {"resistance", "ohm", ROWS({"Ω", "ohm Ohm", "ohm", "mkM", 1, 1, 0})},
    {"conductance", "S", ROWS({"S", "S", "siemens", "um", 1, 1, 0})},
    {"conductivity", "S/m", ROWS(
        {"S/m", "S/m", "", "umd", 1, 1, 0},
        {"S/cm", "S/cm", "", "um", 100, 1, 0})},
    {"capacitance", "farad", ROWS(
        {"farad", "", "farad", "", 1, 1, 0},
        {"mF", "mF", "millifarad", "", 1, 1e3, 0},
        {"µF", "uF", "microfarad", "", 1, 1e6, 0},
        {"nF", "nF", "nanofarad", "", 1, 1e9, 0},
        {"pF", "pF", "picofarad", "", 1, 1e12, 0})},
    {"inductance", "H", ROWS({"H", "H", "henry", "um", 1, 1, 0})},
    {"magnetic flux", "Wb", ROWS({"Wb", "Wb", "weber", "m", 1, 1, 0})},
    {"magnetic flux density", "T", ROWS(
        {"T", "T", "tesla", "num", 1, 1, 0},
        {"G", "G", "gauss", "m", 1, 1e4, 0})},
    {"illuminance", "lx", ROWS(
        {"lx", "lx lux", "lux", "k", 1, 1, 0},
        {"fc", "fc", "footcandle", "", 1e8, 9290304, 0})},
    {"luminous flux", "lm", ROWS({"lm", "lm", "lumen", "", 1, 1, 0})},
    {"luminous intensity", "cd", ROWS({"cd", "cd", "candela", "m", 1, 1, 0})},
    {"luminance", "cd/m2", ROWS({"cd/m²", "cd/m2", "nit", "", 1, 1, 0})},
    {"amount of substance", "mol", ROWS({"mol", "mol", "mole", "umk", 1, 1, 0})},
    {"amount per volume", "mol/m3", ROWS(
        {"mol/m³", "mol/m3", "", "um", 1, 1, 0},
        {"mol/l", "mol/l mol/L", "", "um", 1e3, 1, 0})},
    {"radioactivity", "Bq", ROWS({"Bq", "Bq", "becquerel", "kM", 1, 1, 0})},
    {"radioactivity per volume", "Bq/m3", ROWS(
        {"Bq/m³", "Bq/m3", "", "k", 1, 1, 0},
        {"pCi/l", "pCi/l pCi/L", "", "", 37, 1, 0})},
    {"absorbed dose", "Gy", ROWS({"Gy", "Gy", "gray", "um", 1, 1, 0})},
    {"dose equivalent", "Sv", ROWS({"Sv", "Sv", "sievert", "um", 1, 1, 0})},
    {"dose rate", "Sv/s", ROWS(
        {"Sv/s", "Sv/s", "", "", 1, 1, 0},
        {"Sv/h", "Sv/h", "", "num", 1, 3600, 0})},
    {"angle", "rad", ROWS(
        {"rad", "rad", "radian", "m", 1, 1, 0},
        {"°", "deg lat lon", "degree", "", M_PI, 180, 0})},
    {"angular speed", "rad/s", ROWS(
        {"rad/s", "rad/s", "", "", 1, 1, 0},
        {"°/s", "deg/s dps", "", "", M_PI, 180, 0})},
    {"proportion", "1", ROWS(
        {"1", "1 /", "ratio fraction", "", 1, 1, 0},
        {"%", "% /100 pct", "percent", "", 1, 100, 0},
        {"%RH", "%RH RH% RH", "", "", 1, 100, 0},
        {"%EL", "%EL", "", "", 1, 100, 0},
        {"‰", "/1000", "permille", "", 1, 1e3, 0},
        {"ppm", "ppm ppmv", "", "", 1, 1e6, 0},
        {"ppb", "ppb ppbv", "", "", 1, 1e9, 0})},
    {"information", NULL, ROWS(
        {"B", "B", "byte", "kMGT", 8, 1, 0},
        {"KiB", "KiB", "", "", 8 * 0x1p10, 1, 0},
        {"MiB", "MiB", "", "", 8 * 0x1p20, 1, 0},
        {"GiB", "GiB", "", "", 8 * 0x1p30, 1, 0},
        {"bit", "bit b", "bit", "kMG", 1, 1, 0})},
    {"data rate", NULL, ROWS(
        {"B/s", "B/s Bps", "", "kMG", 8, 1, 0},
        {"bit/s", "bit/s b/s bps", "", "kMG", 1, 1, 0})},
    {"power level", NULL, ROWS(
        {"dBm", "dBm", "", "", 1, 1, 0},
        {"dBW", "dBW", "", "", 1, 1, 3000})},
    {"level", NULL, ROWS({"dB", "dB", "decibel", "", 1, 1, 0})},
    {"A-weighted sound level", NULL, ROWS({"dBA", "dBA dB(A)", "", "", 1, 1, 0})},
    {"acidity", NULL, ROWS({"pH", "pH", "", "", 1, 1, 0})},
    {"count", NULL, ROWS({"count", "", "count", "", 1, 1, 0})},
    {0},
};
/* clang-format on */
