/* Reading the trail's rows while it is written. Any thread may call, and every call blocks. */
#pragma once

#include "access/audit/store.h"

/* Is given a few hundred rows at most, and may change them. No lock is held. */
typedef int audit_page_visit(void *context, struct audit_rows *page, struct error *err);

/* The trail at one moment. */
struct audit_moment {
    struct database *store;
    uint64_t last;          /* in the store */
    struct audit_rows held; /* for want of a disk; numbered, but not yet hashed */
};

/* It has all that was recorded before the call. */
struct audit_moment audit_moment_take(struct audit *audit);
void audit_moment_free(struct audit_moment *moment);
/* Oldest first. What has been trimmed or erased since is gone from it too. */
int audit_moment_read(const struct audit_moment *moment, const struct audit_filter *filter,
                      audit_page_visit *visit, void *context, struct error *err);
/* The three in one. */
int audit_search_pages(struct audit *audit, const struct audit_search *search,
                       audit_page_visit *visit, void *context, struct error *err);

/* For those who follow the trail, and keep a position in it. */
struct database *audit_store_of(struct audit *audit);
void audit_note_sent(struct audit *audit, enum audit_copy copy, uint64_t number);
/* Returns once an entry after this one is on disk, or clock_steady() reaches `deadline`. */
void audit_follow(struct audit *audit, uint64_t number, int64_t deadline);
