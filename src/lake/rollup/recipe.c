#include "lake/rollup/recipe.h"

#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "lake/rollup/place.h"

static int64_t span_of(int64_t keep)
{
    return keep ? keep : NEVER;
}

struct recipe *recipe_new(const struct table_rules *rules, struct error *err)
{
    struct zone *zone = rules->zone ? zone_load(rules->zone, err) : NULL;
    if (rules->zone && !zone)
        return NULL;
    struct recipe *recipe = memory_new(1, sizeof *recipe);
    *recipe = (struct recipe){
        .references = 1,
        .zone_name = memory_copy_text(rules->zone ? rules->zone : "UTC"),
        .zone = zone,
        .counters = memory_new(rules->counter_count, sizeof(char *)),
        .counter_count = rules->counter_count,
    };
    for (size_t i = 0; i < rules->counter_count; i++)
        recipe->counters[i] = memory_copy_text(rules->counters[i]);
    /* A device is remembered for as long as anything of it is. */
    int64_t longest = 0;
    for (enum tier tier = 0; tier < TIER_LATEST; tier++) {
        recipe->keep[tier] = rules->keep[tier];
        longest = MAX(longest, span_of(rules->keep[tier]));
    }
    recipe->keep[TIER_LATEST] = longest == NEVER ? 0 : longest;
    return recipe;
}

struct recipe *recipe_retain(struct recipe *recipe)
{
    if (recipe)
        references_add(&recipe->references);
    return recipe;
}

void recipe_release(struct recipe *recipe)
{
    if (!recipe || !references_drop(&recipe->references))
        return;
    for (size_t i = 0; i < recipe->counter_count; i++)
        free(recipe->counters[i]);
    free(recipe->counters);
    zone_free(recipe->zone);
    free(recipe->zone_name);
    free(recipe);
}

bool recipe_is_counter(const struct recipe *recipe, const char *field)
{
    for (size_t i = 0; i < recipe->counter_count; i++)
        if (strcmp(recipe->counters[i], field) == 0)
            return true;
    return false;
}

int64_t recipe_cutoff(const struct recipe *recipe, enum tier tier, int64_t now)
{
    return recipe->keep[tier] ? now - recipe->keep[tier] : INT64_MIN;
}

static json_t *describe(const struct recipe *recipe, const struct schema *schema)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < recipe->counter_count; i++)
        json_object_set_new(counters, recipe->counters[i], json_true());
    json_t *keep = json_object();
    for (enum tier tier = TIER_MINUTE; tier < TIERS; tier++)
        json_object_set_new(keep, tier_names[tier], json_integer(recipe->keep[tier]));
    struct place_columns place = place_find(schema);
    json_t *location = json_object();
    for (size_t i = 0; i < place.count; i++)
        json_object_set_new(location, schema->columns[place.pairs[i].lat].name,
                            json_string(schema->columns[place.pairs[i].lon].name));
    return json_pack("{sssososo}", "zone", recipe->zone_name, "counters", counters, "location",
                     location, "keep", keep);
}

char *recipe_describe(const struct recipe *recipe, const struct schema *schema)
{
    json_t *description = describe(recipe, schema);
    char *text = keys_to_text(description);
    json_decref(description);
    return text;
}

bool recipe_outdates(const struct recipe *recipe, const struct schema *schema,
                     const char *described)
{
    json_t *then = json_loads(described, 0, NULL);
    json_t *now = describe(recipe, schema);
    /* Buckets that are to be kept longer come back, as far as their readings are there. */
    bool keeps_longer = false;
    for (enum tier tier = TIER_MINUTE; tier < TIERS; tier++) {
        int64_t kept = json_integer_value(keys_get(keys_get(then, "keep"), tier_names[tier]));
        keeps_longer |= span_of(recipe->keep[tier]) > span_of(kept);
    }
    json_object_del(then, "keep");
    json_object_del(now, "keep");
    bool differs = !json_equal(then, now);
    json_decref(then);
    json_decref(now);
    return differs || keeps_longer;
}

int recipe_described_zone(const char *described, struct zone **zone, struct error *err)
{
    json_t *description = json_loads(described, 0, NULL);
    const char *name = keys_get_text(description, "zone");
    *zone = name ? zone_load(name, err) : NULL;
    int result = name && !*zone ? -1 : 0;
    json_decref(description);
    return result;
}
