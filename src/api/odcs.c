#include "api/routes.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
int odcs_get(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
