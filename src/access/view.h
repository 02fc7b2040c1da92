/* What one reader may see of one stream: which devices, times, rows and fields, and how finely.
 * Feeds, SQL, exports and quality reports all apply this value, through a lens. Immutable. */
#pragma once

#include "access/grants.h"
#include "base/map.h"
#include "expr/expr.h"
#include "reading/schema.h"
#include "reading/tier.h"

#include <jansson.h>

#define VIEW_KEY_SIZE 64 /* in characters */
#define VIEW_PSEUDONYM_SIZE 20

/* No grant has agreed to this. */
#define VIEW_NEEDS_TOO_MUCH (UINT64_C(1) << 63)

/* What consent does to one column. */
struct view_mask {
    uint64_t needs; /* it is NULL in a row whose grant has not agreed to this */
    bool
        is_disguised; /* it is text: a pseudonym of the stream's value, whatever the type of that */
};

struct view {
    uint64_t stream;
    char *stream_name;
    bool names_devices;
    struct map devices;    /* by their real names; the values are empty */
    struct schema *schema; /* of readings, with only the fields that it shows */
    bool *is_counter;      /* by column */
    struct expr *where;    /* over those columns, as they are shown; or NULL */
    int64_t from, until;   /* by ts, without `until`; whole buckets of the resolution */
    enum tier resolution;
    char *zone_name; /* where its days begin; NULL for UTC, as is `zone` */
    struct zone *zone;
    char *key; /* the secret of its pseudonyms; NULL if it shows real names */
    /* These four are NULL unless it is under consent. Then it shows only rows that have a grant.
     */
    struct grants *grants;
    char *purpose;           /* which is empty if none is named */
    struct view_mask *masks; /* by column */
    char *value_key;         /* the secret of its disguised columns */
    /* Views with the same one show the same. */
    uint64_t identity;
    /* Views with the same one show a reading alike, if they show it at all. */
    uint64_t likeness;
    char *description; /* what it was parsed from, as JSON: all but the grants */
};

/* From {"stream": id, "stream_name", "fields": [{"name", "type", "counter"}]}, with any of
 * "devices", "where", "from" and "until" (in microseconds), "resolution", "zone" and "key".
 *
 * With "consent", the secret of disguised values, it may have "purpose", and a field may also have
 * "needs" (the number of a bit) and "disguised". Such a view has no grants, and so shows nothing,
 * until it is given some.
 */
struct view *view_parse(json_t *description, struct error *err);
/* For a view under consent that no one else has seen yet, and only once. Takes a reference. */
void view_grant(struct view *view, const struct grants *grants);
void view_free(struct view *view);

static inline enum expr_type view_expr_type(enum column_type type)
{
    static const enum expr_type types[] = {
        [COLUMN_FLOAT] = EXPR_FLOAT, [COLUMN_INT] = EXPR_INT,   [COLUMN_BOOL] = EXPR_BOOL,
        [COLUMN_TEXT] = EXPR_TEXT,   [COLUMN_TIME] = EXPR_TIME, [COLUMN_JSON] = EXPR_TEXT,
    };
    return types[type];
}

/* Compiles an expression over the view's columns, whose indices are its variables. */
struct expr *view_compile(const struct view *view, const char *text, struct error *err);

/* The end of the times that it shows at the moment `now`. A coarse view hides the bucket that is
 * still open, for watching that grow would give away each reading. */
int64_t view_until(const struct view *view, int64_t now);

struct slice view_make_pseudonym(const char *key, struct slice value,
                                 char room[VIEW_PSEUDONYM_SIZE]);
/* A device's name as the view shows it, which is either `device` or in `room`. */
struct slice view_name_device(const struct view *view, struct slice device,
                              char room[VIEW_PSEUDONYM_SIZE]);
/* The same for a value of a disguised column: text, or the bytes of another cell. */
struct slice view_disguise(const struct view *view, size_t column, struct slice value,
                           char room[VIEW_PSEUDONYM_SIZE]);
/* Whether all that was read through `then` may be shown through `now` as it is. */
bool view_still_shows(const struct view *now, const struct view *then);
/* Whether it matters to it which device a row is from. */
bool view_picks_devices(const struct view *view);
/* Whether only a device's readings can tell if it shows that device. */
bool view_screens_devices(const struct view *view);
/* By its real name. False if no row of it can be shown. */
bool view_may_show_device(const struct view *view, struct slice device);
