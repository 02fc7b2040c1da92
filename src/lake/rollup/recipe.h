/* A table's rules, in the form in which threads share them. Immutable. */
#pragma once

#include "lake/rules.h"
#include "reading/schema.h"

struct recipe {
    atomic_int references;
    char *zone_name;
    struct zone *zone; /* NULL for UTC */
    char **counters;
    size_t counter_count;
    int64_t keep[TIERS];
};

struct recipe *recipe_new(const struct table_rules *rules, struct error *err);
struct recipe *recipe_retain(struct recipe *recipe);
void recipe_release(struct recipe *recipe);

bool recipe_is_counter(const struct recipe *recipe, const char *field);
/* What is older than this has been kept long enough; INT64_MIN if nothing ever is. */
int64_t recipe_cutoff(const struct recipe *recipe, enum tier tier, int64_t now);

/* All that a table's rollups depend on, as text to store with them. For free(). */
char *recipe_describe(const struct recipe *recipe, const struct schema *schema);
/* Whether rollups that were made as `described`, which may be empty, must be made again. */
bool recipe_outdates(const struct recipe *recipe, const struct schema *schema,
                     const char *described);
/* Sets *zone, which may then be NULL for UTC, to the one that `described` has. */
int recipe_described_zone(const char *described, struct zone **zone, struct error *err);
