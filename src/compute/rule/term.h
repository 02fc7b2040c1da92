/* A term is a call of one of the functions that only rules have. It is worked out before the
 * expressions that hold it, which see it as a variable. A new function is a row in function.c, and
 * a line in docs/rules.md. */
#pragma once

#include "compute/model/fit.h"
#include "compute/rule/area.h"
#include "compute/rule/trail.h"
#include "compute/rule/window.h"
#include "expr/dialect.h"

#define TERMS_MAX 64
#define TERM_OPERANDS_MAX 4
#define TERM_NAMES_MAX 3

struct term {
    const struct term_function *function;
    uint64_t identity;
    enum expr_type type;

    /* Its arguments, by their kinds. */
    const struct expr *operands[TERM_OPERANDS_MAX];
    const struct expr *filter; /* or NULL */
    struct span span;
    const char *names[TERM_NAMES_MAX];

    const struct geofence *area;
    struct document *fit; /* retained; NULL until its model has one */
    struct landmark landmark;
};

/* When something last happened. */
struct mark {
    int64_t at;
    bool is_set;
};

/* What a term remembers of one device or group. */
union recall {
    struct window window;
    struct trail trail;
    struct mark mark;
};

/* A reading, or a time in a silence, at which terms are worked out. */
struct instant {
    int64_t now;  /* where windows end */
    int64_t time; /* the reading's, which is earlier if it is late */
    bool has_reading;
    bool is_overtaken; /* a newer reading from the same source came first */
    bool is_steady;    /* the reading holds until the next, and the rule hears no silence */
    struct slice device;
    const struct expr_value *values;
    struct states *states;
    bool lacks_room; /* set by a term that had to leave the reading out */
};

enum keeping {
    KEEPS_NOTHING,
    KEEPS_WINDOW,
    KEEPS_TRAIL,
    KEEPS_MARK,
    KEEPS_SILENCE, /* a mark of the last reading heard, which is set once that is too long ago */
};

struct term_function {
    const char *name;
    /* A letter for each, and those after a | may be left out. x: any value; n: a number; c: a
     * condition; f: a condition that is the filter; w: a window; d: a duration; b: how many back;
     * a: an area's name; m: a name for a model. */
    const char *parameters;
    const char *example;
    enum expr_type result; /* EXPR_NULL for that of its first operand */
    enum keeping keeps;
    enum fold fold;
    /* Takes the instant in, and sets *out, which was NULL. */
    void (*step)(const struct term *term, union recall *recall, struct instant *instant,
                 struct expr_value *out);
};

/* Ends with a zeroed row. Of the rows with one name, the first that fits is taken. */
extern const struct term_function term_functions[];

/* Fills a zeroed term from a call of one of those. It points into both other arguments. */
int term_bind(struct term *term, const struct expr_call *call, const struct areas *areas,
              struct error *err);
bool term_names_model(const struct term *term);
/* For one that does: finds the model if the rule may have it, and takes its present fit. */
int term_find_model(struct term *term, const struct snapshot *snapshot, const struct document *rule,
                    struct error *err);

static inline bool term_remembers(const struct term *term)
{
    return term->function->keeps != KEEPS_NOTHING;
}

/* Forgets all, as if its first reading were to come at `time`. It may be zeroed before. */
void recall_reset(union recall *recall, const struct term *term, int64_t time,
                  struct states *states);
void recall_pack(const union recall *recall, const struct term *term, struct buffer *out);
/* Into one that has been reset. It takes all of the reader, and nonsense fails that. */
void recall_unpack(union recall *recall, const struct term *term, struct reader *reader,
                   struct states *states);
