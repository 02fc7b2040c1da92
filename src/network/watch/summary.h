/* What one hub knows of a watch: its own value, and those of the hubs behind it. */
#pragma once

#include "broker/headcount/question.h"
#include "network/watch/figure.h"

#include <jansson.h>

/* In one summary, and so in one network. */
#define SUMMARY_HUBS_MAX 16384

/* Zeroed, it is empty. */
struct hub_list {
    uint64_t *ids;
    size_t count, capacity;
};

void hub_list_add(struct hub_list *list, uint64_t id);
void hub_list_add_all(struct hub_list *list, const struct hub_list *others);
bool hub_list_has(const struct hub_list *list, uint64_t id);
bool hub_list_equal(const struct hub_list *a, const struct hub_list *b);
void hub_list_free(struct hub_list *list);

/* Whom a figure takes in. */
struct coverage {
    struct hub_list counted;
    struct hub_list missing; /* should be, and may be by another way */
    bool is_partial;         /* some hub is counted for only part of the topics */
    json_t *parts;           /* of a survey, or NULL */
};

void coverage_add(struct coverage *coverage, const struct coverage *other);
/* After the last addition: puts the lists in order, and holds them to their bounds. */
void coverage_settle(struct coverage *coverage);
bool coverage_equal(const struct coverage *a, const struct coverage *b);
void coverage_free(struct coverage *coverage);

bool metric_is_whole(enum metric metric);
bool metric_is_signed(enum metric metric);

struct figure figure_join(enum metric metric, struct figure a, struct figure b);
bool figure_holds(struct figure outer, struct figure inner);
/* Whether it is no wider than that, rounding apart. */
bool figure_fits(struct figure figure, double width);
/* The same in the middle of an interval that wide. */
struct figure figure_widen(enum metric metric, struct figure figure, double width);
