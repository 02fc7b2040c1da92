#include "compute/rule/rule.h"

#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/catalog.h"
#include "compute/rule/program.h"
#include "reading/name.h"

#include <xxhash.h>

/* Of the bytes that track.c packs. */
#define STATE_VERSION 2

static const struct key rule_keys[] = {
    {"owner", KEY_TEXT, false},
    {"input", KEY_TEXT | KEY_LIST, true},
    {"where", KEY_TEXT, false},
    {"group", KEY_TEXT | KEY_LIST, false},
    {"when", KEY_TEXT, true},
    {"for", KEY_TEXT, false},
    {"clear", KEY_TEXT, false},
    {"each", KEY_BOOL, false},
    {"fields", KEY_OBJECT, false},
    {"areas", KEY_OBJECT, false},
    {"notify", KEY_TEXT | KEY_LIST, false},
    {0},
};

static void free_rule(void *spec)
{
    struct rule *rule = spec;
    computation_clear(&rule->computation);
    free(rule->where);
    free(rule->when);
    free(rule->clear);
    for (size_t i = 0; i < rule->group_count; i++)
        free(rule->group[i]);
    for (size_t i = 0; i < rule->field_count; i++) {
        free(rule->fields[i].name);
        free(rule->fields[i].text);
    }
    program_free(rule->outline);
    areas_clear(&rule->areas);
    free(rule);
}

static char *copy_text(const json_t *body, const char *key)
{
    const char *text = keys_get_text(body, key);
    return text ? memory_copy_text(text) : NULL;
}

static int parse_conditions(struct rule *rule, const json_t *body, struct error *err)
{
    rule->where = copy_text(body, "where");
    rule->when = copy_text(body, "when");
    rule->clear = copy_text(body, "clear");
    uint64_t seed = rule->where ? XXH3_64bits(rule->where, strlen(rule->where)) : 0;
    rule->condition = (uint32_t)XXH3_64bits_withSeed(rule->when, strlen(rule->when), seed);
    rule->is_for_each = json_is_true(keys_get(body, "each"));
    if (rule->is_for_each && rule->clear)
        return error_set(err, ERROR_INVALID, "with \"each\" nothing is cleared: drop \"clear\"");
    const char *hold = keys_get_text(body, "for");
    if (hold && quantity_parse_duration(hold, &rule->hold, err) < 0)
        return error_prefix(err, "for");
    if (rule->hold > SPAN_DURATION_MAX)
        return error_set(err, ERROR_INVALID, "\"for\" is at most %dd",
                         (int)(SPAN_DURATION_MAX / DAY));
    return 0;
}

static int parse_group(struct rule *rule, const json_t *group, struct error *err)
{
    size_t count = json_is_array(group) ? json_array_size(group) : 1;
    const char *first = json_string_value(json_is_array(group) ? json_array_get(group, 0) : group);
    if (!group || (count == 1 && first && strcmp(first, "device") == 0))
        return 0;
    rule->computation.mixes_devices = true;
    if (json_is_string(group) && first && strcmp(first, "all") == 0)
        return 0;
    for (size_t i = 0; i < MAX(count, 1); i++) {
        const char *name = i == 0 ? first : json_string_value(json_array_get(group, i));
        if (!name || i == RULE_GROUP_FIELDS_MAX)
            return error_set(err, ERROR_INVALID,
                             "\"group\" must be device, all, or the names of 1 to %d fields",
                             RULE_GROUP_FIELDS_MAX);
        rule->group[rule->group_count++] = memory_copy_text(name);
    }
    return 0;
}

/* By the name of the column that it would get. */
static int check_field_name(const struct rule *rule, const char *name, struct error *err)
{
    char *column = name_from_data(slice_of(name));
    bool is_empty = column[0] == '\0';
    bool is_taken =
        yield_is_reserved(slice_of(column)) || json_object_get(rule->computation.fields, column);
    free(column);
    if (is_empty || strlen(name) > NAME_SOURCE_MAX)
        return error_set(err, ERROR_INVALID, "a name has a letter or a digit, and at most %d bytes",
                         NAME_SOURCE_MAX);
    return is_taken ? error_set(err, ERROR_INVALID, "every alert has that: choose another name")
                    : 0;
}

static int parse_fields(struct rule *rule, json_t *fields, struct error *err)
{
    if (json_object_size(fields) > RULE_FIELDS_MAX)
        return error_set(err, ERROR_INVALID, "a rule has at most %d fields", RULE_FIELDS_MAX);
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach(fields, name, text) {
        if (check_field_name(rule, name, err) < 0)
            return error_prefix(err, "field \"%.100s\"", name);
        if (!json_is_string(text) && !json_is_number(text) && !json_is_boolean(text))
            return error_set(err, ERROR_INVALID,
                             "field \"%s\": it must be an expression, such as 'avg(temp, 5m)'",
                             name);
        rule->fields[rule->field_count++] = (struct rule_field){
            memory_copy_text(name),
            json_is_string(text) ? memory_copy_text(json_string_value(text)) : keys_to_text(text)};
    }
    return 0;
}

static void declare_output(struct computation *computation)
{
    computation->fields =
        json_pack("{s{ss}s{ss}}", "state", "type", "text", "historical", "type", "bool");
    /* Optional, for the stream outlives a change of the rule to one with no groups. */
    if (computation->mixes_devices)
        json_object_set_new(computation->fields, "group",
                            json_pack("{sssb}", "type", "text", "optional", true));
}

/* Only what says whose state each is, and what being raised means. Windows are stored by their own
 * identities, so that those which an edit leaves alone are kept. A stateless rule would leave
 * states behind its readings, for a later edit to find. */
static uint64_t identify_states(const struct rule *rule)
{
    struct buffer text = {0};
    buffer_printf(&text, "%d %d %d %d %zu", STATE_VERSION, rule->is_for_each, rule->is_stateless,
                  rule->computation.mixes_devices, rule->group_count);
    for (size_t i = 0; i < rule->group_count; i++)
        buffer_append_sized(&text, slice_of(rule->group[i]));
    for (size_t i = 0; i < rule->computation.input_count; i++)
        buffer_append_sized(&text, slice_of(rule->computation.inputs[i]));
    uint64_t identity = XXH3_64bits(text.data, text.length);
    buffer_free(&text);
    return identity;
}

static int fill_rule(struct rule *rule, const json_t *body, struct error *err)
{
    if (computation_parse(&rule->computation, body, err) < 0 ||
        parse_conditions(rule, body, err) < 0 ||
        parse_group(rule, keys_get(body, "group"), err) < 0)
        return -1;
    declare_output(&rule->computation);
    rule->computation.type = &rule_operator;
    if (parse_fields(rule, keys_get(body, "fields"), err) < 0 ||
        areas_parse(&rule->areas, keys_get(body, "areas"), err) < 0)
        return -1;
    rule->outline = program_compile(rule, &(struct program_options){0}, err);
    if (!rule->outline)
        return -1;
    rule->is_stateless = rule->is_for_each && rule->hold == 0 && !rule->outline->remembers;
    rule->computation.state_format = identify_states(rule);
    return 0;
}

static void *parse_rule(json_t *body, struct error *err)
{
    struct rule *rule = memory_new(1, sizeof *rule);
    if (fill_rule(rule, body, err) == 0)
        return rule;
    free_rule(rule);
    return NULL;
}

static bool has_gone(const struct snapshot *before, const struct snapshot *after, const char *model)
{
    return snapshot_find(before, &model_kind, model) && !snapshot_find(after, &model_kind, model);
}

/* Without its model a rule would only fall silent. */
static int keep_models(struct change *change, const struct snapshot *before, struct error *err)
{
    const struct snapshot *after = change_snapshot(change);
    if (!snapshot_differs(before, after, &model_kind))
        return 0;
    const struct shelf *rules = snapshot_shelf(after, &rule_kind);
    for (size_t i = 0; i < rules->count; i++) {
        const struct program *outline = ((const struct rule *)rules->documents[i]->spec)->outline;
        for (size_t j = 0; j < outline->term_count; j++)
            if (term_names_model(&outline->terms[j]) &&
                has_gone(before, after, outline->terms[j].names[0]))
                return error_set(err, ERROR_CONFLICT, "the rule \"%s\" uses it: delete that first",
                                 rules->documents[i]->name);
    }
    return 0;
}

const struct kind rule_kind = {
    .name = "rule",
    .plural = "rules",
    .owned = true,
    .has_outlet = true,
    .keys = rule_keys,
    .parse = parse_rule,
    .free = free_rule,
    .admit = computation_admit,
    .follow = keep_models,
};
