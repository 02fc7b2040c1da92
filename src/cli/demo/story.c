#include "cli/demo/story.h"

#include "base/fs.h"
#include "base/memory.h"
#include "base/report.h"
#include "catalog/keys.h"
#include "catalog/notation.h"

#define ACTS "acts"

static const struct act *const threads[] = {story_carrier, story_town, story_market};

static int send_call(struct remote *remote, const struct call *call, struct error *err)
{
    return remote_call(remote, call, &(struct slice){0}, err) < 0 ? -1 : 0;
}

/* `call` is the PUT. */
static int put_beside_present(struct remote *remote, enum verb verb, struct call call,
                              struct error *err)
{
    struct call look = call;
    look.method = "GET";
    look.body = NULL;
    json_t *present = remote_call_json(remote, &look, err);
    if (!present)
        return verb != VERB_AMEND && err->code == ERROR_NOT_FOUND ? send_call(remote, &call, err)
                                                                  : -1;
    int result = verb == VERB_CREATE ? error_set(err, ERROR_CONFLICT, "the name is taken") : 0;
    if (verb == VERB_AMEND) {
        json_object_update(present, (json_t *)call.body);
        call.body = present;
        result = send_call(remote, &call, err);
    }
    json_decref(present);
    return result;
}

static int send_document(struct remote *remote, const struct step *step, struct call call,
                         struct error *err)
{
    json_t *body = notation_read_value(slice_of(step->body), step->route, err);
    if (!body)
        return -1;
    call.body = body;
    int result = step->verb == VERB_PUT || step->verb == VERB_POST
                     ? send_call(remote, &call, err)
                     : put_beside_present(remote, step->verb, call, err);
    json_decref(body);
    return result;
}

static int send_csv(struct remote *remote, const struct step *step, struct call call,
                    struct error *err)
{
    call.lines = slice_of(step->body);
    call.lines_type = "text/csv";
    if (step->headers &&
        !(call.headers = notation_read_value(slice_of(step->headers), step->route, err)))
        return -1;
    int result = send_call(remote, &call, err);
    json_decref(call.headers);
    return result;
}

static int play_step(struct stage *stage, const struct step *step, struct error *err)
{
    struct remote *remote = stage_remote(stage, SITE_OFFICE, step->party);
    if (!remote)
        return error_set(err, ERROR_NOT_FOUND, "there is no party \"%s\"", step->party);
    bool is_post = step->verb == VERB_POST || step->verb == VERB_LOAD;
    struct call call = {.method = is_post ? "POST" : "PUT"};
    char *route = memory_copy_text(step->route);
    char *rest = route;
    if (step->verb == VERB_STORE) {
        call.path[0] = "objects";
        call.path[1] = strsep(&rest, "/");
        call.key = rest;
    } else {
        for (size_t i = 0; i < COUNT_OF(call.path); i++)
            call.path[i] = strsep(&rest, "/");
    }
    int result = step->verb == VERB_LOAD || step->verb == VERB_STORE
                     ? send_csv(remote, step, call, err)
                     : send_document(remote, step, call, err);
    free(route);
    return result;
}

static int describe_devices(struct stage *stage, const struct fleet *fleet, struct error *err)
{
    struct remote *remote = stage_remote(stage, SITE_OFFICE, fleet->party);
    for (size_t i = 0; i < fleet->count; i++) {
        const struct fleet_device *device = &fleet->devices[i];
        struct step step = {.verb = VERB_PUT, .route = device->name, .body = device->metadata};
        struct call call = {
            "PUT", {"streams", fleet->stream, "devices"}, .parameters = {"device", device->name}};
        if (device->metadata && send_document(remote, &step, call, err) < 0)
            return -1;
    }
    return 0;
}

static int play_act(struct stage *stage, const struct act *act, struct error *err)
{
    for (const struct step *step = act->steps; step->route; step++)
        if (play_step(stage, step, err) < 0)
            return error_prefix(err, "%s", step->route);
    for (size_t i = 0; i < FLEETS; i++)
        if (strcmp(fleets[i]->stream, act->name) == 0)
            return describe_devices(stage, fleets[i], err);
    return 0;
}

static bool has_played(struct stage *stage, const char *act)
{
    return json_is_true(keys_get(stage_memory(stage, ACTS), act));
}

static bool is_due(struct stage *stage, const struct act *act, enum scene scene)
{
    for (size_t i = 0; i < COUNT_OF(act->needs) && act->needs[i]; i++)
        if (!has_played(stage, act->needs[i]))
            return false;
    return act->scene == scene && !keys_get(stage_memory(stage, ACTS), act->name);
}

int story_play(struct stage *stage, enum scene scene, struct error *err)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        for (const struct act *act = threads[i]; act->name; act++) {
            if (!is_due(stage, act, scene))
                continue;
            bool is_done = play_act(stage, act, err) == 0;
            if (!is_done)
                report(REPORT_WARNING, "the demo leaves out %s (a new --data has it all): %s",
                       act->name, err->message);
            json_object_set_new(stage_memory(stage, ACTS), act->name, json_boolean(is_done));
            if (stage_save(stage, err) < 0)
                return -1;
            count++;
        }
    return count;
}

bool story_has_stream(struct stage *stage, const struct fleet *fleet)
{
    if (!has_played(stage, fleet->stream))
        return false;
    struct call call = {"GET", .path = {"streams", fleet->stream}};
    json_t *stream =
        remote_call_json(stage_remote(stage, SITE_OFFICE, NULL), &call, &(struct error){0});
    const char *topic = keys_get_text(stream, "topic");
    bool is_there = topic && strcmp(topic, PATH_FORMAT("%s{device}", fleet->topic)) == 0;
    json_decref(stream);
    return is_there;
}

void story_read_meters(struct stage *stage)
{
    struct remote *university = stage_remote(stage, SITE_OFFICE, "university");
    if (university)
        remote_sql(university, "SELECT ts, sum(energy_delta) FROM heat_study_day GROUP BY ts", NULL,
                   &(struct slice){0}, &(struct error){0});
}
