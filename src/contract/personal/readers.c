#include "contract/personal/readers.h"

json_t *readers_list(struct audit *audit, const struct snapshot *snapshot,
                     const struct document *subject, struct error *err)
{
    (void)audit, (void)snapshot, (void)subject, (void)err;
    return json_array();
}
