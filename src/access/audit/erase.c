/* Replacing details. Each new one is committed together with an entry that vouches for it. */
#include "access/audit/internal.h"
#include "access/audit/reading.h"

struct erasure {
    struct audit *audit;
    audit_censor *censor;
    void *context;
    bool is_rehearsal;
    uint64_t count;
};

/* Returns whether the row has changed. */
static bool censor_row(const struct erasure *erasure, struct audit_row *row)
{
    if (audit_row_is_own(row))
        return false;
    struct audit_entry entry = audit_row_entry(row);
    json_t *detail = erasure->censor(erasure->context, &entry);
    bool changes = detail && (detail == entry.detail || !json_equal(detail, entry.detail));
    if (changes)
        audit_row_replace_detail(row, detail);
    json_decref(detail);
    json_decref(entry.detail);
    return changes;
}

static int commit_erased(struct audit *audit, struct audit_rows *erased, struct error *err)
{
    /* Some of them may be held in memory still. */
    if (audit_write_waiting(audit, err) < 0)
        return -1;
    struct audit_rows vouchers = {0};
    struct audit_mark head = audit->head;
    for (size_t i = 0; i < erased->count; i++) {
        struct audit_row voucher = audit_row_voucher(&erased->rows[i]);
        audit_row_chain(&voucher, &head);
        erased->rows[i].erased_by = voucher.number;
        ARRAY_PUSH(vouchers.rows, vouchers.count, vouchers.capacity, voucher);
    }
    struct audit_change change = {vouchers.rows, vouchers.count, erased->rows, erased->count, 0};
    int result = audit_commit(audit, &change, err);
    audit_rows_free(&vouchers);
    return result;
}

static int erase_page(void *context, struct audit_rows *page, struct error *err)
{
    struct erasure *erasure = context;
    size_t changed = 0;
    for (size_t i = 0; i < page->count; i++)
        if (censor_row(erasure, &page->rows[i]))
            page->rows[changed++] = page->rows[i];
        else
            audit_row_free(&page->rows[i]);
    page->count = changed;
    int result = 0;
    if (changed > 0 && !erasure->is_rehearsal) {
        pthread_mutex_lock(&erasure->audit->writing);
        result = commit_erased(erasure->audit, page, err);
        pthread_mutex_unlock(&erasure->audit->writing);
    }
    erasure->count += result == 0 ? changed : 0;
    return result;
}

int audit_erase(struct audit *audit, const struct audit_search *search, audit_censor *censor,
                void *context, bool is_rehearsal, uint64_t *count, struct error *err)
{
    struct erasure erasure = {audit, censor, context, is_rehearsal, 0};
    int result = audit_search_pages(audit, search, erase_page, &erasure, err);
    *count += erasure.count;
    /* Even if nothing changed, for a crash may have ended the last try just here. */
    return result < 0 || is_rehearsal || !audit ? result : database_scrub(audit->store, err);
}
