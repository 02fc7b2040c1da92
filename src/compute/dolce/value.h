/* DOLCE's types, and its values as text in the rules' expression language. */
#pragma once

#include "compute/dolce/work.h"

#include <stdint.h>

enum dolce_type {
    DOLCE_INT,
    DOLCE_FLOAT,
    DOLCE_DURATION, /* a whole number of seconds */
    DOLCE_CHAR,
    DOLCE_STRING,
    DOLCE_TIME,
    DOLCE_POS,
    DOLCE_AREA,
    /* These cannot be declared. */
    DOLCE_CONDITION,
    DOLCE_TIME_OF_DAY,
};

/* A pos has the first two. An area is a circle with a radius, or else a rectangle. */
enum dolce_part {
    PART_LAT,
    PART_LON,
    PART_RADIUS,
    PART_LAT2,
    PART_LON2,
    PART_COUNT
};

/* How tightly a text holds together, so that it gets no more brackets than it needs. */
enum dolce_grip {
    GRIP_WHOLE,
    GRIP_PRODUCT,
    GRIP_SUM,
    GRIP_COMPARISON,
    GRIP_AND,
    GRIP_OR
};

struct dolce_value {
    enum dolce_type type;
    enum dolce_grip grip;
    const char *parts[PART_COUNT]; /* other types have one */
    int64_t integer;               /* of a constant int or duration */
};

extern const char *const dolce_type_names[];
extern const char *const dolce_part_names[PART_COUNT];

static inline bool dolce_is_number(enum dolce_type type)
{
    return type <= DOLCE_DURATION;
}

static inline bool dolce_is_text(enum dolce_type type)
{
    return type == DOLCE_CHAR || type == DOLCE_STRING;
}

static inline size_t dolce_part_count(enum dolce_type type)
{
    return type == DOLCE_AREA ? PART_COUNT : type == DOLCE_POS ? 2 : 1;
}

static inline struct dolce_value dolce_value(enum dolce_type type, enum dolce_grip grip,
                                             const char *text)
{
    return (struct dolce_value){type, grip, .parts = {text}};
}

static inline struct dolce_value dolce_condition(enum dolce_grip grip, const char *text)
{
    return dolce_value(DOLCE_CONDITION, grip, text);
}

struct dolce_value dolce_integer(struct work *work, enum dolce_type type, int64_t integer);
/* Its text, in brackets if it is looser than `grip`. */
const char *dolce_within(struct work *work, struct dolce_value value, enum dolce_grip grip);
/* Two conditions, with GRIP_AND or GRIP_OR. A zeroed one is left out. */
struct dolce_value dolce_join(struct work *work, struct dolce_value a, enum dolce_grip grip,
                              struct dolce_value b);

/* These blame work->line for a type that does not fit. */

/* As on assignment in C. A number is a condition too, which holds unless it is zero. */
struct dolce_value dolce_convert(struct work *work, struct dolce_value value, enum dolce_type type);
struct dolce_value dolce_apply_sign(struct work *work, const char *sign, struct dolce_value value);
struct dolce_value dolce_apply(struct work *work, struct dolce_value a, const char *sign,
                               struct dolce_value b);
/* A pos and an area, in either order. */
struct dolce_value dolce_in_area(struct work *work, struct dolce_value a, struct dolce_value b);
