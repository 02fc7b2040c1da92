#include "access/policy/policy.h"

#include "access/party.h"
#include "access/rights.h"
#include "base/memory.h"

#define EXCEPTIONS_MAX 16
#define POLICIES_PER_PARTY_MAX 100

static const struct key policy_keys[] = {
    {"owner", KEY_TEXT, false},
    {"effect", KEY_TEXT, true},
    CONDITION_KEYS,
    {"unless", KEY_OBJECT | KEY_LIST, false},
    {"zone", KEY_TEXT, false},
    {0},
};

static void free_policy(void *spec)
{
    struct policy *policy = spec;
    condition_free(&policy->condition);
    for (size_t i = 0; i < policy->exception_count; i++)
        condition_free(&policy->exceptions[i]);
    free(policy->exceptions);
    zone_free(policy->zone);
    free(policy);
}

static int parse_exception(struct condition *exception, json_t *body, struct error *err)
{
    if (keys_check(body, (const struct key[]){CONDITION_KEYS, {0}}, err) < 0)
        return -1;
    if (json_object_size(body) == 0)
        return error_set(err, ERROR_INVALID, "with no condition it would except every access");
    return condition_parse(exception, body, err);
}

static int parse_exceptions(struct policy *policy, json_t *given, struct error *err)
{
    size_t count = json_is_object(given) ? 1 : json_array_size(given);
    if (count > EXCEPTIONS_MAX)
        return error_set(err, ERROR_INVALID, "\"unless\" has more than %d items", EXCEPTIONS_MAX);
    policy->exceptions = memory_new(count, sizeof *policy->exceptions);
    policy->exception_count = count;
    for (size_t i = 0; i < count; i++)
        if (parse_exception(&policy->exceptions[i],
                            json_is_object(given) ? given : json_array_get(given, i), err) < 0)
            return error_prefix(err, "unless");
    return 0;
}

static int parse_effect(struct policy *policy, const json_t *body, struct error *err)
{
    int effect = POLICY_DENY;
    if (keys_get_choice(body, "effect", (const char *const[]){"deny", "alert", NULL}, &effect,
                        err) < 0)
        return -1;
    policy->effect = effect;
    uint32_t named = policy->condition.actions;
    bool names_all = named == (UINT32_C(1) << ACTIONS) - 1;
    for (enum action action = 0; effect == POLICY_DENY && !names_all && action < ACTIONS; action++)
        if (named >> action & 1 && action_is(action, ACTION_IS_A_RIGHT))
            return error_set(err, ERROR_INVALID, "actions: no policy can deny \"%s\"",
                             action_kinds[action].name);
    return 0;
}

static void *parse_policy(json_t *body, struct error *err)
{
    struct policy *policy = memory_new(1, sizeof *policy);
    const char *zone = keys_get_text(body, "zone");
    if (condition_parse(&policy->condition, body, err) == 0 &&
        parse_exceptions(policy, keys_get(body, "unless"), err) == 0 &&
        parse_effect(policy, body, err) == 0 && (!zone || (policy->zone = zone_load(zone, err))))
        return policy;
    free_policy(policy);
    return NULL;
}

static const struct kind *find_kind(const struct snapshot *snapshot, struct slice name)
{
    for (size_t i = 0; i < snapshot->shelf_count; i++) {
        const struct kind *kind = snapshot->shelves[i].kind;
        if (!kind->internal && slice_is(name, kind->name))
            return kind;
    }
    return NULL;
}

/* A name that is misspelt, or another party's, would make a policy that guards nothing. */
static int check_resource(const struct snapshot *snapshot, uint64_t owner, const char *pattern,
                          struct error *err)
{
    struct slice name = slice_of(pattern);
    struct slice word;
    slice_split(&name, '/', &word);
    if (strcmp(pattern, "*") == 0 || slice_is(word, ACCESS_TOPIC) || slice_is(word, ACCESS_HUB))
        return 0;
    const struct kind *kind =
        find_kind(snapshot, slice_is(word, ACCESS_OFFER) ? SLICE("stream") : word);
    if (!kind)
        return error_set(err, ERROR_INVALID,
                         "there is no such kind: write topic, hub, offer, or a document's, such as "
                         "stream or contract");
    if (slice_contains(name, '*'))
        return 0;
    const struct document *found = snapshot_find(snapshot, kind, name.data);
    if (found &&
        (rights_is_admin(owner) || (kind == &party_kind ? found->id : found->owner) == owner))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "the policy's owner has no such %s; for one that is yet to come, end the name "
                     "with *",
                     kind->name);
}

static int check_party(const struct snapshot *snapshot, uint64_t owner, const char *pattern,
                       struct error *err)
{
    if (slice_starts_with(slice_of(pattern), SLICE(ACCESS_SUBJECT_PREFIX)))
        return check_resource(snapshot, owner, pattern, err);
    if (strcmp(pattern, "*") == 0 || strcmp(pattern, ACCESS_ANONYMOUS) == 0 ||
        snapshot_find(snapshot, &party_kind, pattern))
        return 0;
    return error_set(err, ERROR_INVALID, "there is no such party");
}

static int check_names(const struct snapshot *snapshot, uint64_t owner,
                       const struct condition *condition, struct error *err)
{
    size_t i = 0;
    json_t *pattern = NULL;
    json_array_foreach(condition->parties, i, pattern)
        if (check_party(snapshot, owner, json_string_value(pattern), err) < 0)
            return error_prefix(err, "parties: \"%s\"", json_string_value(pattern));
    json_array_foreach(condition->resources, i, pattern)
        if (check_resource(snapshot, owner, json_string_value(pattern), err) < 0)
            return error_prefix(err, "resources: \"%s\"", json_string_value(pattern));
    return 0;
}

static int admit_policy(const struct snapshot *snapshot, const struct document *document,
                        struct error *err)
{
    const struct policy *policy = document->spec;
    if (check_names(snapshot, document->owner, &policy->condition, err) < 0)
        return -1;
    for (size_t i = 0; i < policy->exception_count; i++)
        if (check_names(snapshot, document->owner, &policy->exceptions[i], err) < 0)
            return error_prefix(err, "unless");
    return party_check_room(snapshot, document, POLICIES_PER_PARTY_MAX, err);
}

const struct kind policy_kind = {
    .name = "policy",
    .plural = "policies",
    .owned = true,
    .keys = policy_keys,
    .parse = parse_policy,
    .free = free_policy,
    .admit = admit_policy,
};
