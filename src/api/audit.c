/* The route that checks the audit trail. */
#include "access/audit/verify.h"
#include "api/routes.h"

int audit_verify_get(struct request *request, struct error *err)
{
    const char *text = NULL;
    struct audit_mark known;
    if (request_parameter(request, "known", &text, err) < 0)
        return -1;
    if (text && audit_mark_parse(text, &known, err) < 0)
        return error_prefix(err, "the parameter known");
    /* One that is misspelt must not pass for a check that was made. */
    if (request_parameter_count(request) > (text != NULL))
        return error_set(err, ERROR_INVALID, "the only parameter is known");
    request_reply_json(request, audit_verify(request->hub->audit, text ? &known : NULL));
    return 0;
}
