/* The fitter, with a real catalogue and a query that the test answers. */
#include "support/unit.h"
#include "support/world.h"

#include "compute/computation.h"
#include "compute/model/fit.h"
#include "compute/model/fitter.h"
#include "refine/stream.h"

#include <semaphore.h>

#define MODEL "{method: kmeans, query: q, clusters: 1, per: device, min_rows: 1}"

static struct error err;

static struct {
    struct world world;
    struct fitter *fitter;
    sem_t asked, answered;
    atomic_int value; /* of the query's one row; zero makes it fail */
} rig;

static int query(void *context, const struct document *model, const char *sql,
                 struct buffer *result, json_t *read, struct error *problem)
{
    (void)context;
    (void)model;
    (void)sql;
    sem_post(&rig.asked);
    sem_wait(&rig.answered);
    json_array_append_new(read, json_string("heat"));
    buffer_printf(result, "{\"columns\":[{\"name\":\"device\"},{\"name\":\"v\"}],");
    buffer_printf(result, "\"rows\":[[\"a\",%d]]}", rig.value);
    return rig.value ? 0 : error_set(problem, ERROR_IO, "the hub is stopping");
}

/* Returns once the fitter is in its next query, and so has finished with this one. */
static void answer(int value)
{
    rig.value = value;
    sem_post(&rig.answered);
    sem_wait(&rig.asked);
}

static void put(const struct kind *kind, const char *name, const char *yaml)
{
    world_put(&rig.world, kind, name, WORLD_ESTATE_ID, yaml);
    fitter_follow(rig.fitter);
}

/* The fitter is then in the query of the model `m`. */
static int begin(void **state)
{
    (void)state;
    world_make(&rig.world);
    sem_init(&rig.asked, 0, 0);
    sem_init(&rig.answered, 0, 0);
    rig.fitter = fitter_start(&(struct fitter_options){rig.world.catalog, query, NULL});
    put(&stream_kind, "heat", "{personal: true}");
    put(&stream_kind, "other", "{}");
    put(&model_kind, "m", MODEL);
    sem_wait(&rig.asked);
    return 0;
}

static int end(void **state)
{
    (void)state;
    rig.value = 0;
    for (int i = 0; i < 1000; i++)
        sem_post(&rig.answered);
    fitter_stop(rig.fitter);
    world_remove(&rig.world);
    return 0;
}

/* The centre of `m`; or zero. */
static double centre(void)
{
    double value = 0;
    struct snapshot *snapshot = catalog_snapshot(rig.world.catalog);
    const struct document *fit = snapshot_find(snapshot, &fit_kind, "m");
    if (fit)
        fit_locate(fit, (struct landmark){LANDMARK_CENTRE, 0}, SLICE("a"), 0, &value);
    snapshot_release(snapshot);
    return value;
}

static void forget(const char *stream)
{
    struct snapshot *snapshot = catalog_snapshot(rig.world.catalog);
    SUCCEEDS(fitter_forget(rig.fitter, snapshot_find(snapshot, &stream_kind, stream), &err));
    snapshot_release(snapshot);
}

/* Another model gives the fitter a next query. */
static void answer_and_go_on(int value)
{
    put(&model_kind, "next", MODEL);
    answer(value);
}

TEST(forgetting_drops_the_fits_of_that_stream_only)
{
    answer_and_go_on(5);
    forget("other");
    assert_true(centre() == 5);
    forget("heat");
    assert_true(centre() == 0);
    world_delete(&rig.world, &model_kind, "next");
    answer(1);
    answer_and_go_on(6);
    assert_true(centre() == 6);
}

TEST(a_fit_that_was_under_way_is_not_stored_after_a_forgetting)
{
    forget("heat");
    answer(5);
    assert_true(centre() == 0);
    answer_and_go_on(6);
    assert_true(centre() == 6);
}

TEST(a_fit_of_a_model_that_changed_meanwhile_is_not_stored)
{
    put(&model_kind, "m", "{method: kmeans, query: r, clusters: 1, per: device, min_rows: 1}");
    answer(5);
    assert_true(centre() == 0);
}

static bool serves(uint64_t owner, char *input)
{
    struct computation computation = {{input}, .input_count = 1};
    struct snapshot *snapshot = catalog_snapshot(rig.world.catalog);
    bool is_found =
        fit_find(snapshot, &(struct document){.owner = owner, .spec = &computation}, "m", &err);
    snapshot_release(snapshot);
    return is_found;
}

TEST(a_personal_fit_serves_only_its_owners_readers_of_that_stream)
{
    answer_and_go_on(5);
    assert_true(serves(WORLD_ESTATE_ID, "heat"));
    assert_false(serves(WORLD_ESTATE_ID + 1, "heat"));
    assert_false(serves(WORLD_ESTATE_ID, "other"));
    assert_contains(err.message, "\"heat\", which is personal");
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(forgetting_drops_the_fits_of_that_stream_only),
        RIGGED(a_fit_that_was_under_way_is_not_stored_after_a_forgetting),
        RIGGED(a_fit_of_a_model_that_changed_meanwhile_is_not_stored),
        RIGGED(a_personal_fit_serves_only_its_owners_readers_of_that_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
