#include "access/lens.h"

#include "base/memory.h"

#define PSEUDONYMS_MAX 20000

void lens_open(struct lens *lens, const struct view *view, const struct schema *table)
{
    const struct schema *shown = view->schema;
    *lens = (struct lens){
        .view = view,
        .columns = memory_new(shown->count, sizeof *lens->columns),
        .values = memory_new(shown->count, sizeof *lens->values),
    };
    for (size_t i = 0; i < shown->count; i++) {
        int column = i == READING_EXTRA ? -1 : schema_find(table, shown->columns[i].name);
        bool is_alike = column >= 0 && table->columns[column].type == shown->columns[i].type;
        lens->columns[i] = is_alike ? column : -1;
    }
}

void lens_close(struct lens *lens)
{
    free(lens->columns);
    free(lens->values);
    map_clear(&lens->pseudonyms);
    *lens = (struct lens){0};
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

static bool has_value(const struct lens *lens, const struct batch *readings, size_t shown,
                      size_t row)
{
    return lens->columns[shown] >= 0 && batch_has(readings, (size_t)lens->columns[shown], row);
}

static struct slice text_of(struct lens *lens, const struct batch *readings, size_t shown,
                            size_t row)
{
    struct slice text = batch_text(readings, (size_t)lens->columns[shown], row);
    return shown == READING_DEVICE ? lens_name_device(lens, text) : text;
}

static struct expr_value value_of(struct lens *lens, const struct batch *readings, size_t shown,
                                  size_t row)
{
    if (!has_value(lens, readings, shown, row))
        return (struct expr_value){0};
    union cell cell = batch_cell(readings, (size_t)lens->columns[shown], row);
    switch (lens->view->schema->columns[shown].type) {
    case COLUMN_FLOAT:
        return (struct expr_value){EXPR_FLOAT, .real = cell.real};
    case COLUMN_INT:
        return (struct expr_value){EXPR_INT, .integer = cell.integer};
    case COLUMN_BOOL:
        return (struct expr_value){EXPR_BOOL, .integer = cell.integer};
    case COLUMN_TIME:
        return (struct expr_value){EXPR_TIME, .integer = cell.integer};
    default:
        return (struct expr_value){EXPR_TEXT, .text = text_of(lens, readings, shown, row)};
    }
}

struct expr_value lens_evaluate(struct lens *lens, const struct expr *expr,
                                const struct batch *readings, size_t row)
{
    size_t count = 0;
    const size_t *inputs = expr_inputs(expr, &count);
    for (size_t i = 0; i < count; i++)
        lens->values[inputs[i]] = value_of(lens, readings, inputs[i], row);
    return expr_evaluate(expr, lens->values);
}

bool lens_admits(struct lens *lens, const struct batch *readings, size_t row)
{
    const struct view *view = lens->view;
    int64_t time = batch_cell(readings, READING_TS, row).integer;
    if (time < view->from || time >= view->until ||
        (view->names_devices &&
         !map_find(&view->devices, batch_text(readings, READING_DEVICE, row))))
        return false;
    if (!view->where)
        return true;
    struct expr_value verdict = lens_evaluate(lens, view->where, readings, row);
    return verdict.type == EXPR_BOOL && verdict.integer;
}

void lens_project_row(struct lens *lens, const struct batch *readings, size_t row,
                      struct batch *out)
{
    const struct schema *shown = lens->view->schema;
    batch_open_row(out);
    for (size_t i = 0; i < shown->count; i++) {
        if (!has_value(lens, readings, i, row))
            continue;
        if (column_type_is_text(shown->columns[i].type))
            batch_set_text(out, i, text_of(lens, readings, i, row));
        else
            batch_set(out, i, batch_cell(readings, (size_t)lens->columns[i], row));
    }
    batch_keep_row(out);
}

void lens_project(struct lens *lens, const struct batch *readings, struct batch *out)
{
    for (size_t row = 0; row < readings->rows; row++)
        if (lens_admits(lens, readings, row))
            lens_project_row(lens, readings, row, out);
}
