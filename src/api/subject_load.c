#include "api/routes.h"

int subjects_post(struct request *request, struct error *err)
{
    (void)request;
    return error_set(err, ERROR_UNSUPPORTED, "this is not built yet");
}
