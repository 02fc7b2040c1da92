/* Hubs' forests, joined by links that delay their news, on a simulated clock. Hub 0 has a watch. A
 * failure in any of these fails the test. */
#pragma once

#include "base/queue.h"
#include "network/watch/forest.h"
#include "unit.h"

#define MESH_HUBS_MAX 16
#define MESH_LINKS_MAX 32
#define MESH_STEP (10 * MILLISECOND)

struct mesh_hub {
    struct forest *forest;
    double value; /* NAN for none */
    size_t gauges;
    bool is_blind;  /* those have no value */
    bool is_silent; /* it neither hears nor speaks, though its links are up */
};

struct mesh_end {
    struct mesh_hub *hub;
    struct mesh_link *link;
    struct neighbour *neighbour;
    struct queue arriving; /* each a time and a sized text */
    int64_t last_arrival;
};

struct mesh_link {
    struct mesh_end ends[2];
    bool is_up;
    const char *filter; /* of what may cross */
};

extern struct mesh {
    uint64_t seed;
    int64_t now;
    struct mesh_hub hubs[MESH_HUBS_MAX];
    struct mesh_link links[MESH_LINKS_MAX];
    size_t hub_count, link_count;
    bool has_messages; /* on every link at every step, for news to ride on */

    struct branch *watch;
    double imprecision;
    struct report report; /* the last */
    size_t reports;
    size_t alone, ridden, bytes; /* of news, on all links */
} mesh;

void mesh_start(uint64_t seed, size_t hubs);
void mesh_stop(void);
/* It is up, and lets all cross. */
struct mesh_link *mesh_join(size_t a, size_t b);
/* What is on its way is lost. */
void mesh_set_link(struct mesh_link *link, bool is_up);
void mesh_set_filter(struct mesh_link *link, const char *filter);

/* Of all topics, in place of any other. */
void mesh_watch(enum metric metric, double imprecision);
void mesh_unwatch(void);

/* Says whether any news is still to be sent or heard. */
bool mesh_step(void);
void mesh_settle(void);
