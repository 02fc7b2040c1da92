#include "api/routes.h"

int erase_post(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}

int erasures_list(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}
