/* What each of the rules' own functions does. */
#include "base/memory.h"
#include "compute/rule/term.h"

#include <math.h>

#define STEP(name)                                                                          \
    static void name(const struct term *term, union recall *recall __attribute__((unused)), \
                     struct instant *instant, struct expr_value *out)

static void give_real(struct expr_value *out, double real)
{
    out->type = isfinite(real) ? EXPR_FLOAT : EXPR_NULL;
    out->real = real;
}

static void give_integer(struct expr_value *out, enum expr_type type, int64_t integer)
{
    out->type = type;
    out->integer = integer;
}

static double real_of(const struct expr_value *value)
{
    return value->type == EXPR_FLOAT ? value->real : (double)value->integer;
}

static bool passes_filter(const struct term *term, const struct instant *instant)
{
    return instant->has_reading && (!term->filter || expr_holds(term->filter, instant->values));
}

/* The last so many readings have an order, in which there is no place for one that is overtaken. */
static bool is_in_span(const struct term *term, const struct instant *instant)
{
    return term->span.is_count ? !instant->is_overtaken
                               : !span_has_passed(term->span, instant->time, instant->now);
}

/* Returns how many values the window then has. */
static uint64_t feed_window(const struct term *term, struct window *window, struct instant *instant)
{
    enum fold fold = term->function->fold;
    window_slide(window, fold, term->span, instant->now, instant->states);
    if (!is_in_span(term, instant) || !passes_filter(term, instant))
        return window->count;
    struct expr_value value = term->operands[0] ? expr_evaluate(term->operands[0], instant->values)
                                                : (struct expr_value){.type = EXPR_INT};
    /* Whoever counts a condition means the times that it held. */
    if (value.type == EXPR_NULL || (value.type == EXPR_BOOL && !value.integer))
        return window->count;
    double real = term->type == EXPR_FLOAT ? real_of(&value) : 0; /* a count needs none */
    instant->lacks_room |=
        !window_add(window, fold, term->span, instant->time, real, instant->states);
    return window->count;
}

STEP(step_count)
{
    give_integer(out, EXPR_INT, (int64_t)feed_window(term, &recall->window, instant));
}

STEP(step_fold)
{
    if (feed_window(term, &recall->window, instant) > 0)
        give_real(out, window_result(&recall->window, term->function->fold));
}

STEP(step_average)
{
    uint64_t count = feed_window(term, &recall->window, instant);
    if (count > 0)
        give_real(out, window_result(&recall->window, FOLD_SUM) / (double)count);
}

/* Returns the type of the values that the trail then has. */
static enum expr_type feed_trail(const struct term *term, struct trail *trail,
                                 struct instant *instant)
{
    trail_slide(trail, term->span, instant->now, instant->states);
    if (instant->is_overtaken || !is_in_span(term, instant) || !passes_filter(term, instant))
        return trail_type(trail);
    struct expr_value value = expr_evaluate(term->operands[0], instant->values);
    if (value.type != EXPR_NULL)
        instant->lacks_room |=
            !trail_add(trail, term->span, instant->time, &value, instant->states);
    return trail_type(trail);
}

/* What a field had before its type changed is of no use. */
static bool has_values(const struct term *term, struct trail *trail, struct instant *instant)
{
    return feed_trail(term, trail, instant) == term->type && term->type != EXPR_NULL;
}

STEP(step_oldest)
{
    if (has_values(term, &recall->trail, instant))
        *out = trail_oldest(&recall->trail)->value;
}

STEP(step_previous)
{
    if (has_values(term, &recall->trail, instant) &&
        recall->trail.footprints.count == term->span.length)
        *out = trail_oldest(&recall->trail)->value;
}

STEP(step_change)
{
    enum expr_type type = feed_trail(term, &recall->trail, instant);
    if (type != EXPR_INT && type != EXPR_FLOAT)
        return;
    const struct expr_value *oldest = &trail_oldest(&recall->trail)->value;
    const struct expr_value *newest = &trail_newest(&recall->trail)->value;
    int64_t exact = 0; /* a large counter's small step would be lost in doubles */
    if (type == EXPR_INT && !__builtin_sub_overflow(newest->integer, oldest->integer, &exact))
        give_real(out, (double)exact);
    else
        give_real(out, real_of(newest) - real_of(oldest));
}

STEP(step_rate)
{
    step_change(term, recall, instant, out);
    if (out->type == EXPR_NULL)
        return;
    int64_t elapsed = trail_newest(&recall->trail)->time - trail_oldest(&recall->trail)->time;
    give_real(out, elapsed > 0 ? out->real / ((double)elapsed / SECOND) : NAN);
}

static void set_mark(struct mark *mark, int64_t time)
{
    *mark = (struct mark){mark->is_set ? MAX(mark->at, time) : time, true};
}

/* In a window of readings, the mark's `at` is how many have come since. */
STEP(step_happened)
{
    struct mark *mark = &recall->mark;
    if (!term->span.is_count) {
        if (passes_filter(term, instant))
            set_mark(mark, instant->time);
        mark->is_set &= !span_has_passed(term->span, mark->at, instant->now);
    } else if (instant->has_reading && !instant->is_overtaken) {
        if (passes_filter(term, instant))
            *mark = (struct mark){0, true};
        else if (mark->is_set)
            mark->is_set = ++mark->at < term->span.length;
    }
    give_integer(out, EXPR_BOOL, mark->is_set);
}

STEP(step_after)
{
    struct mark *first = &recall->mark;
    give_integer(out, EXPR_BOOL,
                 instant->has_reading && first->is_set && first->at <= instant->time &&
                     instant->time - first->at <= term->span.length &&
                     expr_holds(term->operands[0], instant->values));
    if (passes_filter(term, instant))
        set_mark(first, instant->time);
}

/* A silence that the hub's clock has found lasts until a reading ends it, though others may come
 * that are dated before it. */
STEP(step_silent)
{
    struct mark *heard = &recall->mark;
    if (instant->time >= heard->at && passes_filter(term, instant))
        *heard = (struct mark){.at = instant->time};
    heard->is_set |= span_has_passed(term->span, heard->at, instant->now);
    give_integer(out, EXPR_BOOL, heard->is_set);
}

static bool get_point(const struct expr *const *operands, const struct instant *instant,
                      struct point *point)
{
    struct expr_value lat = expr_evaluate(operands[0], instant->values);
    struct expr_value lon = expr_evaluate(operands[1], instant->values);
    *point = (struct point){real_of(&lat), real_of(&lon)};
    return lat.type != EXPR_NULL && lon.type != EXPR_NULL && point_is_valid(*point);
}

STEP(step_inside)
{
    struct point point;
    if (get_point(term->operands, instant, &point))
        give_integer(out, EXPR_BOOL, area_contains(term->area, point));
}

STEP(step_distance)
{
    struct point from;
    struct point to;
    if (get_point(term->operands, instant, &from) && get_point(term->operands + 2, instant, &to))
        give_real(out, point_distance(from, to));
}

STEP(step_landmark)
{
    double value = 0;
    if (term->fit && fit_locate(term->fit, term->landmark, instant->device, instant->time, &value))
        give_real(out, value);
}

const struct term_function term_functions[] = {
    {"avg", "nw|f", "avg(temp, 5m)", EXPR_FLOAT, KEEPS_WINDOW, FOLD_SUM, step_average},
    {"sum", "nw|f", "sum(rain, 1h)", EXPR_FLOAT, KEEPS_WINDOW, FOLD_SUM, step_fold},
    {"min", "nw|f", "min(temp, 5m)", EXPR_FLOAT, KEEPS_WINDOW, FOLD_MIN, step_fold},
    {"max", "nw|f", "max(temp, 5m)", EXPR_FLOAT, KEEPS_WINDOW, FOLD_MAX, step_fold},
    {"count", "xw|f", "count(temp, 5m)", EXPR_INT, KEEPS_WINDOW, FOLD_SUM, step_count},
    {"count", "w|f", "count(5m, temp > 8)", EXPR_INT, KEEPS_WINDOW, FOLD_SUM, step_count},
    {"change", "nw|f", "change(temp, 5m)", EXPR_FLOAT, KEEPS_TRAIL, .step = step_change},
    {"rate", "nw|f", "rate(temp, 5m)", EXPR_FLOAT, KEEPS_TRAIL, .step = step_rate},
    {"oldest", "xw|f", "oldest(temp, 5m)", EXPR_NULL, KEEPS_TRAIL, .step = step_oldest},
    {"latest", "x|f", "latest(temp)", EXPR_NULL, KEEPS_TRAIL, .step = step_oldest},
    {"previous", "x|bf", "previous(temp, 2)", EXPR_NULL, KEEPS_TRAIL, .step = step_previous},
    {"happened", "fw", "happened(temp > 8, 5m)", EXPR_BOOL, KEEPS_MARK, .step = step_happened},
    {"after", "cfd", "after(temp > 8, door = 'open', 5m)", EXPR_BOOL, KEEPS_MARK,
     .step = step_after},
    {"silent", "d|f", "silent(10m)", EXPR_BOOL, KEEPS_SILENCE, .step = step_silent},
    {"inside", "a", "inside('depot')", EXPR_BOOL, .step = step_inside},
    {"inside", "ann", "inside('depot', lat, lon)", EXPR_BOOL, .step = step_inside},
    {"distance", "nnnn", "distance(lat, lon, 53.4, -2.9)", EXPR_FLOAT, .step = step_distance},
    {"centre", "mm", "centre('speeds', 'largest')", EXPR_FLOAT, .step = step_landmark},
    {"boundary", "mmm", "boundary('speeds', 'slow', 'fast')", EXPR_FLOAT, .step = step_landmark},
    {0},
};
