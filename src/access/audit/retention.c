/* Removing the oldest entries. An entry says where the chain then begins. */
#include "access/audit/internal.h"

#include "base/timestamp.h"

#define TRIMMED_ROWS_MAX 8192

/* The oldest entries, which are to go. */
struct cut {
    int64_t before; /* those that are older */
    int64_t excess; /* and others, until they weigh this much */
    size_t count;
    struct audit_mark last;
    int64_t last_time;
};

/* Returns whether the cut may go on past these rows. */
static bool extend(struct cut *cut, const struct audit_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const struct audit_row *row = &rows->rows[i];
        if (cut->count == TRIMMED_ROWS_MAX || (row->time >= cut->before && cut->excess <= 0))
            return false;
        cut->excess -= (int64_t)audit_row_weight(row);
        cut->count++;
        cut->last = (struct audit_mark){row->number, row->hash};
        cut->last_time = row->time;
    }
    return true;
}

static int choose(struct audit *audit, struct cut *cut, struct error *err)
{
    int result = 0;
    bool goes_on = true;
    for (uint64_t after = 0; result == 0 && goes_on && after < audit->head.number;) {
        struct audit_rows rows = {0};
        result = audit_store_read(audit->store, &AUDIT_EVERYTHING, &after, audit->head.number,
                                  &rows, err);
        goes_on = extend(cut, &rows);
        audit_rows_free(&rows);
    }
    return result;
}

/* Each bound is enforced in steps, or every entry would bring one that tells of a trim. */
int audit_trim(struct audit *audit, struct error *err)
{
    int64_t step = MIN(audit->keep_bytes / 16, (int64_t)MIB);
    bool is_due =
        clock_steady() >= audit->next_expiry || audit->unmeasured_bytes >= (size_t)step / 2;
    if (!is_due || audit->verifications > 0)
        return 0;
    int64_t size = audit_store_size(audit->store, err);
    struct cut cut = {
        .before = clock_now() - audit->keep_age,
        .excess = size > audit->keep_bytes ? size - audit->keep_bytes + step : 0,
    };
    if (size < 0 || choose(audit, &cut, err) < 0)
        return -1;
    if (cut.count < TRIMMED_ROWS_MAX && size <= audit->keep_bytes) {
        audit->unmeasured_bytes = 0;
        audit->next_expiry = clock_steady() + MIN(audit->keep_age / 16, HOUR);
    }
    if (cut.count == 0)
        return 0;
    char until[TIMESTAMP_SIZE];
    timestamp_format(MAX(0, MIN(cut.last_time, TIMESTAMP_MAX)), until);
    json_t *detail = json_pack("{sIssss}", "through", (json_int_t)cut.last.number, "hash",
                               audit_hex(&cut.last.hash).text, "until", until);
    struct audit_row row = audit_row_own(AUDIT_TRIM, AUDIT_OK, detail);
    return audit_commit_row(audit, row, cut.last.number, err) < 0 ? -1 : 1;
}
