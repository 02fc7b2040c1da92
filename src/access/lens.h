/* A view, put to the rows of a table that has given columns. One thread. */
#pragma once

#include "access/view.h"
#include "reading/batch.h"

struct lens {
    const struct view *view;
    size_t count;              /* of the view's columns */
    int *columns;              /* for each of the view's, the table's; or -1, and then it is NULL */
    struct expr_value *values; /* room for one row */
    struct map pseudonyms;     /* of some recent devices */
    struct disguise *disguises; /* by the view's columns, if it is under consent */
};

/* The view must outlive the lens, but the table's schema need not. */
void lens_open(struct lens *lens, const struct view *view, const struct schema *table);
void lens_close(struct lens *lens);

/* Sets needed[] for the table's columns that it takes to judge rows, and to show those of the
 * view's columns that are `wanted`. */
void lens_need_columns(const struct lens *lens, const bool *wanted, bool *needed);

/* As view_name_device, but quick. Valid until the lens is next used. */
struct slice lens_name_device(struct lens *lens, struct slice device);

/* Whether the reading is in the view. If the view is coarse, it may only be shown in a bucket. */
bool lens_admits(struct lens *lens, const struct batch *readings, size_t row);
/* Evaluates an expression from view_compile on the reading as it is shown. */
struct expr_value lens_evaluate(struct lens *lens, const struct expr *expr,
                                const struct batch *readings, size_t row);

/* Appends an admitted reading in the view's columns. It keeps `_received` and `_position`, which
 * are for the hub's own use. */
void lens_project_row(struct lens *lens, const struct batch *readings, size_t row,
                      struct batch *out);
/* The same for several, in the order given, and only the view's columns that are `wanted`, or all
 * for NULL. */
void lens_project_rows(struct lens *lens, const struct batch *readings, const uint32_t *rows,
                       size_t count, const bool *wanted, struct batch *out);
/* The same for all that it admits. */
void lens_project(struct lens *lens, const struct batch *readings, struct batch *out);
