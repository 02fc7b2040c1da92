#include "api/routes.h"

int subject_readers(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

int subject_readings(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}
