#include "access/audit/reading.h"

#include "access/audit/internal.h"
#include "base/thread.h"

#define HELD_PAGE_MAX 512

struct audit_moment audit_moment_take(struct audit *audit)
{
    pthread_mutex_lock(&audit->lock);
    audit_enqueue_counts(audit, REFUSALS_EARLY);
    uint64_t goal = audit->queued;
    pthread_mutex_unlock(&audit->lock);
    /* What was dropped is no reason not to read the rest. */
    audit_sync(audit, &(struct error){0});

    pthread_mutex_lock(&audit->lock);
    struct audit_moment moment = {.store = audit->store, .last = audit->head.number};
    for (size_t i = 0; audit->written + i < goal; i++) {
        struct audit_row row = audit_row_copy(&QUEUE_ITEMS(&audit->waiting, struct audit_row)[i]);
        row.number = moment.last + 1 + i;
        ARRAY_PUSH(moment.held.rows, moment.held.count, moment.held.capacity, row);
    }
    pthread_mutex_unlock(&audit->lock);
    return moment;
}

void audit_moment_free(struct audit_moment *moment)
{
    audit_rows_free(&moment->held);
}

static void read_held(const struct audit_moment *moment, const struct audit_filter *filter,
                      uint64_t *after, struct audit_rows *page)
{
    size_t i = *after - moment->last;
    for (; i < moment->held.count && page->count < HELD_PAGE_MAX; i++)
        if (audit_filter_passes(filter, &moment->held.rows[i]))
            ARRAY_PUSH(page->rows, page->count, page->capacity,
                       audit_row_copy(&moment->held.rows[i]));
    *after = moment->last + i;
}

int audit_moment_read(const struct audit_moment *moment, const struct audit_filter *filter,
                      audit_page_visit *visit, void *context, struct error *err)
{
    int result = 0;
    for (uint64_t after = 0; result == 0 && after < moment->last + moment->held.count;) {
        struct audit_rows page = {0};
        if (after < moment->last)
            result = audit_store_read(moment->store, filter, &after, moment->last, &page, err);
        else
            read_held(moment, filter, &after, &page);
        if (result == 0 && page.count > 0)
            result = visit(context, &page, err);
        audit_rows_free(&page);
    }
    return result;
}

int audit_search_pages(struct audit *audit, const struct audit_search *search,
                       audit_page_visit *visit, void *context, struct error *err)
{
    if (!audit)
        return 0;
    struct audit_filter filter = {
        .from = search->from ? search->from : INT64_MIN,
        .to = INT64_MAX,
        .owner = search->owner,
        .resource = search->resource,
        .with_ownerless = search->with_ownerless,
    };
    struct audit_moment moment = audit_moment_take(audit);
    int result = audit_moment_read(&moment, &filter, visit, context, err);
    audit_moment_free(&moment);
    return result;
}

struct visitor {
    audit_visit *visit;
    void *context;
};

static int visit_entries(void *context, struct audit_rows *page, struct error *err)
{
    (void)err;
    const struct visitor *visitor = context;
    for (size_t i = 0; i < page->count; i++) {
        struct audit_entry entry = audit_row_entry(&page->rows[i]);
        visitor->visit(visitor->context, &entry);
        json_decref(entry.detail);
    }
    return 0;
}

int audit_each(struct audit *audit, const struct audit_search *search, audit_visit *visit,
               void *context, struct error *err)
{
    return audit_search_pages(audit, search, visit_entries, &(struct visitor){visit, context}, err);
}

struct database *audit_store_of(struct audit *audit)
{
    return audit->store;
}

void audit_note_sent(struct audit *audit, enum audit_copy copy, uint64_t number)
{
    pthread_mutex_lock(&audit->lock);
    audit->copies[copy].is_made = true;
    audit->copies[copy].sent = number;
    pthread_mutex_unlock(&audit->lock);
}

void audit_follow(struct audit *audit, uint64_t number, int64_t deadline)
{
    pthread_mutex_lock(&audit->lock);
    while (audit->head.number <= number &&
           thread_wait_until(&audit->has_progress, &audit->lock, deadline))
        continue;
    pthread_mutex_unlock(&audit->lock);
}
