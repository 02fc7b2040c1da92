/* Values filed under filters, to be found by a topic; or under topics, to be found by a filter. Not
 * thread-safe, though any number of threads may look in a tree that none changes. */
#pragma once

#include "base/slice.h"

struct topic_tree;
/* One value's place in the tree. */
struct topic_entry;

typedef void topic_visit(void *context, void *value);

struct topic_tree *topic_tree_new(void);
/* The values stay the caller's. */
void topic_tree_free(struct topic_tree *tree);

struct topic_entry *topic_tree_add(struct topic_tree *tree, struct slice filter, void *value);
void topic_tree_remove(struct topic_entry *entry);

/* `visit` must not change the tree. */
void topic_tree_match(const struct topic_tree *tree, struct slice topic, topic_visit *visit,
                      void *context);
/* The other way round, in a tree of topics. Returns how many nodes it has looked at. */
size_t topic_tree_search(const struct topic_tree *tree, struct slice filter, topic_visit *visit,
                         void *context);
