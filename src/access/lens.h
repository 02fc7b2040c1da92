/* A view, put to the rows of a table that has given columns. One thread. */
#pragma once

#include "access/pseudonyms.h"
#include "access/view.h"
#include "reading/batch.h"

/* How many pseudonyms of values a lens remembers, for all of its columns together. */
#define LENS_DISGUISED_VALUES_MAX 40000

struct disguise {
    bool hides_text;
    struct map pseudonyms;          /* of some recent values */
    char room[VIEW_PSEUDONYM_SIZE]; /* for one that is not kept */
};

struct lens {
    const struct view *view;
    size_t count;              /* of the view's columns */
    int *columns;              /* for each of the view's, the table's; or -1, and then it is NULL */
    struct expr_value *values; /* room for one row */
    uint64_t needs;            /* all that its masks do */
    struct pseudonyms devices;
    struct disguise *disguises; /* by the view's columns, if it is under consent */
    size_t disguised_count;     /* of those, the ones in use */
};

/* The view must outlive the lens, but the table's schema need not. The view's READING_EXTRA is
 * always NULL: undeclared values show only in a field "_extra", which no contract can have. */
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

/* Judging many rows at once. */

/* Rows that lie together in a batch, and are of one device. */
struct lens_run {
    struct slice device; /* its real name; may be empty if the lens does not need it */
    uint32_t first, count;
    uint64_t agreed; /* the lens sets this when it admits them */
};

enum lens_verdict {
    LENS_HIDES,
    LENS_ADMITS,
    LENS_CANNOT_SAY, /* it does not treat all those times alike, or the view has a `where` */
};

/* Judges a run without its rows, whose times lie in [oldest, newest]. */
enum lens_verdict lens_judge_run(const struct lens *lens, struct lens_run *run, int64_t oldest,
                                 int64_t newest);
/* The longest run that starts at `first`, ends by `end`, has no row older than its first, and is
 * treated alike by all of the view but its `where`. */
struct lens_run lens_find_run(const struct lens *lens, const struct batch *readings, size_t first,
                              size_t end);
/* Lists those of the first `count` rows that it admits, and returns how many they are. */
size_t lens_admit_rows(struct lens *lens, const struct batch *readings, size_t count,
                       uint32_t *admitted);
/* As lens_project_rows, for admitted runs. The batch needs only the wanted columns, and never
 * that of the device. */
void lens_project_runs(struct lens *lens, const struct batch *readings, const struct lens_run *runs,
                       size_t count, const bool *wanted, struct batch *out);
