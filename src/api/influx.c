#include "api/routes.h"

int influx_write(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

int influx_ping(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}
