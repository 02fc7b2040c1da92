#include "contract/quality/verdict.h"

#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/card.h"

#include <math.h>

#define SHOWN_PARTS 1e6
#define ROUNDED_MAX 1e9
#define SOURCE_KEY "source"

static json_t *number_or_null(double number)
{
    if (!isfinite(number))
        return json_null();
    return json_real(fabs(number) < ROUNDED_MAX ? round(number * SHOWN_PARTS) / SHOWN_PARTS
                                                : number);
}

json_t *verdict_of_sums(const struct sum *sums)
{
    static const char *const keys[QUALITY_MEASURES] = {"completeness", "conformity", "availability",
                                                       "age_ms", "currency_ms"};
    json_t *measures = json_pack("{sI}", "samples", (json_int_t)sums[QUALITY_COMPLETENESS].count);
    for (size_t i = 0; i < QUALITY_MEASURES; i++)
        json_object_set_new(measures, keys[i], number_or_null(card_mean(sums[i], i)));
    return measures;
}

static json_t *describe_row(const struct card_reader *card, const struct sum *sums)
{
    json_t *measures = verdict_of_sums(sums);
    if (card->width <= QUALITY_MEASURES)
        return measures;
    json_t *metrics = json_object();
    for (size_t i = QUALITY_MEASURES; i < card->width; i++)
        json_object_setn_new(metrics, card->promises[i].name.data, card->promises[i].name.length,
                             number_or_null(card_mean(sums[i], i)));
    json_object_set_new(measures, "metrics", metrics);
    return measures;
}

/* A row of a card. Slots are in the order in which devices were named or first heard, which would
 * give pseudonyms away, so rows are shown in the order of their names. */
struct line {
    enum legend_entry entry;
    char *name;
    struct reader from; /* where it lies in the card */
    struct verdict_source source;
    enum clearance clearance;
};

struct lines {
    struct card_reader card;
    struct line *each;
    size_t count, capacity;
};

static int compare_lines(const void *first, const void *second)
{
    const struct line *a = first;
    const struct line *b = second;
    return a->entry != b->entry ? COMPARE(a->entry, b->entry) : strcmp(a->name, b->name);
}

static size_t count_broken(const struct card_reader *card)
{
    size_t count = 0;
    for (size_t i = 0; i < card->width; i++)
        count += card_breaks(&card->promises[i], card_mean(card->sums[i], i));
    return count;
}

/* Takes out of the row in hand what may not be shown, and says whether anything is left. */
static bool censor(struct card_reader *card, enum clearance clearance)
{
    if (clearance != CLEARED_MESSAGES)
        return clearance == CLEARED_ALL;
    card->sums[QUALITY_AVAILABILITY] = (struct sum){0};
    return card->sums[QUALITY_COMPLETENESS].count > 0;
}

static void list_lines(struct lines *lines, const struct window *window,
                       const struct legend *legend, bool only_broken)
{
    struct card_reader *card = &lines->card;
    struct buffer name = {0};
    *lines = (struct lines){0};
    card_open(card, buffer_slice(&window->card));
    for (struct reader from = card->reader; card_next(card); from = card->reader) {
        enum clearance clearance =
            legend_clear(legend, card->gauge, card->slot, window->from, window->until);
        if (!censor(card, clearance) || (only_broken && count_broken(card) == 0))
            continue;
        name.length = 0;
        enum legend_entry entry = legend_name(legend, card->gauge, card->slot, &name);
        struct line line = {
            entry, slice_copy(buffer_slice(&name)), from, {card->gauge, card->slot}, clearance};
        ARRAY_PUSH(lines->each, lines->count, lines->capacity, line);
    }
    buffer_free(&name);
    if (lines->count > 0)
        qsort(lines->each, lines->count, sizeof *lines->each, compare_lines);
}

static const struct card_reader *read_line(struct lines *lines, const struct line *line)
{
    lines->card.reader = line->from;
    card_next(&lines->card);
    censor(&lines->card, line->clearance);
    return &lines->card;
}

/* A stream's others can be many lines, and so can a device's stints. Returns the line after the
 * last that it added. */
static size_t add_up_namesakes(struct lines *lines, size_t first, struct sum *sums)
{
    size_t next = first;
    for (; next < lines->count && compare_lines(&lines->each[first], &lines->each[next]) == 0;
         next++) {
        const struct card_reader *card = read_line(lines, &lines->each[next]);
        for (size_t i = 0; i < card->width; i++)
            sum_add(&sums[i], card->sums[i]);
    }
    return next;
}

static void lines_free(struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->each[i].name);
    free(lines->each);
}

/* {"devices": {name: measures}}, by name, and "others": {stream: measures} if there are any. */
static json_t *describe_devices(const struct window *window, const struct legend *legend)
{
    json_t *devices = json_object();
    json_t *others = json_object();
    struct lines lines;
    list_lines(&lines, window, legend, false);
    for (size_t next = 0; next < lines.count && lines.each[next].entry != LEGEND_HIDDEN;) {
        const struct line *line = &lines.each[next];
        struct sum sums[CHARTER_SUMS_MAX] = {0};
        next = add_up_namesakes(&lines, next, sums);
        json_object_set_new(line->entry == LEGEND_DEVICE ? devices : others, line->name,
                            describe_row(&lines.card, sums));
    }
    lines_free(&lines);
    json_t *verdict = json_pack("{sosO*}", "devices", devices, "others",
                                json_object_size(others) ? others : NULL);
    json_decref(others);
    return verdict;
}

static json_t *describe_violation(const struct line *line, const struct promise *promise,
                                  double mean, bool has_source)
{
    json_t *source = has_source ? json_pack("[II]", (json_int_t)line->source.gauge,
                                            (json_int_t)line->source.slot)
                                : NULL;
    return json_pack("{ss% ss? sf so so*}", "term", promise->name.data, promise->name.length,
                     "device", line->entry == LEGEND_DEVICE ? line->name : NULL, "promised",
                     mean < promise->minimum ? promise->minimum : promise->maximum, "measured",
                     number_or_null(mean), SOURCE_KEY, source);
}

static json_t *list_violations(const struct window *window, const struct legend *legend,
                               bool has_sources, size_t *count)
{
    json_t *violations = json_array();
    struct lines lines;
    list_lines(&lines, window, legend, true);
    *count = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const struct card_reader *card = read_line(&lines, &lines.each[i]);
        for (size_t measure = 0; measure < card->width; measure++) {
            const struct promise *promise = &card->promises[measure];
            double mean = card_mean(card->sums[measure], measure);
            if (card_breaks(promise, mean) && ++*count <= VERDICT_VIOLATIONS_MAX)
                json_array_append_new(
                    violations, describe_violation(&lines.each[i], promise, mean, has_sources));
        }
    }
    lines_free(&lines);
    return violations;
}

json_t *verdict_violations(const struct window *window, const struct legend *legend, size_t *count)
{
    return list_violations(window, legend, false, count);
}

json_t *verdict_violations_to_store(const struct window *window, const struct legend *legend,
                                    size_t *count)
{
    return list_violations(window, legend, legend->is_personal, count);
}

bool verdict_find_source(const json_t *violation, struct verdict_source *source)
{
    const json_t *pair = keys_get(violation, SOURCE_KEY);
    *source = (struct verdict_source){(uint64_t)json_integer_value(json_array_get(pair, 0)),
                                      (size_t)json_integer_value(json_array_get(pair, 1))};
    return pair != NULL;
}

bool verdict_recall(json_t *violation, const struct legend *legend, int64_t from, int64_t until)
{
    struct verdict_source source;
    if (!verdict_find_source(violation, &source))
        return !legend->is_personal;
    json_object_del(violation, SOURCE_KEY);
    bool is_of_clock = strcmp(keys_get_text(violation, "term"), "availability") == 0;
    return legend_clear(legend, source.gauge, source.slot, from, until) >=
           (is_of_clock ? CLEARED_ALL : CLEARED_MESSAGES);
}

void verdict_veil(json_t *violation)
{
    struct verdict_source source;
    if (verdict_find_source(violation, &source) && source.gauge >= RIDER_GAUGE_MIN)
        json_object_update_new(violation, json_pack("{snsn}", "device", "measured"));
    json_object_del(violation, SOURCE_KEY);
}

static json_t *describe_window(const struct window *window, const struct legend *legend,
                               bool is_open)
{
    json_t *verdict = json_pack("{sososb}", "from", keys_from_time(window->from), "until",
                                keys_from_time(window->until), "open", is_open);
    json_object_update_new(verdict, describe_devices(window, legend));
    size_t count = 0;
    json_object_set_new(verdict, "violations",
                        is_open ? json_array() : verdict_violations(window, legend, &count));
    json_object_set_new(verdict, "violation_count", json_integer((json_int_t)count));
    return verdict;
}

json_t *verdict_of_assay(const struct assay_reading *reading, const struct window *closed,
                         size_t count, bool has_earlier)
{
    const struct legend *legend = &reading->legend;
    json_t *windows = json_array();
    for (size_t i = count; i-- > 0;)
        json_array_append_new(windows, describe_window(&closed[i], legend, false));
    if (reading->is_open)
        json_array_append_new(windows, describe_window(&reading->latest, legend, true));
    json_t *earlier = has_earlier ? keys_get(json_array_get(windows, 0), "from") : NULL;
    struct window total = {.from = legend->charter.starts, .until = NEVER, .card = reading->total};
    return json_pack("{sososO*}", "total", describe_devices(&total, legend), "windows", windows,
                     "earlier", earlier);
}
