/* Which messages are to be erased, for the broker's memory and for the log alike. */
#pragma once

#include "log/record.h"

struct forgetting {
    uint64_t party;     /* whose topics the messages are on */
    log_position until; /* messages from here on are left alone */
    /* Is given a LOG_MESSAGE of that party's, on the caller's thread, and may block. A will comes
     * as if it had just arrived, at LOG_START. */
    bool (*picks)(void *context, const struct log_record *message);
    void *context;
    bool is_rehearsal; /* only counts */

    /* Are added to. */
    uint64_t retained, wills;
};

/* Whether a record of the log is a message that it picks, or holds one as a LOG_RETAINED or a
 * LOG_WILL does. */
bool forgetting_covers(const struct forgetting *forgetting, const struct log_record *record);
