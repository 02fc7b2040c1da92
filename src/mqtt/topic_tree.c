#include "mqtt/topic_tree.h"

#include "base/map.h"
#include "base/memory.h"
#include "mqtt/topic.h"

#include <utlist.h>

/* Every node is a tree. Recursion is bounded by TOPIC_MAX_LEVELS. */
struct topic_tree {
    struct topic_tree *parent;
    struct map children; /* by level, + and # among them */
    struct topic_entry *entries;
};

struct topic_entry {
    struct topic_tree *node;
    void *value;
    struct topic_entry *prev, *next;
};

struct search {
    topic_visit *visit;
    void *context;
};

struct topic_tree *topic_tree_new(void)
{
    return memory_new(1, sizeof(struct topic_tree));
}

static void clear(struct topic_tree *node)
{
    for (struct topic_tree *child = map_first(&node->children); child; child = map_next(child))
        clear(child);
    map_clear(&node->children);
    while (node->entries) {
        struct topic_entry *entry = node->entries;
        node->entries = entry->next;
        free(entry);
    }
}

void topic_tree_free(struct topic_tree *tree)
{
    if (tree)
        clear(tree);
    free(tree);
}

struct topic_entry *topic_tree_add(struct topic_tree *tree, struct slice filter, void *value)
{
    struct topic_tree *node = tree;
    for (struct slice level; slice_split(&filter, '/', &level);) {
        struct topic_tree *child = map_find(&node->children, level);
        if (!child) {
            child = map_add(&node->children, level, sizeof *child);
            child->parent = node;
        }
        node = child;
    }
    struct topic_entry *entry = memory_new(1, sizeof *entry);
    entry->node = node;
    entry->value = value;
    DL_APPEND(node->entries, entry);
    return entry;
}

void topic_tree_remove(struct topic_entry *entry)
{
    struct topic_tree *node = entry->node;
    DL_DELETE(node->entries, entry);
    free(entry);
    while (node->parent && !node->entries && map_count(&node->children) == 0) {
        struct topic_tree *parent = node->parent;
        map_remove(&parent->children, node);
        node = parent;
    }
}

static void visit_entries(const struct topic_tree *node, const struct search *search)
{
    for (const struct topic_entry *entry = node ? node->entries : NULL; entry; entry = entry->next)
        search->visit(search->context, entry->value);
}

static void match(const struct topic_tree *node, struct slice rest, const struct search *search)
{
    if (!node)
        return;
    bool wildcards_apply = node->parent || !topic_is_hidden(rest);
    if (wildcards_apply)
        visit_entries(map_find(&node->children, SLICE("#")), search);
    struct slice level;
    if (!slice_split(&rest, '/', &level)) {
        visit_entries(node, search);
        return;
    }
    match(map_find(&node->children, level), rest, search);
    if (wildcards_apply)
        match(map_find(&node->children, SLICE("+")), rest, search);
}

void topic_tree_match(const struct topic_tree *tree, struct slice topic, topic_visit *visit,
                      void *context)
{
    match(tree, topic, &(struct search){visit, context});
}

static size_t find(const struct topic_tree *node, struct slice rest, const struct search *search)
{
    struct slice after = rest;
    struct slice level;
    bool has_level = slice_split(&after, '/', &level);
    bool takes_all = has_level && slice_is(level, "#");
    if (!has_level || takes_all)
        visit_entries(node, search);
    if (!has_level || !node)
        return 1;
    if (!takes_all && !slice_is(level, "+"))
        return 1 + find(map_find(&node->children, level), after, search);
    size_t nodes = 1;
    for (const struct topic_tree *child = map_first(&node->children); child;
         child = map_next(child))
        if (node->parent || !topic_is_hidden(map_key(child)))
            nodes += find(child, takes_all ? rest : after, search);
    return nodes;
}

size_t topic_tree_search(const struct topic_tree *tree, struct slice filter, topic_visit *visit,
                         void *context)
{
    return find(tree, filter, &(struct search){visit, context});
}
