#include "api/routes.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
int offers_list(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int offers_get(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int rating_put(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int recommendations_list(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
