#include "api/models.h"

int models_query(void *hub, const struct document *model, const char *sql, struct buffer *result,
                 struct error *err)
{
    (void)hub;
    (void)model;
    (void)sql;
    (void)result;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
