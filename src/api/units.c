/* Who runs a party's functions, and how much waits for them. */
#include "compute/unit/units.h"

#include "api/routes.h"

int units_list(struct request *request, struct error *err)
{
    (void)err;
    request_reply_json(request, units_describe(request->hub->units, request->caller));
    return 0;
}
