#include "api/routes.h"

int devices_list(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

int devices_put(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}
