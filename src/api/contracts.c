#include "api/routes.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
int contract_accept(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int contract_reject(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int contract_suspend(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int contract_resume(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int contract_terminate(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
int contract_revisions(struct request *request, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}
