/* The lives of branches, neighbours, and the ties between them. */
#include "base/memory.h"
#include "network/watch/state.h"

#include <utlist.h>

struct forest *forest_new(uint64_t hub, const struct forest_hooks *hooks)
{
    struct forest *forest = memory_new(1, sizeof *forest);
    forest->hub = hub;
    forest->hooks = *hooks;
    return forest;
}

struct branch *branch_find(const struct forest *forest, uint64_t id)
{
    return map_find(&forest->branches, MAP_KEY(id));
}

struct branch *branch_add(struct forest *forest, uint64_t id)
{
    struct branch *branch = map_add(&forest->branches, MAP_KEY(id), sizeof *branch);
    *branch = (struct branch){forest, id, .is_unplanned = true, .deadline = NEVER};
    return branch;
}

struct tie *tie_find(const struct branch *branch, const struct neighbour *neighbour)
{
    uintptr_t key = (uintptr_t)neighbour;
    return map_find(&branch->ties, MAP_KEY(key));
}

struct tie *tie_between(struct branch *branch, struct neighbour *neighbour)
{
    struct tie *tie = tie_find(branch, neighbour);
    if (!tie) {
        uintptr_t key = (uintptr_t)neighbour;
        tie = map_add(&branch->ties, MAP_KEY(key), sizeof *tie);
        *tie = (struct tie){branch, neighbour, .down.debt.since = NEVER};
    }
    return tie;
}

void tie_note_news(struct tie *tie, bool is_urgent)
{
    struct neighbour *neighbour = tie->neighbour;
    int64_t due = neighbour->forest->now + (is_urgent ? 0 : FOREST_RIDE_PATIENCE);
    neighbour->news_due = MIN(neighbour->news_due, due);
    if (!tie->prev_untold)
        DL_APPEND2(neighbour->untold, tie, prev_untold, next_untold);
}

void tie_drop_heard_offer(struct tie *tie)
{
    tie->neighbour->offers -= tie->up.offer.is_made;
    tie->neighbour->weight -= tie->up.offer.weight;
    question_free(&tie->up.offer.question);
    question_free(&tie->up.admitted);
    hub_list_free(&tie->up.path);
    memset(&tie->up, 0, sizeof tie->up);
    if (tie->branch->parent == tie)
        tie->branch->parent = NULL;
    tie->branch->is_unplanned = true;
}

void tie_drop_heard_answer(struct tie *tie)
{
    coverage_free(&tie->down.coverage);
    tie->down.answer = ANSWER_NONE;
    tie->down.debt = (struct debt){.since = NEVER};
}

static void remove_tie(struct tie *tie)
{
    struct neighbour *neighbour = tie->neighbour;
    tie_drop_heard_offer(tie);
    tie_drop_heard_answer(tie);
    question_free(&tie->down.offer.question);
    if (tie->prev_untold)
        DL_DELETE2(neighbour->untold, tie, prev_untold, next_untold);
    if (!neighbour->untold)
        neighbour->news_due = NEVER;
    map_remove(&tie->branch->ties, tie);
}

static void remove_branch(struct branch *branch)
{
    branch_close_gauge(branch);
    hub_list_free(&branch->path);
    coverage_free(&branch->coverage);
    map_remove(&branch->forest->branches, branch);
}

void forest_free(struct forest *forest)
{
    for (struct branch *branch; (branch = map_first(&forest->branches));)
        remove_branch(branch);
    free(forest);
}

void forest_close_gauges(struct forest *forest)
{
    for (struct branch *each = map_first(&forest->branches); each; each = map_next(each))
        branch_close_gauge(each);
}

bool forest_is_empty(const struct forest *forest)
{
    return map_count(&forest->branches) == 0;
}

/* A branch that is no longer wanted lasts until its neighbours have been told. */
static void prune(struct branch *branch)
{
    struct tie *next = NULL;
    for (struct tie *tie = map_first(&branch->ties); tie; tie = next) {
        next = map_next(tie);
        if (!tie->up.offer.is_made && !tie->down.is_wanted && !tie->prev_untold)
            remove_tie(tie);
    }
    if (!branch->owner && map_count(&branch->ties) == 0)
        remove_branch(branch);
}

int64_t forest_tend(struct forest *forest, int64_t now)
{
    int64_t due = NEVER;
    struct branch *next = NULL;
    forest->now = now;
    for (struct branch *branch = map_first(&forest->branches); branch; branch = next) {
        next = map_next(branch);
        if (branch->is_unplanned)
            branch_plan(branch);
        if (branch->gauge)
            branch_report(branch, &due);
        else
            prune(branch);
    }
    return due;
}

struct branch *forest_plant(struct forest *forest, uint64_t id, struct question question,
                            double imprecision, void *owner)
{
    struct branch *branch = branch_add(forest, id);
    branch->owner = owner;
    branch->width = MIN(2 * imprecision, FOREST_WIDTH_MAX);
    hub_list_add(&branch->path, forest->hub);
    branch_set_question(branch, question);
    forest->own_count++;
    return branch;
}

void forest_requestion(struct branch *branch, struct question question)
{
    branch_set_question(branch, question);
}

void forest_fell(struct branch *branch)
{
    branch->owner = NULL;
    branch->is_unplanned = true;
    branch->forest->own_count--;
}

bool forest_misses(const struct branch *branch, const struct neighbour *neighbour)
{
    const struct tie *tie = tie_find(branch, neighbour);
    return tie && tie->down.is_wanted && hub_list_has(&branch->coverage.missing, neighbour->hub);
}

struct neighbour *neighbour_add(struct forest *forest, void *border)
{
    struct neighbour *neighbour = memory_new(1, sizeof *neighbour);
    *neighbour = (struct neighbour){forest, border, .news_due = NEVER};
    DL_APPEND(forest->neighbours, neighbour);
    return neighbour;
}

void neighbour_review(struct neighbour *neighbour, uint64_t hub)
{
    neighbour->hub = hub;
    for (struct branch *each = map_first(&neighbour->forest->branches); each; each = map_next(each))
        each->is_unplanned = each->needs_borders = true;
}

void neighbour_set_connected(struct neighbour *neighbour, bool is_connected)
{
    neighbour->is_connected = is_connected;
    neighbour_review(neighbour, neighbour->hub);
    for (struct branch *each = map_first(&neighbour->forest->branches); each;
         each = map_next(each)) {
        struct tie *tie = tie_find(each, neighbour);
        if (tie)
            remove_tie(tie);
    }
}

void neighbour_remove(struct neighbour *neighbour)
{
    neighbour_set_connected(neighbour, false);
    DL_DELETE(neighbour->forest->neighbours, neighbour);
    free(neighbour);
}

int64_t neighbour_news_due(const struct neighbour *neighbour)
{
    return neighbour->news_due;
}
