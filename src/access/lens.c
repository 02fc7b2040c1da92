#include "access/lens.h"

#include "base/memory.h"

#define PSEUDONYMS_MAX 20000

#define DISGUISED_TEXT_KEPT_MAX 256

struct disguise {
    bool hides_text;
    struct map pseudonyms;          /* of some recent values */
    char room[VIEW_PSEUDONYM_SIZE]; /* for one that is not kept */
};

static bool is_disguised(const struct lens *lens, size_t shown)
{
    return lens->view->masks && lens->view->masks[shown].is_disguised;
}

void lens_open(struct lens *lens, const struct view *view, const struct schema *table)
{
    const struct schema *shown = view->schema;
    *lens = (struct lens){
        .view = view,
        .columns = memory_new(shown->count, sizeof *lens->columns),
        .values = memory_new(shown->count, sizeof *lens->values),
        .disguises = view->masks ? memory_new(shown->count, sizeof *lens->disguises) : NULL,
        .count = shown->count,
    };
    for (size_t i = 0; i < shown->count; i++) {
        bool is_extra = shown->columns[i].type == COLUMN_JSON;
        int column = is_extra ? -1 : schema_find(table, shown->columns[i].name);
        bool is_alike = column >= 0 && table->columns[column].type == shown->columns[i].type;
        lens->columns[i] = is_alike || is_disguised(lens, i) ? column : -1;
        if (column >= 0 && is_disguised(lens, i))
            lens->disguises[i].hides_text = column_type_is_text(table->columns[column].type);
    }
}

void lens_close(struct lens *lens)
{
    free(lens->columns);
    free(lens->values);
    map_clear(&lens->pseudonyms);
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
    if (!lens->view->key)
        return device;
    char *pseudonym = map_find(&lens->pseudonyms, device);
    if (pseudonym)
        return (struct slice){pseudonym, VIEW_PSEUDONYM_SIZE};
    if (map_count(&lens->pseudonyms) >= PSEUDONYMS_MAX)
        map_clear(&lens->pseudonyms);
    return view_name_device(lens->view, device,
                            map_add(&lens->pseudonyms, device, VIEW_PSEUDONYM_SIZE));
}

static const struct grant *grant_of(const struct lens *lens, const struct batch *readings,
                                    size_t row)
{
    return grant_at(grants_find(lens->view->grants, batch_text(readings, READING_DEVICE, row)),
                    batch_cell(readings, READING_TS, row).integer);
}

static bool is_withheld(const struct lens *lens, const struct batch *readings, size_t shown,
                        size_t row)
{
    uint64_t needs = lens->view->masks ? lens->view->masks[shown].needs : 0;
    if (needs == 0)
        return false;
    const struct grant *grant = grant_of(lens, readings, row);
    return !grant || (needs & ~grant->agreed);
}

static bool has_value(const struct lens *lens, const struct batch *readings, size_t shown,
                      size_t row)
{
    return lens->columns[shown] >= 0 && batch_has(readings, (size_t)lens->columns[shown], row) &&
           !is_withheld(lens, readings, shown, row);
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
    if (map_count(&disguise->pseudonyms) >= PSEUDONYMS_MAX)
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

static void load_value(struct lens *lens, const struct batch *readings, size_t shown, size_t row)
{
    struct expr_value *value = &lens->values[shown];
    value->type = has_value(lens, readings, shown, row)
                      ? view_expr_type(lens->view->schema->columns[shown].type)
                      : EXPR_NULL;
    if (value->type == EXPR_TEXT)
        value->text = text_of(lens, readings, shown, row);
    else if (value->type != EXPR_NULL) /* a float's bits too */
        value->integer = batch_cell(readings, (size_t)lens->columns[shown], row).integer;
}

static const struct expr_value *load_inputs(struct lens *lens, const struct expr *expr,
                                            const struct batch *readings, size_t row)
{
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    for (size_t i = 0; i < count; i++)
        load_value(lens, readings, inputs[i], row);
    return lens->values;
}

struct expr_value lens_evaluate(struct lens *lens, const struct expr *expr,
                                const struct batch *readings, size_t row)
{
    return expr_evaluate(expr, load_inputs(lens, expr, readings, row));
}

bool lens_admits(struct lens *lens, const struct batch *readings, size_t row)
{
    const struct view *view = lens->view;
    int64_t time = batch_cell(readings, READING_TS, row).integer;
    if (time < view->from || time >= view->until ||
        (view->names_devices &&
         !map_find(&view->devices, batch_text(readings, READING_DEVICE, row))) ||
        (view->grants && !grant_of(lens, readings, row)))
        return false;
    return !view->where || expr_holds(view->where, load_inputs(lens, view->where, readings, row));
}

static union cell copy_text(struct lens *lens, const struct batch *readings, size_t shown,
                            size_t row, struct batch *out)
{
    struct slice text = text_of(lens, readings, shown, row);
    union cell cell = {.text = {(uint32_t)out->text.length, (uint32_t)text.length}};
    buffer_append_slice(&out->text, text);
    return cell;
}

/* Rows that share their text, as a device's do when read from a file, go on sharing it. */
static void project_column(struct lens *lens, const struct batch *readings, size_t shown,
                           const uint32_t *rows, size_t count, struct batch *out)
{
    if (lens->columns[shown] < 0 || !batch_has_column(readings, (size_t)lens->columns[shown]))
        return;
    if (!batch_has_column(out, shown))
        batch_add_column(out, shown);
    const struct batch_column from = readings->columns[lens->columns[shown]];
    union cell *cells = out->columns[shown].cells + out->rows;
    bool *present = out->columns[shown].present + out->rows;
    bool is_text = column_type_is_text(lens->view->schema->columns[shown].type);
    out->columns[shown].is_text = is_text;
    for (size_t i = 0; i < count; i++) {
        present[i] = from.present[rows[i]] && !is_withheld(lens, readings, shown, rows[i]);
        if (!present[i])
            continue;
        if (!is_text)
            cells[i] = from.cells[rows[i]];
        else if (i > 0 && present[i - 1] &&
                 from.cells[rows[i]].integer == from.cells[rows[i - 1]].integer)
            cells[i] = cells[i - 1];
        else
            cells[i] = copy_text(lens, readings, shown, rows[i], out);
    }
}

void lens_project_rows(struct lens *lens, const struct batch *readings, const uint32_t *rows,
                       size_t count, const bool *wanted, struct batch *out)
{
    batch_reserve(out, out->rows + count);
    for (size_t i = 0; i < lens->view->schema->count; i++)
        if (!wanted || wanted[i])
            project_column(lens, readings, i, rows, count, out);
    out->rows += count;
    out->text_of_rows = out->text.length;
}

void lens_project_row(struct lens *lens, const struct batch *readings, size_t row,
                      struct batch *out)
{
    lens_project_rows(lens, readings, &(uint32_t){(uint32_t)row}, 1, NULL, out);
}

void lens_project(struct lens *lens, const struct batch *readings, struct batch *out)
{
    for (size_t row = 0; row < readings->rows; row++)
        if (lens_admits(lens, readings, row))
            lens_project_row(lens, readings, row, out);
}
