#include "compute/dolce/value.h"

#include "base/memory.h"

#include <inttypes.h>

const char *const dolce_type_names[] = {"int",  "float", "duration", "char",      "string",
                                        "time", "pos",   "area",     "condition", "time of day"};
const char *const dolce_part_names[PART_COUNT] = {"lat", "lon", "radius", "lat2", "lon2"};

struct dolce_value dolce_integer(struct work *work, enum dolce_type type, int64_t integer)
{
    return (struct dolce_value){type, GRIP_WHOLE, {work_print(work, "%" PRId64, integer)}, integer};
}

const char *dolce_within(struct work *work, struct dolce_value value, enum dolce_grip grip)
{
    return value.grip > grip ? work_print(work, "(%s)", value.parts[0]) : value.parts[0];
}

struct dolce_value dolce_join(struct work *work, struct dolce_value a, enum dolce_grip grip,
                              struct dolce_value b)
{
    if (!a.parts[0] || !b.parts[0])
        return a.parts[0] ? a : b;
    return dolce_condition(grip, work_print(work, "%s %s %s", dolce_within(work, a, grip),
                                            grip == GRIP_AND ? "and" : "or",
                                            dolce_within(work, b, grip)));
}

static struct dolce_value combine(struct work *work, enum dolce_type type, struct dolce_value a,
                                  const char *sign, struct dolce_value b)
{
    enum dolce_grip grip = type == DOLCE_CONDITION ? GRIP_COMPARISON
                           : strchr("+-", *sign)   ? GRIP_SUM
                                                   : GRIP_PRODUCT;
    const char *left = dolce_within(work, a, MIN(grip, GRIP_SUM));
    return dolce_value(type, grip,
                       work_print(work, "%s %s %s", left, sign, dolce_within(work, b, grip - 1)));
}

/* The multiple of `step` that is next to it, towards zero. */
static struct dolce_value truncate_to(struct work *work, enum dolce_type type,
                                      struct dolce_value value, struct dolce_value step)
{
    return combine(work, type, value, "-", combine(work, type, value, "%", step));
}

struct dolce_value dolce_convert(struct work *work, struct dolce_value value, enum dolce_type type)
{
    if (dolce_is_number(value.type) && type == DOLCE_CONDITION)
        return combine(work, type, value, "!=", dolce_integer(work, DOLCE_INT, 0));
    if (value.type == DOLCE_FLOAT && dolce_is_number(type) && type != DOLCE_FLOAT)
        return truncate_to(work, type, value, dolce_integer(work, DOLCE_INT, 1));
    if (value.type == DOLCE_CONDITION && dolce_is_number(type))
        work_refuse(work, work->line, "a condition as a number", NULL);
    if (value.type != type && !(dolce_is_number(value.type) && dolce_is_number(type)) &&
        !(value.type == DOLCE_CHAR && type == DOLCE_STRING)) {
        work_fail(work, work->line, "%s was expected, not %s", dolce_type_names[type],
                  dolce_type_names[value.type]);
        return (struct dolce_value){type, .parts = {"", "", "", "", ""}};
    }
    value.type = type;
    return value;
}

struct dolce_value dolce_apply_sign(struct work *work, const char *sign, struct dolce_value value)
{
    if (*sign == '!') {
        const char *text = dolce_convert(work, value, DOLCE_CONDITION).parts[0];
        return dolce_condition(GRIP_AND, work_print(work, "not (%s)", text));
    }
    if (!dolce_is_number(value.type))
        work_fail(work, work->line, "\"-\" cannot take %s", dolce_type_names[value.type]);
    /* Two in a row would read as a comment in SQL. */
    const char *text = value.parts[0][0] == '-' ? work_print(work, "(%s)", value.parts[0])
                                                : dolce_within(work, value, GRIP_WHOLE);
    return (struct dolce_value){
        value.type, GRIP_WHOLE, {work_print(work, "-%s", text)}, -value.integer};
}

static struct dolce_value calculate(struct work *work, struct dolce_value a, const char *sign,
                                    struct dolce_value b)
{
    enum dolce_type type =
        a.type == DOLCE_FLOAT || b.type == DOLCE_FLOAT ? DOLCE_FLOAT : MAX(a.type, b.type);
    /* A rule's 7 / 2 is 3.5. */
    if (*sign == '/' && type != DOLCE_FLOAT)
        a = truncate_to(work, type, a, b);
    return combine(work, type, a, sign, b);
}

static struct dolce_value shift(struct work *work, struct dolce_value time, const char *sign,
                                struct dolce_value seconds)
{
    struct dolce_value second = dolce_value(DOLCE_DURATION, GRIP_WHOLE, "1s");
    return combine(work, DOLCE_TIME, time, sign, combine(work, second.type, seconds, "*", second));
}

static bool are_comparable(enum dolce_type a, enum dolce_type b)
{
    return (dolce_is_number(a) && dolce_is_number(b)) || (dolce_is_text(a) && dolce_is_text(b)) ||
           (a == DOLCE_TIME && b == DOLCE_TIME);
}

struct dolce_value dolce_apply(struct work *work, struct dolce_value a, const char *sign,
                               struct dolce_value b)
{
    if (strchr("&|", *sign)) {
        a = dolce_convert(work, a, DOLCE_CONDITION);
        b = dolce_convert(work, b, DOLCE_CONDITION);
        return dolce_join(work, a, *sign == '&' ? GRIP_AND : GRIP_OR, b);
    }
    if (strchr("=!<>", *sign)) {
        if (are_comparable(a.type, b.type))
            return combine(work, DOLCE_CONDITION, a, *sign == '=' ? "=" : sign, b);
    } else if (dolce_is_number(a.type) && dolce_is_number(b.type)) {
        return calculate(work, a, sign, b);
    } else if (a.type == DOLCE_TIME && dolce_is_number(b.type) && strchr("+-", *sign)) {
        return shift(work, a, sign, b);
    } else if (dolce_is_number(a.type) && b.type == DOLCE_TIME && *sign == '+') {
        return shift(work, b, sign, a);
    } else if (a.type == DOLCE_TIME && b.type == DOLCE_TIME && *sign == '-') {
        const char *span = combine(work, DOLCE_DURATION, a, sign, b).parts[0];
        return dolce_value(DOLCE_DURATION, GRIP_WHOLE,
                           work_print(work, "floor(seconds(%s))", span));
    }
    work_refuse(work, work->line,
                work_print(work, "\"%s\" between %s and %s", sign, dolce_type_names[a.type],
                           dolce_type_names[b.type]),
                NULL);
    return a;
}

/* Degrees are taken as a plane, and so a radius is in degrees too: programs are written for that.
 */
struct dolce_value dolce_in_area(struct work *work, struct dolce_value a, struct dolce_value b)
{
    struct dolce_value pos = dolce_convert(work, a.type == DOLCE_AREA ? b : a, DOLCE_POS);
    struct dolce_value area = dolce_convert(work, a.type == DOLCE_AREA ? a : b, DOLCE_AREA);
    const char *lat = pos.parts[PART_LAT];
    const char *lon = pos.parts[PART_LON];
    const char *const *edge = area.parts;
    const char *in_circle = NULL;
    const char *in_rectangle = NULL;
    if (edge[PART_RADIUS])
        in_circle = work_print(work, "power(%s - %s, 2) + power(%s - %s, 2) <= power(%s, 2)", lat,
                               edge[PART_LAT], lon, edge[PART_LON], edge[PART_RADIUS]);
    if (edge[PART_LAT2])
        in_rectangle =
            work_print(work, "%s > %s and %s < %s and %s > %s and %s < %s", lat, edge[PART_LAT],
                       lat, edge[PART_LAT2], lon, edge[PART_LON], lon, edge[PART_LON2]);
    if (in_circle && in_rectangle)
        return dolce_condition(GRIP_WHOLE,
                               work_print(work, "coalesce(%s, %s)", in_circle, in_rectangle));
    return dolce_condition(GRIP_AND, in_circle ? in_circle : in_rectangle);
}
