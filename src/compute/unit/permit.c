#include "compute/unit/permit.h"

#include "base/clock.h"
#include "compute/input.h"

void permit_clear(struct permit *permit)
{
    for (size_t i = 0; i < COMPUTATION_INPUTS_MAX; i++)
        document_release(permit->shares[i]);
    *permit = (struct permit){0};
}

void permit_renew(struct permit *permit, struct catalog *catalog, const struct document *process)
{
    const struct computation *computation = computation_of(process);
    struct snapshot *snapshot = catalog_snapshot(catalog);
    struct error err;
    permit_clear(permit);
    for (size_t i = 0; i < computation->input_count; i++) {
        struct input input;
        if (input_find(snapshot, process->owner, computation->inputs[i], &input, &err) == 0 &&
            input.share)
            permit->shares[i] = document_retain(input.share);
    }
    snapshot_release(snapshot);
}

bool permit_holds(const struct permit *permit, struct catalog *catalog,
                  const struct document *process)
{
    const struct computation *computation = computation_of(process);
    struct snapshot *snapshot = catalog_snapshot(catalog);
    struct error err;
    bool holds = true;
    for (size_t i = 0; holds && i < computation->input_count; i++) {
        struct input input;
        holds = input_find(snapshot, process->owner, computation->inputs[i], &input, &err) == 0 &&
                input.share == permit->shares[i] &&
                input_check(snapshot, process->owner, &input, clock_now(), &err) == 0;
    }
    snapshot_release(snapshot);
    return holds;
}
