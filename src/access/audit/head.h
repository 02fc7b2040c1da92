/* The file that says where the chain ends, so that entries cut off the end are missed. It is
 * overwritten in place, which works on a full disk. Every call blocks. */
#pragma once

#include "access/audit/row.h"
#include "base/fs.h"

#define AUDIT_HEAD_FILE "audit.head"

struct audit_head {
    struct audit_mark mark;
    uint64_t unwritten; /* how many more had been recorded, which the disk did not take */
};

/* Returns 1, or 0 if the file is absent or makes no sense. */
int audit_head_read(const char *directory, struct audit_head *head, struct error *err);
/* Not synced: a head that is behind the chain does no harm. */
int audit_head_write(struct file *file, const struct audit_head *head, struct error *err);
