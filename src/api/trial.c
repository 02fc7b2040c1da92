/* POST /v1/try. */
#include "compute/trial.h"

#include "access/party.h"
#include "access/rights.h"
#include "api/computations.h"
#include "api/hangup.h"
#include "api/routes.h"
#include "api/viewing.h"
#include "api/visit.h"
#include "base/quantity.h"
#include "base/timestamp.h"
#include "contract/contract.h"

#include <inttypes.h>

#define USUAL_SHOWN 100
#define TRIALS_AT_ONCE 4
#define TRIALS_AT_ONCE_PER_PARTY 2

const struct key trial_keys[] = {
    {"document", KEY_OBJECT, true},
    {"since", KEY_TEXT, false},
    {"until", KEY_TEXT, false},
    {"device", KEY_TEXT, false},
    {"limit", KEY_NUMBER, false},
    {"by_time", KEY_BOOL, false},
    {0},
};

/* Each seat holds the party whose trial is running, or zero. */
static uint64_t seats[TRIALS_AT_ONCE];
static pthread_mutex_t seats_lock = PTHREAD_MUTEX_INITIALIZER;

static int take_seat(uint64_t party, struct error *err)
{
    int seat = -1;
    int held = 0;
    pthread_mutex_lock(&seats_lock);
    for (int i = 0; i < TRIALS_AT_ONCE; i++) {
        held += seats[i] == party;
        seat = seats[i] == 0 ? i : seat;
    }
    bool has_room = seat >= 0 && held < TRIALS_AT_ONCE_PER_PARTY;
    if (has_room)
        seats[seat] = party;
    pthread_mutex_unlock(&seats_lock);
    return has_room ? seat
                    : error_set(err, ERROR_BUSY,
                                "a party runs at most %d trials at once, and a hub %d: try again",
                                TRIALS_AT_ONCE_PER_PARTY, TRIALS_AT_ONCE);
}

static void leave_seat(int seat)
{
    pthread_mutex_lock(&seats_lock);
    seats[seat] = 0;
    pthread_mutex_unlock(&seats_lock);
}

static int read_time(const json_t *body, const char *key, int64_t *time, struct error *err)
{
    const char *text = keys_get_text(body, key);
    int64_t ago = 0;
    if (!text || strcmp(text, "all") == 0 || timestamp_parse(slice_of(text), time, &(bool){false}))
        return 0;
    if (quantity_parse_duration(text, &ago, err) < 0)
        return error_set(err, ERROR_INVALID,
                         "%s \"%.100s\": give a time such as 2026-01-31T09:30:00Z, or a duration "
                         "such as 12h",
                         key, text);
    *time = clock_now() - ago;
    return 0;
}

static int read_choices(const json_t *body, struct trial_options *options, struct error *err)
{
    const json_t *limit = keys_get(body, "limit");
    json_int_t shown = limit ? json_integer_value(limit) : USUAL_SHOWN;
    if ((limit && !json_is_integer(limit)) || shown < 0 || shown > TRIAL_SHOWN_MAX)
        return error_set(err, ERROR_INVALID, "\"limit\" must be a whole number from 0 to %d",
                         TRIAL_SHOWN_MAX);
    options->shown = (uint64_t)shown;
    options->device = keys_get_text(body, "device");
    options->is_by_time = json_is_true(keys_get(body, "by_time"));
    options->since = INT64_MIN;
    options->until = NEVER;
    if (read_time(body, "since", &options->since, err) < 0 ||
        read_time(body, "until", &options->until, err) < 0)
        return -1;
    return options->since < options->until
               ? 0
               : error_set(err, ERROR_INVALID, "\"since\" must be before \"until\"");
}

static int choose_owner(const struct request *request, const json_t *given, uint64_t *owner,
                        struct error *err)
{
    const char *name = json_string_value(given);
    const struct document *party = name ? snapshot_find(request->rules, &party_kind, name) : NULL;
    *owner = party ? party->id : request->caller;
    if (given && !rights_is_admin(request->caller) && (!party || party->id != request->caller))
        return error_set(err, ERROR_FORBIDDEN, "only admin may name another party as \"owner\"");
    return party || !given ? 0
                           : error_set(err, ERROR_INVALID, "the owner \"%.100s\" is not a party",
                                       name ? name : "");
}

static struct document *read_document(const struct request *request, json_t *given,
                                      struct error *err)
{
    static const char *const kind_names[] = {"process", "rule", NULL};
    static const char *const common_keys[] = {"kind", "name", "owner", "status"};
    const char *name = keys_get_text(given, "name");
    int kind = -1;
    uint64_t owner = 0;
    if (!keys_get_text(given, "kind")) {
        error_format(err, ERROR_INVALID, "the document needs \"kind\": process or rule");
        return NULL;
    }
    if (keys_get_choice(given, "kind", kind_names, &kind, err) < 0 ||
        choose_owner(request, keys_get(given, "owner"), &owner, err) < 0)
        return NULL;
    json_t *body = json_deep_copy(given);
    for (size_t i = 0; i < COUNT_OF(common_keys); i++)
        json_object_del(body, common_keys[i]);
    struct document *document = document_new(kind == 0 ? &process_kind : &rule_kind,
                                             name ? name : "trial", owner, body, err);
    json_decref(body);
    return document;
}

/* NULL if no table has that name. */
static struct visit *visit_input(struct request *request, const struct snapshot *snapshot,
                                 const char *name)
{
    const struct document *whole = snapshot_find(snapshot, &stream_kind, name);
    const struct document *found = whole ? NULL : snapshot_find(snapshot, &share_kind, name);
    const struct share *share = found ? found->spec : NULL;
    if (share)
        whole = snapshot_find(snapshot, &contract_kind, share->contract);
    if (!whole)
        return NULL;
    struct visit *visit = visit_document(request, ACTION_QUERY, whole,
                                         share && share->view ? share->view->stream_name : NULL);
    json_object_set_new(visit->detail, "trial", json_true());
    return visit;
}

static int judge_inputs(struct request *request, const struct snapshot *snapshot,
                        const struct computation *computation, struct error *err)
{
    for (size_t i = 0; i < computation->input_count; i++) {
        const char *name = computation->inputs[i];
        struct visit *visit = visit_input(request, snapshot, name);
        if (input_find(snapshot, request->caller, name, &(struct input){0}, err) < 0 ||
            visit_judge(request, visit, err) < 0)
            return -1;
    }
    return 0;
}

/* As after a query, nothing is shown that a contract has ceased to show meanwhile. */
static int confirm_inputs(struct request *request, const struct snapshot *snapshot,
                          const struct computation *computation, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < computation->input_count; i++) {
        const struct document *share = snapshot_find(snapshot, &share_kind, computation->inputs[i]);
        visit_input(request, snapshot, computation->inputs[i])->has_read = true;
        if (result == 0 && share)
            result = viewing_confirm(request, share, err);
    }
    return result;
}

/* Findings are joined as text, which leaves their numbers as the operator wrote them. */
static void write_reply(struct buffer *reply, const struct document *document,
                        const struct trial *trial, json_t *warnings)
{
    json_t *facts = json_pack(
        "{sssss{sIsIsI}ss*sO}", "kind", document->kind->name, "name", document->name, "counts",
        "readings", (json_int_t)trial->readings, "outputs", (json_int_t)trial->outputs.count,
        "errors", (json_int_t)trial->errors.count, "stopped", trial->bound, "warnings", warnings);
    char *text = keys_to_text(facts);
    buffer_append(reply, text, strlen(text) - 1);
    buffer_printf(reply, ",\"errors\":[%.*s],\"outputs\":[%.*s]}\n",
                  SLICE_ARGS(buffer_slice(&trial->errors.json)),
                  SLICE_ARGS(buffer_slice(&trial->outputs.json)));
    free(text);
    json_decref(facts);
}

static int run_judged(struct request *request, const struct snapshot *snapshot,
                      const struct trial_options *options, struct error *err)
{
    json_t *warnings = json_array();
    struct trial trial = {0};
    int result = trial_check(options, warnings, err);
    if (result == 0) {
        result = trial_run(&trial, options, err);
        if (confirm_inputs(request, snapshot, computation_of(options->document), err) < 0)
            result = -1;
    }
    if (trial.overtaken > 0)
        json_array_append_new(warnings,
                              json_sprintf("%" PRIu64
                                           " of the readings arrived after newer ones: --by-time "
                                           "takes them in the order of their own times",
                                           trial.overtaken));
    if (result == 0)
        write_reply(&request->reply, options->document, &trial, warnings);
    trial_free(&trial);
    json_decref(warnings);
    return result;
}

static int run_once(struct request *request, const void *context, struct error *err)
{
    struct trial_options options = *(const struct trial_options *)context;
    const struct computation *computation = computation_of(options.document);
    struct hub *hub = request->hub;
    if (refinery_catch_up(hub->refinery, err) < 0)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(hub->catalog);
    int result = judge_inputs(request, snapshot, computation, err);
    if (result == 0)
        computations_settle_inputs(hub, snapshot, request->caller, options.document);
    options.end = refinery_status(hub->refinery).refined;
    if (result == 0)
        result = run_judged(request, snapshot, &options, err);
    snapshot_release(snapshot);
    return result;
}

static int run_in_seat(struct request *request, const struct trial_options *options,
                       struct error *err)
{
    int seat = take_seat(request->caller, err);
    if (seat < 0)
        return -1;
    int result = viewing_persist(request, run_once, options, err);
    leave_seat(seat);
    return result;
}

int trial_post(struct request *request, struct error *err)
{
    struct trial_options options = {request->hub->catalog, request->hub->lake,
                                    .is_abandoned = hangup_has_happened, .context = request};
    json_t *body = request_object(request, trial_keys, err);
    struct document *document = body && read_choices(body, &options, err) == 0
                                    ? read_document(request, keys_get(body, "document"), err)
                                    : NULL;
    options.document = document;
    int result = document ? run_in_seat(request, &options, err) : -1;
    document_release(document);
    json_decref(body);
    return result;
}
