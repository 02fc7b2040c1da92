#include "erasure/order.h"

#include "access/consent.h"
#include "base/clock.h"
#include "catalog/keys.h"
#include "contract/personal/readers.h"
#include "erasure/plan.h"
#include "erasure/recipients.h"
#include "erasure/removal.h"
#include "erasure/strays.h"
#include "refine/reprocess.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME_SIZE 48

static const struct key order_keys[] = {
    {"subject", KEY_TEXT, true},
    {"subject_id", KEY_NUMBER, true},
    {"party", KEY_NUMBER, true}, /* the subject's owner */
    {"number", KEY_NUMBER, true},
    {"by", KEY_TEXT, true},
    {"requested", KEY_NUMBER, true},
    {"finished", KEY_NUMBER, false},
    {"counts", KEY_OBJECT, true}, /* see removal.h */
    {"recipients", KEY_LIST, true},
    /* Only while it is under way. */
    {"plan", KEY_LIST, false},
    {"notices", KEY_LIST, false},
    {"mark", KEY_NUMBER, false},
    {"arrived", KEY_NUMBER, false},
    {0},
};

static void *parse_order(json_t *body, struct error *err)
{
    (void)err;
    return json_deep_copy(body);
}

static void free_order(void *order)
{
    json_decref(order);
}

const struct kind erasure_kind = {
    .name = "erasure",
    .plural = "erasures",
    .internal = true,
    .keys = order_keys,
    .parse = parse_order,
    .free = free_order,
};

static int64_t number_at(const json_t *order, const char *key)
{
    return json_integer_value(keys_get(order, key));
}

uint64_t order_subject(const json_t *order)
{
    return (uint64_t)number_at(order, "subject_id");
}

bool order_is_done(const json_t *order)
{
    return keys_get(order, "finished") != NULL;
}

struct shelf order_shelf(const struct snapshot *snapshot, uint64_t subject)
{
    char prefix[NAME_SIZE];
    snprintf(prefix, sizeof prefix, "%" PRIu64 "/", subject);
    return snapshot_range(snapshot, &erasure_kind, prefix);
}

static void make_name(char name[NAME_SIZE], const json_t *order)
{
    snprintf(name, NAME_SIZE, "%" PRIu64 "/%010" PRId64, order_subject(order),
             number_at(order, "number"));
}

/* NULL if it has been deleted. */
static const struct document *find_subject(const struct snapshot *snapshot, const json_t *order)
{
    const struct document *subject =
        snapshot_find(snapshot, &subject_kind, keys_get_text(order, "subject"));
    return subject && subject->id == order_subject(order) ? subject : NULL;
}

static int find_recipients(struct audit *audit, const struct snapshot *snapshot,
                           const struct document *subject, const struct footprint *footprint,
                           json_t *order, struct error *err)
{
    json_t *readers = readers_list(audit, snapshot, subject, err);
    if (!readers)
        return -1;
    json_object_set_new(order, "notices", recipients_draft_notices(snapshot, footprint, readers));
    json_object_set_new(order, "recipients", readers);
    return 0;
}

json_t *order_draft(const struct eraser_options *hub, const struct erasure_request *request,
                    struct error *err)
{
    const struct document *subject = request->subject;
    json_t *order =
        json_pack("{sssIsIsssIs{}}", "subject", subject->name, "subject_id",
                  (json_int_t)subject->id, "party", (json_int_t)subject->owner, "by",
                  request->by ? request->by : "subject", "requested", clock_now(), "counts");
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    struct footprint footprint = footprint_of_subject(snapshot, subject);
    if (strays_add(&footprint, snapshot, hub->lake, err) == 0 &&
        find_recipients(hub->audit, snapshot, subject, &footprint, order, err) == 0) {
        json_object_set_new(order, "plan", plan_from_footprint(&footprint));
    } else {
        json_decref(order);
        order = NULL;
    }
    footprint_free(&footprint);
    snapshot_release(snapshot);
    return order;
}

static int store(struct change *change, void *context, struct error *err)
{
    json_t *order = context;
    char name[NAME_SIZE];
    make_name(name, order);
    uint64_t owner = order_is_done(order) ? order_subject(order) : 0;
    struct document *document = document_new(&erasure_kind, name, owner, order, err);
    int result = document ? change_put(change, document, err) : -1;
    document_release(document);
    return result;
}

struct placing {
    const struct erasure_request *request;
    json_t *order;
};

static int place(struct change *change, void *context, struct error *err)
{
    const struct placing *placing = context;
    json_t *order = placing->order;
    struct consent_move move = {find_subject(change_snapshot(change), order),
                                .by = placing->request->by, .now = clock_now()};
    if (!move.subject)
        return error_set(err, ERROR_NOT_FOUND, "the subject has been deleted");
    struct shelf earlier = order_shelf(change_snapshot(change), order_subject(order));
    int64_t last =
        earlier.count ? number_at(earlier.documents[earlier.count - 1]->spec, "number") : 0;
    json_object_set_new(order, "number", json_integer(last + 1));
    if (earlier.count >= ORDER_RECEIPTS_MAX && order_is_done(earlier.documents[0]->spec) &&
        change_delete(change, earlier.documents[0], err) < 0)
        return -1;
    return consent_withdraw(change, &move, err) < 0 ? -1 : store(change, order, err);
}

char *order_place(const struct eraser_options *hub, const struct erasure_request *request,
                  json_t *order, struct error *err)
{
    if (catalog_change(hub->catalog, place, &(struct placing){request, order}, err) < 0)
        return NULL;
    char name[NAME_SIZE];
    make_name(name, order);
    return memory_copy_text(name);
}

/* One try at an order. */
struct attempt {
    const struct eraser_options *hub;
    json_t *order;
    bool is_dry_run;
    struct snapshot *snapshot;
    struct footprint footprint;
    struct removal *removal;
};

static int attempt_begin(struct attempt *attempt, order_check *check_wanted, void *context,
                         struct error *err)
{
    json_t *order = attempt->order;
    attempt->snapshot = catalog_snapshot(attempt->hub->catalog);
    if (plan_to_footprint(keys_get(order, "plan"), attempt->snapshot, &attempt->footprint, err) < 0)
        return -1;
    /* Each erasure adds to the log, so no two begin at the same end of it. */
    if (!keys_get(order, "mark"))
        json_object_set_new(order, "mark",
                            json_integer((json_int_t)log_status(attempt->hub->log).end));
    int64_t arrived = keys_get(order, "arrived") ? number_at(order, "arrived") : NEVER;
    attempt->removal = removal_new(&(struct removal_options){
        attempt->hub, &attempt->footprint, number_at(order, "requested"), arrived,
        (log_position)number_at(order, "mark"), check_wanted, context, attempt->is_dry_run});
    if (removal_rehearse(attempt->removal, keys_get(order, "counts"), err) < 0)
        return -1;
    json_object_set_new(order, "arrived", json_integer(removal_first_arrival(attempt->removal)));
    return 0;
}

static void attempt_end(struct attempt *attempt)
{
    if (attempt->removal)
        removal_free(attempt->removal);
    footprint_free(&attempt->footprint);
    snapshot_release(attempt->snapshot);
}

int order_rehearse(const struct eraser_options *hub, json_t *order, order_check *check_wanted,
                   void *context, struct error *err)
{
    struct attempt attempt = {hub, order, .is_dry_run = true};
    int result = attempt_begin(&attempt, check_wanted, context, err);
    attempt_end(&attempt);
    return result;
}

static int finish(struct change *change, void *context, struct error *err)
{
    const struct attempt *attempt = context;
    json_t *order = attempt->order;
    if (recipients_notify(attempt->hub->courier, keys_get(order, "notices"), err) < 0)
        return -1;
    json_object_del(order, "plan");
    json_object_del(order, "notices");
    json_object_del(order, "mark");
    json_object_del(order, "arrived");
    if (find_subject(change_snapshot(change), order))
        return store(change, order, err);
    char name[NAME_SIZE];
    make_name(name, order);
    return change_delete(change, snapshot_find(change_snapshot(change), &erasure_kind, name), err);
}

/* The trail keeps the receipt when the subject is deleted. */
static int record_receipt(struct audit *audit, const json_t *order, struct error *err)
{
    char *resource = memory_printf("subject/%s", keys_get_text(order, "subject"));
    json_t *receipt = order_receipt(order);
    audit_record(audit, &(struct audit_entry){.action = "erased",
                                              .resource = resource,
                                              .owner = (uint64_t)number_at(order, "party"),
                                              .detail = receipt});
    json_decref(receipt);
    free(resource);
    return audit_sync(audit, err);
}

/* What was counted is stored before any of it goes. */
static int perform(struct attempt *attempt, struct error *err)
{
    const struct eraser_options *hub = attempt->hub;
    json_t *order = attempt->order;
    /* Someone may have read between the draft and the withdrawal. */
    const struct document *subject = find_subject(attempt->snapshot, order);
    if (subject && find_recipients(hub->audit, attempt->snapshot, subject, &attempt->footprint,
                                   order, err) < 0)
        return -1;
    if (catalog_change(hub->catalog, store, order, err) < 0 ||
        removal_perform(attempt->removal, keys_get(order, "counts"), err) < 0)
        return -1;
    json_object_set_new(order, "finished", json_integer(clock_now()));
    return record_receipt(hub->audit, order, err) < 0
               ? -1
               : catalog_change(hub->catalog, finish, attempt, err);
}

json_t *order_carry_out(const struct eraser_options *hub, const char *name,
                        order_check *check_wanted, void *context, struct error *err)
{
    if (!reprocess_exclude(hub->refinery)) {
        error_format(err, ERROR_BUSY, "a stream is being reprocessed");
        return NULL;
    }
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    struct attempt attempt = {
        hub, .order = json_deep_copy(snapshot_find(snapshot, &erasure_kind, name)->spec)};
    snapshot_release(snapshot);
    if (attempt_begin(&attempt, check_wanted, context, err) < 0 || perform(&attempt, err) < 0) {
        json_decref(attempt.order);
        attempt.order = NULL;
    }
    attempt_end(&attempt);
    reprocess_allow(hub->refinery);
    return attempt.order;
}

/* The totals, and then each stream's own. */
static void add_counts(json_t *receipt, const json_t *counts)
{
    json_t *streams = json_array();
    json_object_update_new(receipt,
                           json_pack("{sisisi}", "readings", 0, "messages", 0, "rejects", 0));
    const char *name = NULL;
    json_t *own = NULL;
    json_object_foreach(keys_get(counts, "streams"), name, own) {
        json_t *item = json_pack("{ss}", "stream", name);
        const char *key = NULL;
        json_t *count = NULL;
        json_object_foreach(own, key, count) {
            json_object_set_new(item, key, json_copy(count));
            json_object_set_new(receipt, key,
                                json_integer(number_at(receipt, key) + json_integer_value(count)));
        }
        json_array_append_new(streams, item);
    }
    json_object_update_new(receipt,
                           json_pack("{sIsIso}", "queries", number_at(counts, "queries"), "damaged",
                                     number_at(counts, "damaged"), "streams", streams));
}

json_t *order_receipt(const json_t *order)
{
    bool is_dry_run = !keys_get(order, "number");
    bool is_done = order_is_done(order);
    const char *stage = is_done ? "done" : "under_way";
    json_t *receipt =
        json_pack("{ssso*sssbsssoso*}", "subject", keys_get_text(order, "subject"), "number",
                  json_copy(keys_get(order, "number")), "state", is_dry_run ? "rehearsed" : stage,
                  "dry_run", is_dry_run, "by", keys_get_text(order, "by"), "requested",
                  keys_from_time(number_at(order, "requested")), "finished",
                  is_done ? keys_from_time(number_at(order, "finished")) : NULL);
    add_counts(receipt, keys_get(order, "counts"));
    json_object_set_new(receipt, "recipients", json_deep_copy(keys_get(order, "recipients")));
    return receipt;
}
