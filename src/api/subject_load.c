/* POST /v1/subjects: subjects and consents from CSV, all of them or none. */
#include "access/subject.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/clock.h"
#include "base/time_format.h"
#include "contract/personal/enrolment.h"
#include "contract/personal/register.h"

struct load_options {
    const char *time_format, *zone, *dry_run;
};

static int read_options(const struct request *request, struct load_options *options,
                        struct error *err)
{
    if (request_parameter(request, "time-format", &options->time_format, err) < 0 ||
        request_parameter(request, "zone", &options->zone, err) < 0 ||
        request_parameter(request, "dry_run", &options->dry_run, err) < 0)
        return -1;
    int count = !!options->time_format + !!options->zone + !!options->dry_run;
    if (request_parameter_count(request) > count ||
        (options->dry_run && strcmp(options->dry_run, "true") != 0 &&
         strcmp(options->dry_run, "false") != 0))
        return error_set(err, ERROR_INVALID,
                         "the only parameters are time-format, zone and dry_run=true, once each");
    return options->time_format ? time_format_check(options->time_format, err) : 0;
}

static json_t *read_rows(const struct request *request, const struct load_options *options,
                         struct error *err)
{
    struct zone *zone = options->zone ? zone_load(options->zone, err) : NULL;
    if (options->zone && !zone)
        return NULL;
    json_t *rows = register_read(buffer_slice(&request->body),
                                 &(struct register_options){options->time_format, zone}, err);
    zone_free(zone);
    return rows;
}

static json_t *describe(const struct enrolment *done, bool is_dry_run)
{
    return json_pack("{sbsIs{sIsI}s{sIsIsI}sO}", "dry_run", is_dry_run, "rows",
                     (json_int_t)json_array_size(done->rows), "subjects", "created",
                     (json_int_t)done->created, "changed", (json_int_t)done->changed, "consents",
                     "given", (json_int_t)done->given, "withdrawn", (json_int_t)done->withdrawn,
                     "kept", (json_int_t)done->kept, "warnings", done->warnings);
}

static json_t *admit(void *request, enum action action, const struct document *subject,
                     struct error *err)
{
    return request_admit(request, action, subject, err);
}

int subjects_post(struct request *request, struct error *err)
{
    struct load_options options;
    json_t *rows =
        read_options(request, &options, err) < 0 ? NULL : read_rows(request, &options, err);
    if (!rows)
        return -1;
    bool is_dry_run = options.dry_run && strcmp(options.dry_run, "true") == 0;
    struct enrolment enrolment = {rows, request->caller, clock_now(), admit, .context = request};
    int result = (is_dry_run ? catalog_rehearse : catalog_change)(request->hub->catalog,
                                                                  enrolment_make, &enrolment, err);
    /* What was not stored needs no entry for each subject. */
    if (result < 0 ? err->code != ERROR_FORBIDDEN : is_dry_run) {
        visit_forget_all(request);
        visit_find(request, ACTION_WRITE, &subject_kind, enrolment.taken ? enrolment.taken : "");
        request_note(request, "dry_run", json_boolean(is_dry_run));
    }
    if (result == 0)
        request_reply_json(request, describe(&enrolment, is_dry_run));
    enrolment_free(&enrolment);
    json_decref(rows);
    return result;
}
