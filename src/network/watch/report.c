/* When a branch makes a new report: once all that it has asked have answered, and then whenever
 * what it knows no longer lies within the last. */
#include "base/memory.h"
#include "network/watch/state.h"

/* A hub gives up a little sooner than its parent, so that only the silent one is missed. */
#define PATIENCE_PER_HOP (50 * MILLISECOND)
#define RETRY_INTERVAL (100 * MILLISECOND)

static bool owes_answer(const struct tie *tie)
{
    return tie->down.offer.is_made && (tie->down.answer == ANSWER_NONE ||
                                       (tie->down.answer == ANSWER_REPORT &&
                                        !figure_fits(tie->down.figure, tie->down.offer.width)));
}

static void look_at_debt(struct branch *branch, struct debt *debt, bool is_owed)
{
    int64_t now = branch->forest->now;
    int64_t patience = FOREST_ANSWER_PATIENCE - (int64_t)branch->path.count * PATIENCE_PER_HOP;
    debt->since = is_owed ? MIN(debt->since, branch->held_since) : NEVER;
    bool is_overdue = debt->since <= now - patience;
    branch->is_uncovered |= is_overdue != debt->is_overdue;
    debt->is_overdue = is_overdue;
    if (is_owed && !is_overdue)
        branch->deadline = MIN(branch->deadline, debt->since + patience);
}

/* Sets the branch's deadline, which is NEVER if it has nobody to wait for. A debt counts from when
 * the waiting began, or one after another could hold a report back for ever. */
static void look_at_debts(struct branch *branch, bool is_read)
{
    if (branch->deadline == NEVER)
        branch->held_since = branch->forest->now;
    branch->deadline = NEVER;
    look_at_debt(branch, &branch->own_debt, !is_read);
    for (struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie))
        look_at_debt(branch, &tie->down.debt, owes_answer(tie));
}

static bool is_counted(const struct tie *tie)
{
    return tie->down.answer == ANSWER_REPORT && !tie->down.debt.is_overdue;
}

static struct figure sum_up(const struct branch *branch)
{
    struct figure figure = branch->own.figure;
    for (const struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie))
        if (is_counted(tie))
            figure = figure_join(branch->question.metric, figure, tie->down.figure);
    return figure;
}

/* A neighbour that says it reports by another way is missing until its report has come by that. */
static struct coverage find_coverage(const struct branch *branch)
{
    struct coverage coverage = {.is_partial = branch->question.topics.is_cut ||
                                              branch->own.is_partial || branch->own_debt.is_overdue,
                                .parts =
                                    branch->own.part ? json_pack("[O]", branch->own.part) : NULL};
    hub_list_add(&coverage.counted, branch->forest->hub);
    for (const struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie)) {
        coverage.is_partial |=
            tie->down.answer == ANSWER_PARTLY || tie->down.offer.question.topics.is_cut;
        if (is_counted(tie))
            coverage_add(&coverage, &tie->down.coverage);
        else if (tie->down.is_wanted && tie->down.answer != ANSWER_BARRED)
            hub_list_add(&coverage.missing, tie->neighbour->hub);
    }
    coverage_settle(&coverage);
    return coverage;
}

/* Says whether it is another. */
static bool renew_coverage(struct branch *branch)
{
    struct coverage coverage = find_coverage(branch);
    bool is_other = !coverage_equal(&coverage, &branch->coverage);
    coverage_free(&branch->coverage);
    branch->coverage = coverage;
    branch->is_uncovered = false;
    return is_other;
}

static bool announce(const struct branch *branch)
{
    const struct coverage *coverage = &branch->coverage;
    struct report report = {branch->report, coverage->counted.count, coverage->missing.count,
                            coverage->missing.count == 0 && !coverage->is_partial, coverage->parts};
    return branch->forest->hooks.announce(branch->owner, &report);
}

static void tell_parent(struct tie *parent, bool has_new_coverage)
{
    parent->up.answer = ANSWER_REPORT;
    parent->up.is_answer_untold = true;
    parent->up.is_coverage_untold |= has_new_coverage;
    tie_note_news(parent, has_new_coverage);
}

static void make_report_if_due(struct branch *branch)
{
    struct figure figure = sum_up(branch);
    bool has_new_coverage = branch->is_uncovered && renew_coverage(branch);
    has_new_coverage |= !branch->has_report;
    branch->is_unsummed = false;
    if (!has_new_coverage && figure_holds(branch->report, figure) &&
        figure_fits(branch->report, branch->width))
        return;
    branch->report = figure_widen(branch->question.metric, figure, branch->width);
    branch->has_report = !branch->owner || announce(branch);
    if (branch->parent)
        tell_parent(branch->parent, has_new_coverage);
}

void branch_report(struct branch *branch, int64_t *due)
{
    struct forest *forest = branch->forest;
    struct measurement own = {0};
    bool is_read = forest->hooks.read(branch->gauge, &own, due);
    own.figure.is_void |= !is_read;
    branch->is_unsummed |= is_read != (branch->own_debt.since == NEVER);
    branch->is_uncovered |= own.is_partial != branch->own.is_partial;
    branch->is_unsummed |= branch->is_uncovered || !figure_holds(branch->own.figure, own.figure) ||
                           !branch->has_report;
    branch->own = own;
    if (branch->is_unsummed) {
        look_at_debts(branch, is_read);
        if (branch->deadline == NEVER)
            make_report_if_due(branch);
    }
    if (branch->deadline != NEVER)
        *due = MIN(*due, branch->deadline);
    else if (!branch->has_report)
        *due = MIN(*due, forest->now + RETRY_INTERVAL);
}
