/* What the parties do to set the scene, as the requests that they would make. Each act is played
 * once in a directory, so that a later run undoes nothing that the user has changed. */
#pragma once

#include "cli/demo/stage.h"

enum verb {
    VERB_CREATE, /* a PUT that fails if the name is taken */
    VERB_ENSURE, /* a PUT that is left out if the name is taken */
    VERB_AMEND,  /* a PUT of the present document, with the body's keys in place of its own */
    VERB_PUT,
    VERB_POST,
    VERB_LOAD,  /* a POST of CSV */
    VERB_STORE, /* a CSV file as an object: the route is BUCKET/KEY */
};

struct step {
    const char *party; /* NULL for admin */
    enum verb verb;
    const char *route;   /* after /v1/ */
    const char *body;    /* YAML, or CSV */
    const char *headers; /* an object's, as YAML */
};

enum scene {
    SCENE_SETTING, /* before there are readings */
    SCENE_DEALS,   /* after the history, which is thus not measured as late */
    SCENE_SEQUEL,  /* once devices have reported under the contracts */
};

/* A list of acts ends with a zeroed one, and so does one of steps. */
struct act {
    const char *name;     /* one that declares a fleet's stream has that stream's name */
    const char *needs[3]; /* the acts without which it is left out */
    enum scene scene;
    const struct step *steps;
};

extern const struct act story_carrier[], story_town[], story_market[];

/* Plays the scene's acts that no run has yet tried, and returns how many. One that the hub refuses
 * is given up, with a warning. */
int story_play(struct stage *stage, enum scene scene, struct error *err);
/* Whether the hub has the stream that the story declared for the fleet, still on its topic. */
bool story_has_stream(struct stage *stage, const struct fleet *fleet);
/* The university queries the estate's meters, if its contract still lets it. */
void story_read_meters(struct stage *stage);
