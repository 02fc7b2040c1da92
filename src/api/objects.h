/* What the routes of buckets and objects share. */
#pragma once

#include "api/request.h"
#include "objects/content.h"

#define OBJECT_META_HEADER "X-Meta-"

/* The bucket that the path names, if it is open to the caller, after a check of any key. It lives
 * as long as the request's `rules`. */
const struct document *objects_find_bucket(struct request *request, struct error *err);

/* bucket_plan_read or bucket_plan_write. */
typedef int bucket_planner(const struct snapshot *snapshot, const struct document *bucket,
                           uint64_t party, const char *asked, json_t *parameters,
                           struct bucket_call *call, struct error *err);

/* Finds the bucket, judges the caller, and works out which storlet is to run, if any. Whatever the
 * result, drop filter->call.parameters. */
int objects_plan(struct request *request, bucket_planner *plan, struct object_filter *filter,
                 struct error *err);

/* Whether the documents have changed, or the token has expired, since the request was judged. */
bool objects_are_rules_stale(const struct request *request);
/* If so, judges the request again, and renews *filter, which objects_plan has set. Fails unless the
 * bucket, the storlet and its parameters are the same. */
int objects_confirm(struct request *request, bucket_planner *plan, struct object_filter *filter,
                    struct error *err);

/* Sets *bytes to some of the reply's content, from `position` in it on, while the caller may still
 * have it. */
int object_read_reply(struct request *request, uint64_t position, struct slice *bytes,
                      struct error *err);

/* With only what the caller may know of it. */
json_t *objects_describe(const struct request *request, const struct document *bucket,
                         const struct object *object);

/* Fails for If-Match from a party that may not know the checksums. */
int objects_check_may_compare(const struct request *request, const struct document *bucket,
                              struct error *err);
/* Holds a change to the request's If-Match and If-None-Match. */
struct object_guard objects_guard(struct request *request);

/* For the table of resources. */
void buckets_follow(struct hub *hub);
json_t *buckets_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                       const struct document *bucket);
