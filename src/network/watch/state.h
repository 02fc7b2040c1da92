/* The forest's state, shared by the files that make up forest.h and by no others.
 *
 * News is written from this state when it is sent, so however slow a link is, nothing piles up. */
#pragma once

#include "base/map.h"
#include "network/watch/forest.h"
#include "network/watch/summary.h"

/* The most links between a watch's own hub and another. */
#define PATH_HUBS_MAX 64
/* Other hubs' watches, in all and over one link. */
#define FOREIGN_BRANCHES_MAX 1000
#define OFFERS_PER_NEIGHBOUR_MAX 600
/* What one link's offers may weigh together, which bounds the work that they make. Narrowing a set
 * costs the square of its filters, and a survey goes through all clients. */
#define OFFERS_WEIGHT_MAX ((size_t)8 << 20)
#define SURVEY_WEIGHT (OFFERS_WEIGHT_MAX / 64)

enum answer {
    ANSWER_NONE,
    ANSWER_BARRED,    /* none of the topics may be counted there */
    ANSWER_ELSEWHERE, /* it reports by another way */
    ANSWER_PARTLY,    /* the same, but that way has not all of these topics */
    ANSWER_REPORT,
};

struct offer {
    bool is_made;
    int64_t serial;           /* changes with the question, and an answer repeats it */
    struct question question; /* with the topics as the link calls them */
    double width;
    size_t weight; /* of one that was heard */
};

/* An answer that is waited for, but not for ever. */
struct debt {
    int64_t since; /* NEVER if none is owed */
    bool is_overdue;
};

/* What a branch and a neighbour have told each other. */
struct tie {
    struct branch *branch;
    struct neighbour *neighbour;

    struct {
        struct offer offer;
        struct hub_list path; /* from the watch's own hub to the neighbour */
        struct question admitted;
        enum answer answer;
        bool is_offer_new; /* `admitted` has yet to be worked out */
        bool is_answer_untold, is_coverage_untold;
    } up;

    struct {
        bool is_wanted; /* it should be offered the watch */
        struct offer offer;
        bool is_offer_untold;
        enum answer answer;
        struct figure figure;
        struct coverage coverage;
        struct debt debt; /* of an answer, or a narrower one */
    } down;

    struct tie *prev_untold, *next_untold;
};

struct branch {
    struct forest *forest;
    uint64_t id;
    void *owner;        /* NULL unless it is this hub's watch */
    struct tie *parent; /* to which it reports; NULL if it has an owner, or no offer will do */
    struct map ties;    /* by their neighbours' addresses */

    struct question question;
    struct hub_list path; /* that ends with this hub */
    double width;
    void *gauge; /* NULL while it has neither owner nor parent */
    struct measurement own;
    struct debt own_debt; /* while the gauge has no value */

    bool is_unplanned;  /* an offer, an answer's kind or a neighbour has changed */
    bool needs_borders; /* what may cross them has to be worked out again */
    bool is_unsummed;   /* a figure has changed */
    bool is_uncovered;  /* a coverage may have */
    int64_t deadline;   /* by which the next neighbour is overdue, or NEVER */
    int64_t held_since; /* when it began to wait, if it has a deadline */

    bool has_report; /* for its present parent and question */
    struct figure report;
    struct coverage coverage;
};

struct neighbour {
    struct forest *forest;
    void *border;
    uint64_t hub;
    bool is_connected;
    size_t offers, weight; /* that it has made */
    struct tie *untold;
    int64_t news_due;
    struct neighbour *prev, *next;
};

struct forest {
    uint64_t hub;
    struct forest_hooks hooks;
    int64_t now, serials;
    struct map branches; /* by id */
    size_t own_count;
    struct neighbour *neighbours;
};

/* forest.c */
struct branch *branch_find(const struct forest *forest, uint64_t id);
struct branch *branch_add(struct forest *forest, uint64_t id);
struct tie *tie_find(const struct branch *branch, const struct neighbour *neighbour);
/* Finds or makes it. */
struct tie *tie_between(struct branch *branch, struct neighbour *neighbour);
/* It has something to tell, at once or on the next message. */
void tie_note_news(struct tie *tie, bool is_urgent);
void tie_drop_heard_offer(struct tie *tie);
void tie_drop_heard_answer(struct tie *tie);

/* plan.c */

void branch_close_gauge(struct branch *branch);
/* Takes the question. */
void branch_set_question(struct branch *branch, struct question question);
/* Chooses its parent, and settles its answers and its offers. */
void branch_plan(struct branch *branch);

/* report.c */

/* Makes a new report if one is due. Lowers *due. */
void branch_report(struct branch *branch, int64_t *due);

/* tell.c */

#define SURVEY_NAME "survey"
extern const char *const answer_names[ANSWER_REPORT];
