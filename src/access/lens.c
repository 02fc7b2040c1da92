#include "access/lens.h"

#include "base/clock.h"
#include "base/memory.h"

#define PSEUDONYMS_MAX 20000
#define RUNS_AT_ONCE 64
#define RUNS_AHEAD 4
#define CELLS_AHEAD 64
#define CELLS_IN_CACHE_LINE 8
#define DISGUISED_TEXT_KEPT_MAX 256

static bool is_disguised(const struct lens *lens, size_t shown)
{
    return lens->view->masks && lens->view->masks[shown].is_disguised;
}

static uint64_t needs_of(const struct lens *lens, size_t shown)
{
    return lens->view->masks ? lens->view->masks[shown].needs : 0;
}

void lens_open(struct lens *lens, const struct view *view, const struct schema *table)
{
    const struct schema *shown = view->schema;
    *lens = (struct lens){
        .view = view,
        .columns = memory_new(shown->count, sizeof *lens->columns),
        .values = memory_new(shown->count, sizeof *lens->values),
        .devices = {view->key,
                    .kept_max =
                        MAX(PSEUDONYMS_MAX, view->grants ? grants_device_count(view->grants) : 0)},
        .disguises = view->masks ? memory_new(shown->count, sizeof *lens->disguises) : NULL,
        .count = shown->count,
    };
    for (size_t i = 0; i < shown->count; i++) {
        bool is_extra = shown->holds_readings && i == READING_EXTRA;
        int column = is_extra ? -1 : schema_find(table, shown->columns[i].name);
        bool is_same = column >= 0 && table->columns[column].type == shown->columns[i].type;
        lens->columns[i] = is_same || is_disguised(lens, i) ? column : -1;
        lens->needs |= needs_of(lens, i);
        if (column >= 0 && is_disguised(lens, i)) {
            lens->disguises[i].hides_text = column_type_is_text(table->columns[column].type);
            lens->disguised_count++;
        }
    }
}

void lens_close(struct lens *lens)
{
    free(lens->columns);
    free(lens->values);
    pseudonyms_free(&lens->devices);
    for (size_t i = 0; lens->disguises && i < lens->count; i++)
        map_clear(&lens->disguises[i].pseudonyms);
    free(lens->disguises);
    *lens = (struct lens){0};
}

static void need_column(const struct lens *lens, size_t shown, bool *needed)
{
    if (lens->columns[shown] >= 0)
        needed[lens->columns[shown]] = true;
}

void lens_need_columns(const struct lens *lens, const bool *wanted, bool *needed)
{
    const struct view *view = lens->view;
    needed[READING_TS] = true;
    needed[READING_DEVICE] |= view->names_devices || view->key || view->grants;
    size_t count = 0;
    const size_t *inputs = view->where ? expr_inputs(view->where, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        need_column(lens, inputs[i], needed);
    for (size_t i = 0; i < view->schema->count; i++)
        if (wanted[i])
            need_column(lens, i, needed);
}

struct slice lens_name_device(struct lens *lens, struct slice device)
{
    return lens->view->key ? pseudonyms_get(&lens->devices, device) : device;
}

static int64_t time_of(const struct batch *readings, size_t row)
{
    return batch_cell(readings, READING_TS, row).integer;
}

static struct slice device_of(const struct batch *readings, size_t row)
{
    return batch_has_column(readings, READING_DEVICE) ? batch_text(readings, READING_DEVICE, row)
                                                      : SLICE("");
}

/* What all of a view but its `where` makes of a device's readings, from some time on. */
struct ruling {
    bool admits;
    uint64_t agreed;
    int64_t until; /* when that may change */
};

static inline struct ruling rule(const struct view *view, struct slice device, int64_t time)
{
    if (time < view->from)
        return (struct ruling){.until = view->from};
    if (time >= view->until || (view->names_devices && !map_find(&view->devices, device)))
        return (struct ruling){.until = NEVER};
    if (!view->grants)
        return (struct ruling){true, 0, view->until};
    const struct grant *grant = grant_from(grants_find(view->grants, device), time);
    if (!grant || time < grant->from)
        return (struct ruling){.until = grant ? grant->from : NEVER};
    return (struct ruling){true, grant->agreed, MIN(grant->until, view->until)};
}

static inline struct ruling rule_on_row(const struct lens *lens, const struct batch *readings,
                                        size_t row)
{
    const struct view *view = lens->view;
    bool needs_device = view->names_devices || view->grants;
    return rule(view, needs_device ? batch_text(readings, READING_DEVICE, row) : SLICE(""),
                time_of(readings, row));
}

static bool has_value(const struct lens *lens, const struct batch *readings, size_t shown,
                      size_t row, uint64_t agreed)
{
    return lens->columns[shown] >= 0 && batch_has(readings, (size_t)lens->columns[shown], row) &&
           !(needs_of(lens, shown) & ~agreed);
}

static struct slice disguise_value(struct lens *lens, const struct batch *readings, size_t shown,
                                   size_t row)
{
    struct disguise *disguise = &lens->disguises[shown];
    size_t column = (size_t)lens->columns[shown];
    union cell cell = batch_cell(readings, column, row);
    struct slice value = disguise->hides_text ? batch_text(readings, column, row) : MAP_KEY(cell);
    if (value.length > DISGUISED_TEXT_KEPT_MAX)
        return view_disguise(lens->view, shown, value, disguise->room);
    char *pseudonym = map_find(&disguise->pseudonyms, value);
    if (pseudonym)
        return (struct slice){pseudonym, VIEW_PSEUDONYM_SIZE};
    if (map_count(&disguise->pseudonyms) >= LENS_DISGUISED_VALUES_MAX / lens->disguised_count)
        map_clear(&disguise->pseudonyms);
    return view_disguise(lens->view, shown, value,
                         map_add(&disguise->pseudonyms, value, VIEW_PSEUDONYM_SIZE));
}

static struct slice text_of(struct lens *lens, const struct batch *readings, size_t shown,
                            size_t row)
{
    if (is_disguised(lens, shown))
        return disguise_value(lens, readings, shown, row);
    struct slice text = batch_text(readings, (size_t)lens->columns[shown], row);
    return shown == READING_DEVICE ? lens_name_device(lens, text) : text;
}

static void load_value(struct lens *lens, const struct batch *readings, size_t shown, size_t row,
                       uint64_t agreed)
{
    struct expr_value *value = &lens->values[shown];
    value->type = has_value(lens, readings, shown, row, agreed)
                      ? view_expr_type(lens->view->schema->columns[shown].type)
                      : EXPR_NULL;
    if (value->type == EXPR_TEXT)
        value->text = text_of(lens, readings, shown, row);
    else if (value->type != EXPR_NULL) /* a float's bits too */
        value->integer = batch_cell(readings, (size_t)lens->columns[shown], row).integer;
}

static const struct expr_value *load_inputs(struct lens *lens, const struct expr *expr,
                                            const struct batch *readings, size_t row,
                                            uint64_t agreed)
{
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    for (size_t i = 0; i < count; i++)
        load_value(lens, readings, inputs[i], row, agreed);
    return lens->values;
}

struct expr_value lens_evaluate(struct lens *lens, const struct expr *expr,
                                const struct batch *readings, size_t row)
{
    uint64_t agreed = lens->needs ? rule_on_row(lens, readings, row).agreed : 0;
    return expr_evaluate(expr, load_inputs(lens, expr, readings, row, agreed));
}

static inline bool meets_where(struct lens *lens, const struct batch *readings, size_t row,
                               uint64_t agreed)
{
    const struct expr *where = lens->view->where;
    return !where || expr_holds(where, load_inputs(lens, where, readings, row, agreed));
}

bool lens_admits(struct lens *lens, const struct batch *readings, size_t row)
{
    struct ruling ruling = rule_on_row(lens, readings, row);
    return ruling.admits && meets_where(lens, readings, row, ruling.agreed);
}

enum lens_verdict lens_judge_run(const struct lens *lens, struct lens_run *run, int64_t oldest,
                                 int64_t newest)
{
    struct ruling ruling = rule(lens->view, run->device, oldest);
    if (newest >= ruling.until || (ruling.admits && lens->view->where))
        return LENS_CANNOT_SAY;
    run->agreed = ruling.agreed;
    return ruling.admits ? LENS_ADMITS : LENS_HIDES;
}

/* Whether a ruling on the row `first` holds for `row` too. Quick if they share their text. */
static inline bool is_alike(const struct batch *readings, size_t first, struct ruling ruling,
                            size_t row)
{
    int64_t time = time_of(readings, row);
    return time >= time_of(readings, first) && time < ruling.until &&
           (!batch_has_column(readings, READING_DEVICE) ||
            batch_cell(readings, READING_DEVICE, row).integer ==
                batch_cell(readings, READING_DEVICE, first).integer ||
            slice_equal(device_of(readings, row), device_of(readings, first)));
}

static size_t end_of_run(const struct batch *readings, size_t first, struct ruling ruling,
                         size_t end)
{
    size_t row = first + 1;
    while (row < end && is_alike(readings, first, ruling, row))
        row++;
    return row;
}

struct lens_run lens_find_run(const struct lens *lens, const struct batch *readings, size_t first,
                              size_t end)
{
    end = end_of_run(readings, first, rule_on_row(lens, readings, first), end);
    return (struct lens_run){device_of(readings, first), (uint32_t)first,
                             .count = (uint32_t)(end - first)};
}

size_t lens_admit_rows(struct lens *lens, const struct batch *readings, size_t count,
                       uint32_t *admitted)
{
    size_t found = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct ruling ruling = rule_on_row(lens, readings, first);
        end = end_of_run(readings, first, ruling, count);
        for (size_t row = first; ruling.admits && row < end; row++)
            if (meets_where(lens, readings, row, ruling.agreed))
                admitted[found++] = (uint32_t)row;
    }
    return found;
}

static union cell add_text(struct batch *out, struct slice text)
{
    union cell cell = {.text = {(uint32_t)out->text.length, (uint32_t)text.length}};
    buffer_append_slice(&out->text, text);
    return cell;
}

static void project_device(struct lens *lens, const struct lens_run *run, struct batch *out,
                           size_t at)
{
    struct batch_column to = out->columns[READING_DEVICE];
    union cell name = add_text(out, lens_name_device(lens, run->device));
    memset(to.present + at, true, run->count);
    for (size_t end = at + run->count; at < end; at++)
        to.cells[at] = name;
}

/* Rows that share their text go on sharing it. */
static void project_values(struct lens *lens, const struct batch *readings, size_t shown,
                           const struct lens_run *run, struct batch *out, size_t at)
{
    const struct batch_column *source = &readings->columns[lens->columns[shown]];
    const union cell *from = source->cells + run->first;
    union cell *cells = out->columns[shown].cells + at;
    bool *present = out->columns[shown].present + at;
    memcpy(present, source->present + run->first, run->count);
    if (!out->columns[shown].is_text) {
        memcpy(cells, from, run->count * sizeof *cells);
        return;
    }
    for (size_t i = 0; i < run->count; i++)
        if (present[i])
            cells[i] = i > 0 && present[i - 1] && from[i].integer == from[i - 1].integer
                           ? cells[i - 1]
                           : add_text(out, text_of(lens, readings, shown, run->first + i));
}

/* In the order of pseudonyms, runs lie all over their batch. */
__attribute__((always_inline)) static inline void prefetch(const struct batch_column *column,
                                                           const struct lens_run *run)
{
    __builtin_prefetch(column->present + run->first);
    for (size_t row = 0; row < MIN(run->count, CELLS_AHEAD); row += CELLS_IN_CACHE_LINE)
        __builtin_prefetch(column->cells + run->first + row);
}

/* A batch has no values past its last row, so a withheld run is only stepped over. */
static void project_column(struct lens *lens, const struct batch *readings, size_t shown,
                           const struct lens_run *runs, size_t count, struct batch *out)
{
    int column = lens->columns[shown];
    if (shown != READING_DEVICE && (column < 0 || !batch_has_column(readings, (size_t)column)))
        return;
    if (!batch_has_column(out, shown))
        batch_add_column(out, shown);
    out->columns[shown].is_text = column_type_is_text(lens->view->schema->columns[shown].type);
    uint64_t needs = needs_of(lens, shown);
    size_t at = out->rows;
    for (const struct lens_run *run = runs; run < runs + count; at += run++->count) {
        if (shown == READING_DEVICE) {
            project_device(lens, run, out, at);
            continue;
        }
        if (runs + count - run > RUNS_AHEAD && !(needs & ~run[RUNS_AHEAD].agreed))
            prefetch(&readings->columns[column], run + RUNS_AHEAD);
        if (!(needs & ~run->agreed))
            project_values(lens, readings, shown, run, out, at);
    }
}

void lens_project_runs(struct lens *lens, const struct batch *readings, const struct lens_run *runs,
                       size_t count, const bool *wanted, struct batch *out)
{
    size_t rows = out->rows;
    for (size_t i = 0; i < count; i++)
        rows += runs[i].count;
    batch_reserve(out, rows);
    for (size_t i = 0; i < lens->count; i++)
        if (!wanted || wanted[i])
            project_column(lens, readings, i, runs, count, out);
    out->rows = rows;
    out->text_of_rows = out->text.length;
}

/* The run that a list of admitted rows begins with. */
static inline struct lens_run first_run(const struct lens *lens, const struct batch *readings,
                                        const uint32_t *rows, size_t count)
{
    struct ruling ruling =
        lens->needs ? rule_on_row(lens, readings, rows[0]) : (struct ruling){.until = NEVER};
    struct lens_run run = {device_of(readings, rows[0]), rows[0], 1, ruling.agreed};
    while (run.count < count && rows[run.count] == run.first + run.count &&
           is_alike(readings, run.first, ruling, rows[run.count]))
        run.count++;
    return run;
}

void lens_project_rows(struct lens *lens, const struct batch *readings, const uint32_t *rows,
                       size_t count, const bool *wanted, struct batch *out)
{
    struct lens_run runs[RUNS_AT_ONCE];
    for (size_t done = 0; done < count;) {
        size_t found = 0;
        for (; found < RUNS_AT_ONCE && done < count; done += runs[found++].count)
            runs[found] = first_run(lens, readings, rows + done, count - done);
        lens_project_runs(lens, readings, runs, found, wanted, out);
    }
}

void lens_project_row(struct lens *lens, const struct batch *readings, size_t row,
                      struct batch *out)
{
    struct lens_run run = first_run(lens, readings, &(uint32_t){(uint32_t)row}, 1);
    lens_project_runs(lens, readings, &run, 1, NULL, out);
}

void lens_project(struct lens *lens, const struct batch *readings, struct batch *out)
{
    for (size_t row = 0; row < readings->rows; row++)
        if (lens_admits(lens, readings, row))
            lens_project_row(lens, readings, row, out);
}
