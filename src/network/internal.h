/* The state behind network.h, and what the files that keep it offer each other. All but the first
 * few members of a network belong to the broker's thread. */
#pragma once

#include "base/map.h"
#include "network/border.h"
#include "network/network.h"
#include "network/watch/forest.h"

/* The far end of one link, this hub's or another's. */
struct contact {
    struct network *network;
    struct peer *peer;
    struct document *link; /* NULL unless it is this hub's */
    bool is_stale;         /* the next two have to be worked out again */
    struct hello hello;    /* zeroed if it has never connected */
    struct border border;
    struct neighbour *neighbour;
    uint64_t told_gaps;
    json_t *dormant;      /* the contracts last told or heard of on this connection, or NULL */
    int64_t dormancy_due; /* the wall time at which those may be others */

    /* See interest.c. Each is a map from a filter on the link to a distance. */
    struct map told, heard;
    bool has_told, has_heard; /* on this connection */
    bool has_ever_heard;
    bool is_heard_new; /* the broker has yet to learn of it */

    struct contact *prev, *next;
};

/* The first member of whatever owns a branch. */
struct announcer {
    bool (*announce)(struct announcer *announcer, const struct report *report);
};

/* One of this hub's watches. */
struct root {
    struct announcer announcer;
    struct network *network;
    struct document *watch;
    struct branch *branch;
    json_t *report; /* the last, or NULL */
    int64_t updates;
};

struct network {
    struct network_options options;
    struct identity identity;
    struct topic_set automatic; /* the filters of --auto, if that is given */
    struct peer_desk desk;
    struct listener *listener;

    bool is_hushed;
    struct broker *broker;
    struct snapshot *snapshot;
    int64_t wall, steady; /* at which it was last tended */
    struct contact *contacts;
    struct forest *forest;

    struct map roots;     /* by name */
    int64_t roots_minute; /* in which their rights were last judged */
    size_t surveys;

    bool has_new_interest;
    uint64_t uses_version;
    int64_t interest_due;
};

/* network.c */
void network_refresh_contacts(struct network *network);

/* identity.c */

/* Sets the identity, and the eras of the desk, which are to be freed. */
int identity_load(struct network *network, struct error *err);
uint64_t identity_make_id(void);

/* contact.c */

/* Fills in the functions that concern peers. */
void contact_staff_desk(struct peer_desk *desk);
void contact_follow_links(struct network *network);
void contact_refresh(struct contact *contact);
/* Sends what is due. Returns when more is, or NEVER. */
int64_t contact_send_news(struct contact *contact);
/* Takes the value. */
void contact_send(struct contact *contact, const char *key, json_t *value);
/* Whether it is another Weir, or could be, and could connect. */
bool contact_is_hub(const struct contact *contact);

/* interest.c */
int interest_hear(struct contact *contact, const json_t *wants, struct error *err);
void interest_forget_connection(struct contact *contact);
/* Returns when it is next due, or NEVER. */
int64_t interest_tend(struct network *network);

/* dormancy.c */

/* Returns the wall time at which it is next due, or NEVER. */
int64_t dormancy_tell(struct contact *contact);
void dormancy_hear(struct contact *contact, const json_t *contracts);
void dormancy_forget(struct contact *contact);
/* For a status. */
json_t *dormancy_warn(const struct contact *contact);

/* gauge.c */
struct forest_hooks gauge_hooks(struct network *network);

/* roots.c */

void roots_follow(struct network *network);
/* Returns when it is next due, or NEVER. */
int64_t roots_tend(struct network *network);
void roots_free(struct network *network);

/* survey.c */
json_t *survey_describe_hub(struct network *network, const struct topic_set *topics);
json_t *survey_translate(const struct border *border, const json_t *parts);
