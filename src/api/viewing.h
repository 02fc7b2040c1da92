/* What SQL, exports and previews share in reading a view's tables. */
#pragma once

#include "access/share.h"
#include "api/request.h"

/* For free(). */
char *viewing_table_name(const char *share, enum tier tier);
/* As scene_take, but waits a while for rollups that it needs. */
int viewing_take(struct scene *scene, struct lake *lake, int64_t now, struct error *err);
void viewing_free(struct query_view *table);

/* If the share is the caller's, and has not ended, sets *err to why that tier cannot be read now.
 */
void viewing_explain(const struct document *document, uint64_t caller, enum tier tier, int64_t now,
                     struct error *err);
/* Follows reading through a share: fails unless that still shows the caller all that it did.
 * ERROR_CONFLICT if it shows something else. */
int viewing_confirm(struct request *request, const struct document *share, struct error *err);

/* Reads, and again a few times while it is only a change of consent that makes that fail. The
 * reader can know nothing of those, and would ask the same again. */
int viewing_persist(struct request *request,
                    int (*read)(struct request *, const void *context, struct error *),
                    const void *context, struct error *err);

/* What the hub's own SQL for the next two calls the one table that it can reach. */
#define VIEWING_TABLE "shown"

struct viewing {
    struct request *request;
    struct query_view table;
};

/* Whatever the result, `table` must be freed. Blocks. */
int viewing_open(struct viewing *viewing, struct request *request, const struct view *view,
                 enum tier tier, struct error *err);
int viewing_query(const struct viewing *viewing, const char *sql, enum query_format format,
                  struct buffer *out, struct error *err);
/* For a query that yields one whole number. If it yields NULL, or no row, *value stays. */
int viewing_integer(const struct viewing *viewing, const char *sql, int64_t *value,
                    struct error *err);
