#include "access/audit/audit.h"

static int refuse(struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "the audit trail is not built yet");
}

void audit_record(struct audit *audit, const struct audit_entry *entry)
{
    (void)audit, (void)entry;
}

int audit_check_room(struct audit *audit, struct error *err)
{
    return audit ? refuse(err) : 0;
}

int audit_sync(struct audit *audit, struct error *err)
{
    return audit ? refuse(err) : 0;
}

int audit_each(struct audit *audit, const struct audit_search *search, audit_visit *visit,
               void *context, struct error *err)
{
    (void)search, (void)visit, (void)context;
    return audit ? refuse(err) : 0;
}

int audit_erase(struct audit *audit, const struct audit_search *search, audit_censor *censor,
                void *context, bool is_rehearsal, uint64_t *count, struct error *err)
{
    (void)search, (void)censor, (void)context, (void)is_rehearsal, (void)count;
    return audit ? refuse(err) : 0;
}
