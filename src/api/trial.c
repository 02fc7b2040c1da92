#include "api/routes.h"

int trial_post(struct request *request, struct error *err)
{
    (void)request;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
