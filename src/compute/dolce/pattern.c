/* Translates expressions of events. Some operands can only be a choice: an event, or several with
 * `or`. */
#include "base/memory.h"
#include "compute/dolce/detection.h"

/* The longest that a rule can have, for where there is none. */
#define ENDLESS_WINDOW "3650d"
#define SPLIT_IT "make the inner part a complex event of its own"

static const struct dolce_value nothing = {DOLCE_CONDITION, .parts = {""}};

static bool is_choice(const struct tree *tree)
{
    return tree->kind == TREE_NAME ||
           (tree_is(tree, "or") && is_choice(tree->left) && is_choice(tree->right));
}

static bool is_absence(const struct tree *tree)
{
    return tree_is(tree, "!") ||
           (tree_is(tree, "and") && is_absence(tree->left) && is_absence(tree->right));
}

static bool is_sequence(const struct tree *tree)
{
    return tree_is(tree, "after") || tree_is(tree, "during");
}

static struct dolce_value completes(struct detection *detection, const struct tree *tree);

static struct dolce_value refuse(const struct detection *detection, const struct tree *inner,
                                 const char *outer)
{
    struct work *work = detection->work;
    work_refuse(work, inner->line, work_print(work, "\"%s\" within \"%s\"", inner->word, outer),
                SPLIT_IT);
    return nothing;
}

/* Holds if the reading is one of the choice, which is an operand of `outer`. */
static struct dolce_value is_one_of(const struct detection *detection, const struct tree *tree,
                                    const char *outer)
{
    if (tree_is(tree, "or")) {
        struct dolce_value left = is_one_of(detection, tree->left, outer);
        return dolce_join(detection->work, left, GRIP_OR, is_one_of(detection, tree->right, outer));
    }
    if (tree->kind != TREE_NAME)
        return refuse(detection, tree, outer);
    const struct declaration *event = detection_find(detection, tree);
    struct dolce_value is_it = event ? detection_identify(detection, event) : nothing;
    return is_it.parts[0] ? is_it : dolce_condition(GRIP_WHOLE, "true");
}

static const char *window_for(const struct detection *detection, const struct tree *operation)
{
    struct work *work = detection->work;
    if (detection->counted)
        work_refuse(work, operation->line,
                    work_print(work, "\"%s\" in a window that counts events", operation->word),
                    "use a window of time");
    if (!detection->window && tree_is(operation, "!"))
        work_fail(work, operation->line, "\"!\" needs a window, such as in [10 minutes]");
    return detection->window ? detection->window : ENDLESS_WINDOW;
}

/* Holds if `tree` is true of the window: with this reading, or before it if that is `later`. */
static struct dolce_value has_come(struct detection *detection, const struct tree *tree,
                                   const struct tree *outer, const char *later)
{
    struct work *work = detection->work;
    if (tree_is(tree, "after") && is_absence(tree->left))
        work_refuse(work, tree->line,
                    work_print(work, "an absence before \"after\" within \"%s\"", outer->word),
                    SPLIT_IT);
    if (is_choice(tree) || is_sequence(tree)) {
        const char *window = window_for(detection, outer);
        const char *is_it = completes(detection, tree).parts[0];
        return dolce_condition(GRIP_WHOLE,
                               later ? work_print(work, "after(%s, %s, %s)", later, is_it, window)
                                     : work_print(work, "happened(%s, %s)", is_it, window));
    }
    if (tree_is(tree, "!"))
        return dolce_apply_sign(work, "!", has_come(detection, tree->left, tree, later));
    struct dolce_value left = has_come(detection, tree->left, outer, later);
    return dolce_join(work, left, tree_is(tree, "and") ? GRIP_AND : GRIP_OR,
                      has_come(detection, tree->right, outer, later));
}

/* Holds if the reading is one of the events that must come, and not of those that must not. */
static struct dolce_value is_wanted(struct detection *detection, const struct tree *tree)
{
    if (is_choice(tree) || is_sequence(tree))
        return completes(detection, tree);
    if (!tree->right)
        return (struct dolce_value){0};
    struct dolce_value left = is_wanted(detection, tree->left);
    return dolce_join(detection->work, left, GRIP_OR, is_wanted(detection, tree->right));
}

/* Holds if the reading is one of those that an absence names. */
static struct dolce_value breaks_absence(const struct detection *detection, const struct tree *tree)
{
    if (tree_is(tree, "!")) {
        (void)window_for(detection, tree);
        return is_one_of(detection, tree->left, "!");
    }
    struct dolce_value left = breaks_absence(detection, tree->left);
    return dolce_join(detection->work, left, GRIP_OR, breaks_absence(detection, tree->right));
}

/* Holds if no `end` has come since the last `start`. */
static struct dolce_value is_open(struct work *work, struct dolce_value start,
                                  struct dolce_value end)
{
    return dolce_condition(GRIP_WHOLE, work_print(work, "latest((%s) is true, %s)", start.parts[0],
                                                  dolce_join(work, start, GRIP_OR, end).parts[0]));
}

/* Holds once, when the window has passed since the last reading that is `heard`. */
static struct dolce_value falls_silent(struct detection *detection, struct dolce_value heard)
{
    detection->hears_silence = true;
    return dolce_condition(GRIP_AND,
                           work_print(detection->work, "stream is null and silent(%s, %s)",
                                      detection->window ? detection->window : "", heard.parts[0]));
}

static struct dolce_value comes_after(struct detection *detection, const struct tree *tree)
{
    struct work *work = detection->work;
    if (is_absence(tree->left)) {
        struct dolce_value end = breaks_absence(detection, tree->left);
        struct dolce_value start = is_one_of(detection, tree->right, tree->word);
        return dolce_join(work, falls_silent(detection, start), GRIP_AND,
                          is_open(work, start, end));
    }
    /* (A after B) after C has both come after C, and so is A after (B after C). */
    if (tree_is(tree->left, "after") && !is_absence(tree->left->left)) {
        struct tree inner = *tree;
        struct tree outer = *tree->left;
        inner.left = outer.right;
        outer.right = &inner;
        return comes_after(detection, &outer);
    }
    struct dolce_value later = is_one_of(detection, tree->left, tree->word);
    struct dolce_value earlier = has_come(detection, tree->right, tree, later.parts[0]);
    bool is_one_call = is_choice(tree->right) || is_sequence(tree->right);
    return is_one_call ? earlier : dolce_join(work, later, GRIP_AND, earlier);
}

/* Holds if the reading is `inner`, and one of the choice still lasts. */
static struct dolce_value comes_during(const struct detection *detection, struct dolce_value inner,
                                       const struct tree *tree)
{
    struct work *work = detection->work;
    if (tree_is(tree, "or")) {
        struct dolce_value left = comes_during(detection, inner, tree->left);
        return dolce_join(work, left, GRIP_OR, comes_during(detection, inner, tree->right));
    }
    struct dolce_value start = is_one_of(detection, tree, "during");
    const struct declaration *event = detection_find(detection, tree);
    if (!event)
        return nothing;
    if (event->lasts)
        return dolce_condition(GRIP_WHOLE,
                               work_print(work, "after(%s, %s, %s)", inner.parts[0], start.parts[0],
                                          detection_duration(detection, event->lasts)));
    if (event->until_count == 0)
        work_fail(work, tree->line, "\"during %s\" needs a \"lasts\" in %s", event->name,
                  event->name);
    struct dolce_value end = {0};
    for (size_t i = 0; i < event->until_count; i++)
        end = dolce_join(work, end, GRIP_OR, is_one_of(detection, event->until[i], "until"));
    return dolce_join(work, inner, GRIP_AND, is_open(work, start, end));
}

static struct dolce_value completes(struct detection *detection, const struct tree *tree)
{
    struct work *work = detection->work;
    work->line = tree->line;
    if (is_choice(tree))
        return is_one_of(detection, tree, "or");
    if (is_absence(tree))
        return falls_silent(detection, breaks_absence(detection, tree));
    if (tree_is(tree, "after"))
        return comes_after(detection, tree);
    if (tree_is(tree, "during"))
        return comes_during(detection, is_one_of(detection, tree->left, "during"), tree->right);
    if (tree_is(tree, "or")) {
        struct dolce_value left = completes(detection, tree->left);
        return dolce_join(work, left, GRIP_OR, completes(detection, tree->right));
    }
    struct dolce_value all = has_come(detection, tree, tree, NULL);
    struct dolce_value wanted = is_wanted(detection, tree);
    if (!wanted.parts[0])
        work_refuse(work, tree->line, "\"and\" of absences within \"or\"", SPLIT_IT);
    return dolce_join(work, wanted, GRIP_AND, all);
}

struct dolce_value detection_pattern(struct detection *detection, const struct tree *detect)
{
    return is_choice(detect) ? (struct dolce_value){0} : completes(detection, detect);
}
