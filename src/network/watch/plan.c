/* A branch's place in its watch's tree: whom it reports to, whom it asks, and how much of its
 * allowance each of those gets.
 *
 * An offer lists the hubs that it has passed, and a hub takes none that it is in. So a ring makes
 * no circle, and when a link fails, those behind it turn to whichever other offer they have. */
#include "base/memory.h"
#include "network/watch/state.h"

#include <math.h>

/* Up to this many hubs, the allowance is divided again whenever one comes or goes. */
#define EXACT_SHARES_MAX 32

void branch_close_gauge(struct branch *branch)
{
    if (branch->gauge)
        branch->forest->hooks.close(branch->gauge);
    branch->gauge = NULL;
    branch->has_report = false;
    branch->deadline = NEVER;
    branch->is_unplanned = branch->needs_borders = true;
    question_free(&branch->question);
}

void branch_set_question(struct branch *branch, struct question question)
{
    const struct forest_hooks *hooks = &branch->forest->hooks;
    if (branch->gauge && question_equal(&branch->question, &question)) {
        question_free(&question);
        return;
    }
    branch_close_gauge(branch);
    branch->question = question;
    branch->own_debt = (struct debt){.since = NEVER};
    branch->gauge = hooks->open(hooks->context, &branch->question);
}

static void admit_offer(struct tie *tie)
{
    const struct question *heard = &tie->up.offer.question;
    question_free(&tie->up.admitted);
    tie->up.admitted = question_copy_terms(heard);
    tie->branch->forest->hooks.admit(tie->neighbour->border, heard, &tie->up.admitted);
    tie->up.is_offer_new = false;
}

static bool could_be_parent(const struct tie *tie)
{
    return tie->up.offer.is_made && !topic_set_is_empty(&tie->up.admitted.topics) &&
           !hub_list_has(&tie->up.path, tie->branch->forest->hub);
}

static bool has_all_topics_of(const struct tie *tie, const struct tie *other)
{
    return topic_set_covers(&tie->up.admitted.topics, &other->up.admitted.topics);
}

/* A parent is given up only for more topics, since each change makes reports wrong for a moment. */
static bool is_better(const struct tie *tie, const struct tie *best)
{
    if (!has_all_topics_of(tie, best))
        return false;
    return !has_all_topics_of(best, tie) ||
           (best != tie->branch->parent && tie->up.path.count < best->up.path.count);
}

static struct tie *choose_parent(const struct branch *branch)
{
    struct tie *best = branch->parent && could_be_parent(branch->parent) ? branch->parent : NULL;
    for (struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie))
        if (tie != best && could_be_parent(tie) && (!best || is_better(tie, best)))
            best = tie;
    return best;
}

/* Says whether its path has changed. */
static bool follow_parent(struct branch *branch, struct tie *parent)
{
    branch->has_report &= parent == branch->parent;
    branch->parent = parent;
    if (!parent) {
        branch_close_gauge(branch);
        return false;
    }
    struct question question = question_copy_terms(&parent->up.admitted);
    question.topics = topic_set_copy(&parent->up.admitted.topics);
    branch_set_question(branch, question);
    branch->width = parent->up.offer.width;

    struct hub_list path = {0};
    hub_list_add_all(&path, &parent->up.path);
    hub_list_add(&path, branch->forest->hub);
    bool is_other = !hub_list_equal(&path, &branch->path);
    hub_list_free(&branch->path);
    branch->path = path;
    return is_other;
}

static enum answer choose_refusal(const struct tie *tie)
{
    const struct tie *parent = tie->branch->parent;
    const struct topic_set *topics = &tie->up.admitted.topics;
    if (topic_set_is_empty(topics))
        return topics->is_cut ? ANSWER_PARTLY : ANSWER_BARRED;
    return parent && could_be_parent(tie) && !has_all_topics_of(parent, tie) ? ANSWER_PARTLY
                                                                             : ANSWER_ELSEWHERE;
}

/* A parent is answered by report.c. */
static void answer_offer(struct tie *tie)
{
    if (!tie->up.offer.is_made || tie == tie->branch->parent)
        return;
    enum answer answer = choose_refusal(tie);
    if (answer == tie->up.answer)
        return;
    tie->up.answer = answer;
    tie->up.is_answer_untold = true;
    tie_note_news(tie, true);
}

static void tell_offer(struct tie *tie)
{
    tie->down.is_offer_untold = true;
    tie_note_news(tie, true);
}

static void withdraw_offer(struct tie *tie)
{
    if (!tie->down.offer.is_made)
        return;
    question_free(&tie->down.offer.question);
    tie->down.offer = (struct offer){0};
    tie_drop_heard_answer(tie);
    tell_offer(tie);
}

/* Takes the topics. */
static void make_offer(struct tie *tie, struct topic_set topics)
{
    struct offer *offer = &tie->down.offer;
    struct question question = question_copy_terms(&tie->branch->question);
    question.topics = topics;
    if (offer->is_made && question_equal(&offer->question, &question)) {
        question_free(&question);
        return;
    }
    question_free(&offer->question);
    *offer = (struct offer){true, ++tie->branch->forest->serials, .question = question};
    tie_drop_heard_answer(tie);
    tell_offer(tie);
}

static void consider_neighbour(struct branch *branch, struct neighbour *neighbour)
{
    struct tie *tie = tie_find(branch, neighbour);
    struct topic_set topics = {0};
    if (branch->gauge && !hub_list_has(&branch->path, neighbour->hub) &&
        !(tie && tie == branch->parent))
        topics = branch->forest->hooks.ask(neighbour->border, &branch->question, branch->owner);
    bool is_wanted = !topic_set_is_empty(&topics) || topics.is_cut;
    tie = is_wanted ? tie_between(branch, neighbour) : tie;
    if (tie)
        tie->down.is_wanted = is_wanted;
    if (tie && !topic_set_is_empty(&topics) && neighbour->is_connected &&
        branch->path.count <= PATH_HUBS_MAX) {
        make_offer(tie, topics);
        return;
    }
    if (tie)
        withdraw_offer(tie);
    topic_set_free(&topics);
}

static size_t hubs_behind(const struct tie *tie)
{
    if (!tie->down.offer.is_made)
        return 0;
    return tie->down.answer == ANSWER_NONE ? 1 : tie->down.coverage.counted.count;
}

/* Up to the next of some steps of about a tenth. */
static size_t round_up(size_t hubs)
{
    size_t step = 1;
    while (hubs > EXACT_SHARES_MAX && step * 16 <= hubs)
        step *= 2;
    return (hubs + step - 1) / step * step;
}

/* Each hub gets the same part. But the watch's own keeps half, or nearly every report that it is
 * sent would make one for its users. */
static void divide_allowance(struct branch *branch)
{
    size_t others = 0;
    for (const struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie))
        others += hubs_behind(tie);
    size_t shares = branch->owner ? 2 * round_up(others) : round_up(others + 1);
    for (struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie)) {
        if (hubs_behind(tie) == 0)
            continue;
        double width = branch->width * (double)hubs_behind(tie) / (double)shares;
        width = metric_is_whole(branch->question.metric) ? floor(width) : width;
        if (width != tie->down.offer.width)
            tell_offer(tie);
        tie->down.offer.width = width;
    }
}

void branch_plan(struct branch *branch)
{
    for (struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie))
        if (tie->up.offer.is_made && (tie->up.is_offer_new || branch->needs_borders))
            admit_offer(tie);
    const struct tie *former = branch->parent;
    bool has_moved = !branch->owner && follow_parent(branch, choose_parent(branch));
    if (has_moved || branch->needs_borders || former != branch->parent)
        for (struct neighbour *each = branch->forest->neighbours; each; each = each->next)
            consider_neighbour(branch, each);
    for (struct tie *tie = map_first(&branch->ties); tie; tie = map_next(tie)) {
        answer_offer(tie);
        if (has_moved && tie->down.offer.is_made)
            tell_offer(tie);
    }
    divide_allowance(branch);
    branch->is_unplanned = branch->needs_borders = false;
    branch->is_unsummed = branch->is_uncovered = true;
}
