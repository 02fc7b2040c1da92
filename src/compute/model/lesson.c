#include "compute/model/lesson.h"

#include "compute/model/fit.h"
#include "compute/model/learnt.h"
#include "compute/model/provenance.h"

static int check_tables(const struct model *model, const json_t *tables, struct error *err)
{
    const char *personal = provenance_personal(tables);
    if (model->method == MODEL_REGRESSION)
        return provenance_check_user(tables, &model->computation, err);
    if (personal && !model->is_per_device)
        return error_set(err, ERROR_FORBIDDEN,
                         "\"%s\" is personal, and learning across devices would put one person's "
                         "values into another's alerts: add \"per: device\"",
                         personal);
    return 0;
}

static struct document *make_fit(const struct document *model, json_t *body, struct error *err)
{
    struct document *fit = document_new(&fit_kind, model->name, model->id, body, err);
    if (!fit || fit->body_length <= LEARNT_BYTES_MAX)
        return fit;
    document_release(fit);
    error_format(err, ERROR_TOO_LARGE,
                 "the fit would take over 2 MB: select fewer devices, or widen \"slot\"");
    return NULL;
}

static struct document *learn_from(const struct document *model, const struct dataset *dataset,
                                   json_t *tables, int64_t now, struct error *err)
{
    const struct model *spec = model->spec;
    json_t *body = json_pack("{sIsIsIsIsIsOs[]}", "version", (json_int_t)spec->version, "shape",
                             (json_int_t)spec->shape, "at", (json_int_t)now, "rows",
                             (json_int_t)dataset->count, "skipped", (json_int_t)dataset->skipped,
                             "tables", tables, "groups");
    struct lesson lesson = {spec, dataset, !provenance_personal(tables), body};
    int result = (spec->method == MODEL_KMEANS ? clustering_learn : regression_learn)(&lesson, err);
    struct document *fit = result < 0 ? NULL : make_fit(model, body, err);
    json_decref(body);
    return fit;
}

struct document *lesson_learn(const struct document *model, struct slice reply, json_t *tables,
                              int64_t now, struct error *err)
{
    struct dataset dataset = {0};
    bool is_read = check_tables(model->spec, tables, err) == 0 &&
                   dataset_read(&dataset, model->spec, reply, err) == 0;
    struct document *fit = is_read ? learn_from(model, &dataset, tables, now, err) : NULL;
    dataset_free(&dataset);
    return fit;
}
