#include "compute/model/fitter.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "compute/model/fit.h"
#include "compute/model/lesson.h"
#include "compute/model/provenance.h"
#include "compute/model/refit.h"

/* How long a status waits for the fit of a model that has just been applied. */
#define FIRST_FIT_WAIT (5 * SECOND)
/* The calendar's clock can jump. */
#define SLEEP_MAX MINUTE

struct job {
    struct document *model;
    struct refit schedule;
    bool had_fit;
    int64_t awaited_until; /* by the steady clock; zero once it has been tried */
    /* Of the last try, or a code of zero. It can quote a reading, so it is never stored. */
    struct error failure;
};

struct fitter {
    struct fitter_options options;
    pthread_t thread;
    atomic_uint forgettings;
    pthread_mutex_t lock; /* over what follows, and never held while blocking */
    pthread_cond_t changed;
    bool is_stopping;
    struct snapshot *documents;
    struct map jobs; /* by name */
};

/* One try at fitting. */
struct attempt {
    struct fitter *fitter;
    struct document *model, *fit;
    unsigned forgettings; /* when it began */
};

static void hasten(struct job *job)
{
    job->schedule = (struct refit){clock_now(), 0};
    job->awaited_until = clock_steady() + FIRST_FIT_WAIT;
    job->failure = (struct error){0};
}

static void update_job(struct fitter *fitter, const struct document *model)
{
    const struct document *fit = snapshot_find(fitter->documents, &fit_kind, model->name);
    struct job *job = map_find(&fitter->jobs, slice_of(model->name));
    if (!job)
        job = map_add(&fitter->jobs, slice_of(model->name), sizeof *job);
    if (job->model != model) {
        int64_t now = clock_now();
        document_release(job->model);
        *job = (struct job){document_retain(model),
                            .schedule = refit_resume(model->spec, fit ? fit->spec : NULL, now)};
        if (job->schedule.due <= now)
            hasten(job);
    } else if (job->had_fit && !fit) {
        hasten(job);
    }
    job->had_fit = fit != NULL;
}

/* With the lock. */
static void update_jobs(struct fitter *fitter)
{
    if (!catalog_refresh(fitter->options.catalog, &fitter->documents))
        return;
    for (struct job *job = map_first(&fitter->jobs), *next; job; job = next) {
        next = map_next(job);
        if (snapshot_find(fitter->documents, &model_kind, job->model->name))
            continue;
        document_release(job->model);
        map_remove(&fitter->jobs, job);
    }
    const struct shelf *models = snapshot_shelf(fitter->documents, &model_kind);
    for (size_t i = 0; i < models->count; i++)
        update_job(fitter, models->documents[i]);
    pthread_cond_broadcast(&fitter->changed);
}

/* The tables are traced in documents from before the query, and confirmed when the fit is stored.
 */
static struct document *learn(const struct fitter_options *options, const struct document *model,
                              struct error *err)
{
    const struct model *spec = model->spec;
    struct snapshot *documents = catalog_snapshot(options->catalog);
    struct buffer reply = {0};
    json_t *read = json_array();
    json_t *tables = options->query(options->context, model, spec->query, &reply, read, err) < 0
                         ? NULL
                         : provenance_trace(documents, read, err);
    snapshot_release(documents);
    struct document *fit =
        tables ? lesson_learn(model, buffer_slice(&reply), tables, clock_now(), err) : NULL;
    json_decref(tables);
    json_decref(read);
    buffer_free(&reply);
    return fit;
}

static bool is_overtaken(const struct attempt *attempt)
{
    return attempt->forgettings != attempt->fitter->forgettings;
}

/* A forgetting that this does not see has yet to make its own change, which drops the fit. */
static int store(struct change *change, void *context, struct error *err)
{
    const struct attempt *attempt = context;
    const struct snapshot *documents = change_snapshot(change);
    const struct learnt *learnt = attempt->fit->spec;
    if (is_overtaken(attempt) ||
        snapshot_find(documents, &model_kind, attempt->model->name) != attempt->model ||
        !provenance_holds(documents, learnt->tables))
        return error_set(err, ERROR_CONFLICT, "what it learns from changed meanwhile");
    return change_put(change, attempt->fit, err);
}

static int try_fitting(struct attempt *attempt, struct error *err)
{
    const struct fitter_options *options = &attempt->fitter->options;
    attempt->fit = learn(options, attempt->model, err);
    int result = attempt->fit ? catalog_change(options->catalog, store, attempt, err) : -1;
    document_release(attempt->fit);
    return result;
}

/* With the lock, which it lets go of meanwhile. One that was overtaken stays due. */
static void run_job(struct fitter *fitter, const struct document *model)
{
    struct attempt attempt = {fitter, document_retain(model), NULL, fitter->forgettings};
    struct error err;
    pthread_mutex_unlock(&fitter->lock);
    bool has_failed = try_fitting(&attempt, &err) < 0;
    pthread_mutex_lock(&fitter->lock);
    struct job *job = map_find(&fitter->jobs, slice_of(attempt.model->name));
    if (job && job->model == attempt.model && !is_overtaken(&attempt)) {
        refit_advance(&job->schedule, job->model->spec, has_failed, clock_now());
        job->failure = has_failed ? err : (struct error){0};
        job->had_fit |= !has_failed;
        job->awaited_until = 0;
    }
    document_release(attempt.model);
    pthread_cond_broadcast(&fitter->changed);
}

static const struct job *find_earliest(const struct fitter *fitter)
{
    const struct job *earliest = map_first(&fitter->jobs);
    for (const struct job *job = earliest; job; job = map_next(job))
        if (job->schedule.due < earliest->schedule.due)
            earliest = job;
    return earliest;
}

static void *run(void *argument)
{
    struct fitter *fitter = argument;
    pthread_mutex_lock(&fitter->lock);
    while (!fitter->is_stopping) {
        update_jobs(fitter);
        const struct job *job = find_earliest(fitter);
        int64_t rest = job ? job->schedule.due - clock_now() : SLEEP_MAX;
        if (rest <= 0)
            run_job(fitter, job->model);
        else
            thread_wait_until(&fitter->changed, &fitter->lock,
                              clock_steady() + MIN(rest, SLEEP_MAX));
    }
    pthread_mutex_unlock(&fitter->lock);
    return NULL;
}

struct fitter *fitter_start(const struct fitter_options *options)
{
    struct fitter *fitter = memory_new(1, sizeof *fitter);
    fitter->options = *options;
    pthread_mutex_init(&fitter->lock, NULL);
    pthread_cond_init(&fitter->changed, NULL);
    fitter->thread = thread_start("fitter", run, fitter);
    return fitter;
}

void fitter_stop(struct fitter *fitter)
{
    if (!fitter)
        return;
    pthread_mutex_lock(&fitter->lock);
    fitter->is_stopping = true;
    pthread_cond_broadcast(&fitter->changed);
    pthread_mutex_unlock(&fitter->lock);
    pthread_join(fitter->thread, NULL);
    for (struct job *job = map_first(&fitter->jobs); job; job = map_next(job))
        document_release(job->model);
    map_clear(&fitter->jobs);
    snapshot_release(fitter->documents);
    free(fitter);
}

void fitter_follow(struct fitter *fitter)
{
    pthread_mutex_lock(&fitter->lock);
    update_jobs(fitter);
    pthread_mutex_unlock(&fitter->lock);
}

static int drop_fits(struct change *change, void *stream, struct error *err)
{
    const struct shelf *fits = snapshot_shelf(change_snapshot(change), &fit_kind);
    for (size_t i = fits->count; i-- > 0;) {
        const struct learnt *learnt = fits->documents[i]->spec;
        if (provenance_has_stream(learnt->tables, ((const struct document *)stream)->id) &&
            change_delete(change, fits->documents[i], err) < 0)
            return -1;
    }
    return 0;
}

int fitter_forget(struct fitter *fitter, const struct document *stream, struct error *err)
{
    const struct fitter_options *options = &fitter->options;
    pthread_mutex_lock(&fitter->lock);
    fitter->forgettings++;
    for (struct job *job = map_first(&fitter->jobs); job; job = map_next(job))
        if (job->failure.code)
            hasten(job);
    pthread_mutex_unlock(&fitter->lock);
    if (catalog_change(options->catalog, drop_fits, (struct document *)stream, err) < 0)
        return -1;
    fitter_follow(fitter);
    return 0;
}

/* With the lock. NULL if the model has gone. */
static const struct job *await_job(struct fitter *fitter, const struct document *model)
{
    for (;;) {
        update_jobs(fitter);
        const struct job *job = map_find(&fitter->jobs, slice_of(model->name));
        if (!job || job->model->id != model->id)
            return NULL;
        if (job->awaited_until <= clock_steady())
            return job;
        thread_wait_until(&fitter->changed, &fitter->lock, job->awaited_until);
    }
}

/* A message may have been cut in the middle of a character. */
static json_t *quote(const char *message)
{
    struct buffer text = {0};
    text_append_json_string(&text, slice_of(message));
    json_t *string = json_loads(buffer_text(&text), JSON_DECODE_ANY, NULL);
    buffer_free(&text);
    return string;
}

static void add_failure(json_t *status, const struct job *job)
{
    json_t *words = quote(job->failure.message);
    if (!json_object_get(status, "warnings"))
        json_object_set_new(status, "warnings", json_array());
    const char *text = json_string_value(words);
    json_array_append_new(json_object_get(status, "warnings"),
                          json_sprintf("the model \"%s\" could not be fitted: %.*s",
                                       job->model->name, (int)strcspn(text, "\n"), text));
    json_object_set_new(status, "fit_error", words);
}

void fitter_add_status(struct fitter *fitter, const struct document *model, json_t *status)
{
    pthread_mutex_lock(&fitter->lock);
    const struct job *job = await_job(fitter, model);
    const struct document *fit = snapshot_find(fitter->documents, &fit_kind, model->name);
    if (job && fit)
        json_object_update_new(status, learnt_describe(fit->spec, job->model->spec));
    if (job)
        json_object_set_new(status, "next_fit", keys_from_time(job->schedule.due));
    if (job && job->failure.code)
        add_failure(status, job);
    pthread_mutex_unlock(&fitter->lock);
}
