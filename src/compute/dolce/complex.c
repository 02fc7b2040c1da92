#include "compute/dolce/complex.h"

#include "base/memory.h"
#include "catalog/keys.h"
#include "compute/computation.h"
#include "compute/dolce/columns.h"
#include "compute/dolce/detection.h"

static void add_event(struct detection *detection, const struct tree *name)
{
    struct declaration *event = detection_find(detection, name);
    for (size_t i = 0; i < detection->event_count; i++)
        if (detection->events[i] == event)
            return;
    if (detection->event_count == DETECTION_EVENTS_MAX)
        work_fail(detection->work, name->line, "a complex event is made of at most %d events",
                  DETECTION_EVENTS_MAX);
    else if (event)
        detection->events[detection->event_count++] = event;
}

static void add_detected(struct detection *detection, const struct tree *tree)
{
    if (tree->kind == TREE_NAME)
        add_event(detection, tree);
    if (tree->left)
        add_detected(detection, tree->left);
    if (tree->right)
        add_detected(detection, tree->right);
}

/* The events that end those which follow a `during`. */
static void add_endings(struct detection *detection, const struct tree *tree, bool is_period)
{
    const struct declaration *event =
        is_period && tree->kind == TREE_NAME ? detection_find(detection, tree) : NULL;
    for (size_t i = 0; event && i < event->until_count; i++)
        add_event(detection, event->until[i]);
    if (tree->left)
        add_endings(detection, tree->left, is_period);
    if (tree->right)
        add_endings(detection, tree->right, is_period || tree_is(tree, "during"));
}

static json_t *list_inputs(struct detection *detection)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < detection->event_count; i++)
        if (!keys_list_has(inputs, detection->events[i]->stream))
            json_array_append_new(inputs, json_string(detection->events[i]->stream));
    detection->has_several_streams = json_array_size(inputs) > 1;
    return inputs;
}

/* NULL if every reading of the inputs is one of the events. */
static const char *select_readings(const struct detection *detection)
{
    struct dolce_value any = {0};
    for (size_t i = 0; i < detection->event_count; i++) {
        const struct declaration *event = detection->events[i];
        struct dolce_value one = detection_identify(detection, event);
        if (event->shares_stream)
            one = dolce_join(detection->work, one, GRIP_AND, event->accepted);
        if (!one.parts[0])
            return NULL;
        any = dolce_join(detection->work, any, GRIP_OR, one);
    }
    return any.parts[0];
}

/* The attribute also joins the payload, so that what the complex event feeds can group by it. */
static json_t *translate_group(const struct detection *detection, struct declaration *complex)
{
    struct work *work = detection->work;
    const struct tree *name = complex->group;
    if (!name)
        return json_string("all");
    const struct dolce_attribute *key = NULL;
    for (size_t i = 0; i < detection->event_count; i++) {
        const struct declaration *event = detection->events[i];
        const struct dolce_attribute *own = declaration_attribute(event, name->word);
        if (!own || (key && strcmp(key->column, own->column) != 0)) {
            work_fail(work, name->line, "%s has no attribute \"%s\" to group by", event->name,
                      name->word);
            return json_null();
        }
        key = own;
    }
    if (!key || key->type == DOLCE_AREA || name->back != 0) {
        work_refuse(work, name->line, "\"group\" by an area or an earlier event", NULL);
        return json_null();
    }
    if (!declaration_attribute(complex, name->word))
        complex->attributes[complex->attribute_count++] =
            (struct dolce_attribute){name->word, key->type, name->line, .value = name};
    json_t *fields = json_array();
    for (size_t part = 0; part < dolce_part_count(key->type); part++)
        json_array_append_new(fields, json_string(columns_field(work, key, part)));
    return fields;
}

static json_t *translate_payload(const struct detection *detection, struct declaration *complex)
{
    static const char *const taken[] = {"ts",    "device",     "stream", "state",
                                        "group", "historical", NULL};
    struct work *work = detection->work;
    columns_name(work, complex, taken);
    json_t *fields = json_object();
    for (size_t i = 0; i < complex->attribute_count; i++) {
        const struct dolce_attribute *attribute = &complex->attributes[i];
        struct dolce_value value = detection_value(detection, attribute->value, attribute->type);
        for (size_t part = 0; part < dolce_part_count(attribute->type); part++)
            if (value.parts[part])
                json_object_set_new(fields, columns_field(work, attribute, part),
                                    json_string(value.parts[part]));
    }
    return fields;
}

static json_t *make_rule(struct detection *detection, struct declaration *complex)
{
    struct work *work = detection->work;
    json_t *inputs = list_inputs(detection);
    detection_open_window(detection, complex);
    struct dolce_value when = detection_pattern(detection, complex->detect);
    if (complex->where)
        when = dolce_join(work, when, GRIP_AND,
                          detection_value(detection, complex->where, DOLCE_CONDITION));
    json_t *group = translate_group(detection, complex);
    json_t *fields = translate_payload(detection, complex);
    work->line = complex->detect->line;
    return json_pack("{sssssoss*sosssbso}", "kind", rule_kind.name, "name", complex->stream,
                     "input", inputs, "where", select_readings(detection), "group", group, "when",
                     when.parts[0] ? when.parts[0] : "true", "each", true, "fields", fields);
}

/* So that a program which is past a rule's limits is refused before any of it is applied. */
static void check_rule(struct work *work, const struct declaration *complex, json_t *rule)
{
    struct error why;
    void *spec = work->has_failed ? NULL : rule_kind.parse(rule, &why);
    if (spec)
        rule_kind.free(spec);
    else if (!work->has_failed)
        work_fail(work, complex->line, "%s, as a rule: %s", complex->name, why.message);
}

/* Left to inference, an int would be a float, and a time would be text. */
static json_t *make_stream(struct work *work, const struct declaration *complex)
{
    json_t *fields = json_pack("{s{ss}s{ss}s{sssb}}", "state", "type", "text", "historical", "type",
                               "bool", "group", "type", "text", "optional", true);
    columns_declare(work, complex, fields);
    return json_pack("{sssssosb}", "kind", "stream", "name", complex->stream, "fields", fields,
                     "infer", true);
}

void complex_translate(struct work *work, const struct map *declarations,
                       struct declaration *complex, json_t *entries)
{
    if (complex->kind != DECLARES_COMPLEX || complex->progress == TRANSLATION_DONE)
        return;
    if (complex->progress == TRANSLATION_BEGUN)
        work_refuse(
            work, complex->line,
            work_print(work, "a complex event that feeds itself, as %s does,", complex->name),
            NULL);
    if (!complex->detect)
        work_fail(work, complex->line, "%s has no \"detect\"", complex->name);
    if (work->has_failed || !complex->detect)
        return;
    complex->progress = TRANSLATION_BEGUN;
    struct detection detection = {.work = work, .declarations = declarations};
    add_detected(&detection, complex->detect);
    detection.detected_count = detection.event_count;
    add_endings(&detection, complex->detect, false);
    for (size_t i = 0; i < detection.event_count; i++)
        complex_translate(work, declarations, detection.events[i], entries);
    if (work->has_failed)
        return;
    json_t *rule = make_rule(&detection, complex);
    check_rule(work, complex, rule);
    json_t *documents[] = {make_stream(work, complex), rule};
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        json_array_append_new(entries,
                              json_pack("{siso}", "line", complex->line, "document", documents[i]));
    complex->progress = TRANSLATION_DONE;
}
