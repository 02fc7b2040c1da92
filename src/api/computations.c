#include "api/computations.h"

#include "access/rights.h"
#include "access/share.h"
#include "api/computing_gate.h"
#include "compute/engine/engine.h"
#include "compute/model/fitter.h"
#include "compute/notify/notifier.h"
#include "compute/outlet.h"
#include "compute/unit/units.h"

void computations_settle_inputs(struct hub *hub, const struct snapshot *snapshot, uint64_t party,
                                const struct document *document)
{
    const struct computation *computation = computation_of(document);
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        if (input_find(snapshot, party, computation->inputs[i], &input, &(struct error){0}) == 0)
            engine_settle(hub->engine, input.stream->name);
    }
}

/* What was acknowledged before a change is for the version before it. */
int computations_admit(struct request *request, const struct document *document, struct error *err)
{
    struct hub *hub = request->hub;
    if (computing_gate_admit(request, document, err) < 0 ||
        refinery_catch_up(hub->refinery, err) < 0)
        return -1;
    engine_settle(hub->engine, document->name);
    computations_settle_inputs(hub, request->rules, document->owner, document);
    return 0;
}

static int examine(struct hub *hub, const struct snapshot *snapshot,
                   const struct document *document, json_t *warnings, struct error *err)
{
    const struct computation *computation = computation_of(document);
    struct input_shape shapes[COMPUTATION_INPUTS_MAX] = {0};
    int result = notifier_check(snapshot, document, err);
    for (size_t i = 0; result == 0 && i < computation->input_count; i++) {
        struct input input;
        if ((result = input_find(snapshot, document->owner, computation->inputs[i], &input, err)) ==
            0)
            shapes[i] = input_shape(&input, hub->lake);
    }
    if (result == 0 && computation->type && computation->type->check)
        result = computation->type->check(snapshot, document, shapes, warnings, err);
    for (size_t i = 0; i < computation->input_count; i++)
        schema_release(shapes[i].schema);
    return result;
}

int computations_check(struct hub *hub, const struct document *document, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    json_t *warnings = json_array();
    bool suits = computation_admit(snapshot, document, err) == 0 &&
                 outlet_check_unused(snapshot, hub->lake, computation_output(snapshot, document),
                                     err) == 0 &&
                 examine(hub, snapshot, document, warnings, err) == 0;
    json_decref(warnings);
    snapshot_release(snapshot);
    return suits ? 0 : -1;
}

static void add_warning(json_t *warnings, const struct document *document, const char *text)
{
    json_array_append_new(
        warnings, json_sprintf("the %s \"%s\": %s", document->kind->name, document->name, text));
}

static json_t *list_warnings(struct hub *hub, const struct snapshot *snapshot,
                             const struct document *document, const struct error *trouble)
{
    json_t *warnings = json_array();
    json_t *doubts = json_array();
    struct error err;
    bool suits = examine(hub, snapshot, document, doubts, &err) == 0;
    for (size_t i = 0; i < json_array_size(doubts); i++)
        add_warning(warnings, document, json_string_value(json_array_get(doubts, i)));
    if (!suits || trouble->code)
        add_warning(warnings, document, suits ? trouble->message : err.message);
    json_decref(doubts);
    return warnings;
}

static json_t *describe_work(const struct engine_status *work)
{
    const char *state = work->trouble.code ? "stalled" : work->is_behind ? "behind" : "live";
    return json_pack("{sssIsIsIsI}", "state", state, "readings", (json_int_t)work->readings,
                     "outputs", (json_int_t)work->outputs, "errors", (json_int_t)work->rejects,
                     "states", (json_int_t)work->states);
}

json_t *computations_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                            const struct document *document)
{
    (void)caller;
    struct engine_status work = engine_status(hub->engine, document);
    json_t *status = computation_of(document)->type ? describe_work(&work) : json_object();
    json_object_set_new(status, "warnings", list_warnings(hub, snapshot, document, &work.trouble));
    if (document->kind == &process_kind)
        units_add_status(hub->units, document, status);
    else if (document->kind == &model_kind)
        fitter_add_status(hub->fitter, document, status);
    else
        notifier_add_status(hub->notifier, document, status);
    if (json_array_size(keys_get(status, "warnings")) == 0)
        json_object_del(status, "warnings");
    return status;
}

void computations_follow(struct hub *hub)
{
    notifier_follow(hub->notifier);
    engine_follow(hub->engine);
    fitter_follow(hub->fitter);
}

void computations_hear(void *context, const struct stream_readings *streams, size_t count,
                       log_position end)
{
    struct hub *hub = context;
    engine_hear(hub->engine, streams, count, end);
    notifier_hear(hub->notifier, streams, count, end);
}

void computations_settle(const struct request *request, const char *sql)
{
    struct engine *engine = request->hub->engine;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    struct computation_walk walk = {0};
    for (const struct document *each; (each = computation_next(snapshot, &walk));)
        if (rights_may_see(request->caller, each) && query_may_need_table(sql, each->name))
            engine_settle(engine, each->name);
    const struct shelf *shares = snapshot_shelf(snapshot, &share_kind);
    for (size_t i = 0; i < shares->count; i++) {
        const struct share *share = shares->documents[i]->spec;
        if (share->view && share->consumer == request->caller &&
            computation_find(snapshot, share->view->stream_name) &&
            query_may_need_table(sql, shares->documents[i]->name))
            engine_settle(engine, share->view->stream_name);
    }
    snapshot_release(snapshot);
}
