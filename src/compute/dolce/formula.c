/* Translates expressions of values: attributes, externals, functions and operators. */
#include "base/memory.h"
#include "compute/dolce/detection.h"
#include "compute/rule/span.h"

#include <inttypes.h>

/* An attribute, and whose it is. */
struct reference {
    const struct dolce_attribute *attribute;
    const struct declaration *event; /* NULL for that of any of the detected events */
};

static const struct dolce_value nothing = {DOLCE_INT, .parts = {""}};

static struct dolce_value translate(const struct detection *detection, const struct tree *tree);

static const struct declaration *find_detected(const struct detection *detection, const char *name,
                                               int line)
{
    for (size_t i = 0; i < detection->detected_count; i++)
        if (strcmp(detection->events[i]->name, name) == 0)
            return detection->events[i];
    work_fail(detection->work, line, "\"%s\" is not among the events that are detected here", name);
    return NULL;
}

/* With no attribute if there is none. */
static struct reference refer(const struct detection *detection, const struct tree *name)
{
    struct reference found = {0};
    if (name->event) {
        found.event = find_detected(detection, name->event, name->line);
        found.attribute = found.event ? declaration_attribute(found.event, name->word) : NULL;
        if (!found.attribute)
            work_fail(detection->work, name->line, "%s has no attribute \"%s\"", name->event,
                      name->word);
        return found;
    }
    size_t count = 0;
    bool are_alike = true;
    for (size_t i = 0; i < detection->detected_count; i++) {
        const struct dolce_attribute *one = declaration_attribute(detection->events[i], name->word);
        if (one && count++ > 0)
            are_alike &= one->type == found.attribute->type &&
                         strcmp(one->column, found.attribute->column) == 0;
        else if (one)
            found = (struct reference){one, detection->events[i]};
    }
    if (count > 1 && (count < detection->detected_count || !are_alike))
        work_fail(detection->work, name->line, "several events have \"%s\": say whose, as in %s.%s",
                  name->word, found.event->name, name->word);
    return (struct reference){found.attribute, count > 1 ? NULL : found.event};
}

/* The last argument of a rule's function, with its comma. `event` is as a reference's. */
static const char *filter_of(const struct detection *detection, const struct declaration *event)
{
    if (detection->event_count == (event ? 1 : detection->detected_count))
        return "";
    struct dolce_value any = {0};
    for (size_t i = 0; i < detection->detected_count; i++) {
        if (event && event != detection->events[i])
            continue;
        struct dolce_value one = detection_identify(detection, detection->events[i]);
        if (!one.parts[0])
            return "";
        any = dolce_join(detection->work, any, GRIP_OR, one);
    }
    return any.parts[0] ? work_print(detection->work, ", %s", any.parts[0]) : "";
}

/* The arguments that follow a value, for those of `event` in the window. */
static const char *window_of(const struct detection *detection, const struct declaration *event,
                             const char *construct, int line)
{
    struct work *work = detection->work;
    if (!detection->window) {
        work_fail(work, line, "\"%s\" needs the window of a \"detect\", such as in [10 minutes]",
                  construct);
        return "";
    }
    if (detection->counted && detection->counted != event)
        work_refuse(work, line,
                    work_print(work, "\"%s\" of another event than the window counts", construct),
                    "use a window of time");
    return work_print(work, "%s%s", detection->window, filter_of(detection, event));
}

static const char *read_column(const struct detection *detection, const struct tree *name,
                               const struct declaration *event, const char *column)
{
    struct work *work = detection->work;
    if (name->back == TREE_BACK_OLDEST)
        return work_print(work, "oldest(%s, %s)", column,
                          window_of(detection, event, "@@", name->line));
    const char *filter = filter_of(detection, event);
    if (name->back > SPAN_COUNT_MAX)
        work_fail(work, name->line, "\"@\" goes back at most %d events", SPAN_COUNT_MAX);
    if (name->back > 0 && detection->is_accept)
        work_fail(work, name->line, "\"accept\" sees one event, and cannot use \"@\"");
    if (name->back > 0)
        return work_print(work, "previous(%s, %" PRId64 "%s)", column, name->back, filter);
    return *filter || detection->hears_silence ? work_print(work, "latest(%s%s)", column, filter)
                                               : column;
}

static struct dolce_value read_name(const struct detection *detection, const struct tree *name)
{
    struct work *work = detection->work;
    struct reference reference = refer(detection, name);
    const struct dolce_attribute *attribute = reference.attribute;
    if (!attribute) {
        const struct declaration *found = map_find(detection->declarations, slice_of(name->word));
        if (found && found->kind == DECLARES_EXTERNAL)
            return found->constant;
        work_fail(work, name->line, "\"%s\" is neither an attribute in use here nor an external",
                  name->word);
        return nothing;
    }
    struct dolce_value value = {.type = attribute->type};
    size_t count = dolce_part_count(value.type);
    for (size_t i = 0; i < count; i++) {
        const char *column = work_print(work, "\"%s%s%s\"", attribute->column, count > 1 ? "_" : "",
                                        count > 1 ? dolce_part_names[i] : "");
        value.parts[i] = read_column(detection, name, reference.event, column);
    }
    return value;
}

static struct dolce_value call_count(const struct detection *detection, const struct tree *call)
{
    const struct tree *name = call->left;
    if (name->kind != TREE_NAME || name->event) {
        work_fail(detection->work, call->line, "\"count\" takes an event's name");
        return nothing;
    }
    const struct declaration *event = find_detected(detection, name->word, name->line);
    const char *window = window_of(detection, event, call->word, call->line);
    return dolce_value(DOLCE_INT, GRIP_WHOLE, work_print(detection->work, "count(%s)", window));
}

static struct dolce_value call_fold(const struct detection *detection, const struct tree *call)
{
    struct work *work = detection->work;
    const struct tree *name = call->left;
    if (name->kind != TREE_NAME || name->back != 0)
        work_refuse(work, call->line,
                    work_print(work, "\"%s\" of anything but a plain attribute", call->word), NULL);
    struct reference reference = refer(detection, name);
    if (!reference.attribute || !dolce_is_number(reference.attribute->type)) {
        work_fail(work, call->line,
                  "\"%s\" takes an attribute that is a number, and \"%s\" is none", call->word,
                  name->word);
        return nothing;
    }
    const char *of = work_print(work, "(\"%s\", %s)", reference.attribute->column,
                                window_of(detection, reference.event, call->word, call->line));
    if (strcmp(call->word, "diff") == 0)
        return dolce_value(DOLCE_FLOAT, GRIP_PRODUCT,
                           work_print(work, "100 * change%s / oldest%s", of, of));
    return dolce_value(DOLCE_FLOAT, GRIP_WHOLE,
                       strcmp(call->word, "avg") == 0 ? work_print(work, "avg%s", of)
                                                      : work_print(work, "coalesce(sum%s, 0)", of));
}

static struct dolce_value call_diff(const struct detection *detection, const struct tree *call)
{
    struct work *work = detection->work;
    struct dolce_value from = detection_value(detection, call->left, DOLCE_FLOAT);
    struct dolce_value to = detection_value(detection, call->right, DOLCE_FLOAT);
    struct dolce_value hundred = dolce_integer(work, DOLCE_INT, 100);
    struct dolce_value change = dolce_apply(work, to, "-", from);
    return dolce_apply(work, dolce_apply(work, hundred, "*", change), "/", from);
}

static struct dolce_value call_abs(const struct detection *detection, const struct tree *call)
{
    struct dolce_value value = translate(detection, call->left);
    if (!dolce_is_number(value.type))
        work_fail(detection->work, call->line, "\"abs\" takes a number");
    return dolce_value(value.type, GRIP_WHOLE,
                       work_print(detection->work, "abs(%s)", value.parts[0]));
}

static struct dolce_value call_in_area(const struct detection *detection, const struct tree *call)
{
    struct dolce_value first = translate(detection, call->left);
    return dolce_in_area(detection->work, first, translate(detection, call->right));
}

static const struct function {
    const char *name;
    bool takes_two;
    /* NULL if it is not supported. */
    struct dolce_value (*translate)(const struct detection *detection, const struct tree *call);
} functions[] = {
    {"count", false, call_count},   {"sum", false, call_fold}, {"avg", false, call_fold},
    {"diff", false, call_fold},     {"diff", true, call_diff}, {"abs", false, call_abs},
    {"inarea", true, call_in_area}, {"fft", false, NULL},      {"traj", false, NULL},
    {"coll", false, NULL},
};

static struct dolce_value translate_call(const struct detection *detection, const struct tree *call)
{
    struct work *work = detection->work;
    const char *problem = "is not a function: there are sum, avg, count, diff, abs and inarea";
    for (const struct function *one = functions; one < functions + COUNT_OF(functions); one++) {
        if (strcmp(one->name, call->word) != 0)
            continue;
        if (!one->translate)
            work_refuse(work, call->line, work_print(work, "the function \"%s\"", one->name),
                        "a process can compute it");
        else if (one->takes_two == (call->right != NULL))
            return one->translate(detection, call);
        problem = one->takes_two ? "takes two arguments" : "takes one argument";
    }
    work_fail(work, call->line, "\"%s\" %s", call->word, problem);
    return nothing;
}

static struct dolce_value translate_operation(const struct detection *detection,
                                              const struct tree *tree)
{
    struct work *work = detection->work;
    struct dolce_value left = translate(detection, tree->left);
    struct dolce_value right = tree->right ? translate(detection, tree->right) : nothing;
    work->line = tree->line;
    return tree->right ? dolce_apply(work, left, tree->word, right)
                       : dolce_apply_sign(work, tree->word, left);
}

static struct dolce_value translate(const struct detection *detection, const struct tree *tree)
{
    struct work *work = detection->work;
    work->line = tree->line;
    struct dolce_value value = tree->kind == TREE_CONSTANT ? tree->constant
                               : tree->kind == TREE_NAME   ? read_name(detection, tree)
                               : tree->kind == TREE_CALL   ? translate_call(detection, tree)
                                                           : translate_operation(detection, tree);
    if (value.type == DOLCE_TIME_OF_DAY)
        work_refuse(work, tree->line, "a time of day with no date", "write 2027-01-31@09:30");
    return work->has_failed ? nothing : value;
}

struct dolce_value detection_value(const struct detection *detection, const struct tree *tree,
                                   enum dolce_type type)
{
    struct dolce_value value = translate(detection, tree);
    detection->work->line = tree->line;
    return dolce_convert(detection->work, value, type);
}
