/* What can be said against a question before it is asked. */
#include "base/clock.h"
#include "network/tally/formula.h"
#include "network/tally/tally.h"
#include "refine/stream.h"

struct check {
    const struct question *question;
    struct lake *lake;
    bool has_fit, has_misfit;
    struct error *err; /* of the first misfit */
};

static int try_formula(const struct check *check, const struct catchment *catchment,
                       struct error *err)
{
    const struct document *stream = catchment->stream;
    struct lake_snapshot table;
    struct schema *schema = NULL;
    if (lake_snapshot_from(check->lake, stream->name, stream->id, UINT64_MAX, &table)) {
        schema = schema_retain(table.schema);
        lake_snapshot_free(&table);
    } else {
        schema = stream_spec_schema(stream->spec);
    }
    /* One that has yet to learn its fields may come to have any. */
    bool is_blank = !catchment->view && schema->count == READING_FIRST_FIELD &&
                    ((const struct stream_spec *)stream->spec)->infers_fields;
    struct formula formula;
    int result = formula_open(&formula, check->question, catchment, schema, err);
    formula_close(&formula);
    schema_release(schema);
    return is_blank ? 0 : result;
}

static int judge(const struct check *check, const struct catchment *catchment, struct error *err)
{
    const struct document *stream = catchment->stream;
    if (!catchment_may_have_any(catchment, &check->question->topics))
        return error_set(err, ERROR_INVALID,
                         "topic: the stream \"%s\" takes %s, and its readings do not tell which of "
                         "those topics they came on: watch them all, and narrow that with "
                         "\"where\" or \"value\"",
                         stream->name, stream_filter(stream));
    if (try_formula(check, catchment, err) == 0)
        return 0;
    return error_prefix(err, "in the %s \"%s\"", catchment->share ? "contract's table" : "stream",
                        catchment->share ? catchment->share->name : stream->name);
}

static void try_catchment(void *context, const struct catchment *catchment)
{
    struct check *check = context;
    if (check->has_fit)
        return;
    check->has_fit =
        judge(check, catchment, check->has_misfit ? &(struct error){0} : check->err) == 0;
    check->has_misfit |= !check->has_fit;
}

int tally_check(const struct snapshot *snapshot, struct lake *lake, const struct question *question,
                struct error *err)
{
    struct check check = {question, lake, .err = err};
    if (question_is_of_readings(question))
        catchment_each(snapshot, question, clock_now(), try_catchment, &check);
    return check.has_misfit && !check.has_fit ? -1 : 0;
}
