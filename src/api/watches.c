#include "api/watches.h"

#include "access/rights.h"
#include "api/computing_gate.h"
#include "base/clock.h"
#include "compute/computation.h"
#include "compute/outlet.h"
#include "contract/contract.h"
#include "mqtt/topic.h"
#include "network/link/link.h"
#include "network/network.h"
#include "network/tally/tally.h"
#include "network/watch/purview.h"
#include "network/watch/watch.h"
#include "refine/stream.h"

#define FIRST_REPORT_PATIENCE (2 * SECOND)

static int admit_streams(struct request *request, const struct document *watch,
                         const struct topic_set *topics, struct error *err)
{
    const struct shelf *streams = snapshot_shelf(request->rules, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (rights_may_see(watch->owner, stream) && purview_has_stream(topics, stream) &&
            computing_gate_admit_source(request, watch, stream, err) < 0)
            return -1;
    }
    return 0;
}

/* A watch reads long after the request that applied it, as a computation does. */
int watches_admit(struct request *request, const struct document *watch, struct error *err)
{
    if (watch_check_purview(request->rules, watch, request->began, err) < 0)
        return -1;
    const struct document *contract = watch_contract(request->rules, watch);
    if (contract)
        return computing_gate_admit_source(request, watch, contract, err);
    struct question question = watch_question(request->rules, watch, request->began);
    int result = question_is_of_content(&question)
                     ? admit_streams(request, watch, &question.topics, err)
                     : 0;
    question_free(&question);
    return result < 0 ? -1 : refinery_catch_up(request->hub->refinery, err);
}

int watches_check(struct hub *hub, const struct document *watch, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    struct question question = watch_question(snapshot, watch, clock_now());
    bool suits =
        watch_kind.admit(snapshot, watch, err) == 0 &&
        outlet_check_unused(snapshot, hub->lake, watch_history(snapshot, watch), err) == 0 &&
        tally_check(snapshot, hub->lake, &question, err) == 0;
    question_free(&question);
    snapshot_release(snapshot);
    return suits ? 0 : -1;
}

void watches_await(struct hub *hub, const struct document *watch)
{
    json_decref(network_watch_status(hub->network, watch, FIRST_REPORT_PATIENCE));
}

/* Whether it is of one contract's feed, which this hub neither has nor takes over a link. */
static bool is_of_unknown_contract(const struct snapshot *snapshot, const struct document *watch)
{
    struct question question = watch_question(snapshot, watch, clock_now());
    const struct topic_filters *filters = &question.topics.included;
    struct slice filter = slice_of(filters->count > 0 ? filters->each[0] : "#");
    char *name =
        slice_copy(readership_is_feed_filter(filter) ? readership_contract_of(filter) : SLICE(""));
    const struct document *contract = snapshot_find(snapshot, &contract_kind, name);
    bool is_unknown = *name && !(contract && rights_may_see(watch->owner, contract));
    const struct shelf *links = snapshot_shelf(snapshot, &link_kind);
    for (size_t i = 0; is_unknown && i < links->count; i++) {
        const struct passages *in = &link_spec(links->documents[i])->in;
        for (size_t j = 0; rights_may_see(watch->owner, links->documents[i]) && j < in->count; j++)
            is_unknown &= !topic_filters_overlap(filter, slice_of(in->each[j].filter));
    }
    free(name);
    question_free(&question);
    return is_unknown;
}

json_t *watches_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                       const struct document *watch)
{
    (void)caller;
    json_t *status = network_watch_status(hub->network, watch, 0);
    struct error err = {.message =
                            "its owner has no such contract here, and no link that takes its feed"};
    if (is_of_unknown_contract(snapshot, watch) ||
        watch_check_purview(snapshot, watch, clock_now(), &err) < 0)
        json_object_set_new(
            status, "warnings",
            json_pack("[o]", json_sprintf("the watch \"%s\": %s", watch->name, err.message)));
    return status;
}

void watches_greet_reader(struct hub *hub, const char *name)
{
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    const struct document *reader = computation_find(snapshot, name);
    for (size_t i = 0; reader && i < computation_of(reader)->input_count; i++) {
        const struct document *watch =
            snapshot_find(snapshot, &watch_kind, computation_of(reader)->inputs[i]);
        if (watch)
            network_repeat_report(hub->network, watch);
    }
    snapshot_release(snapshot);
}
