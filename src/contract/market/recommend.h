/* Ratings, and what they suggest to a party. Pure logic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STARS_MAX 5
#define STARS_NEUTRAL 3

struct rating {
    uint64_t stream, party;
    int stars;
};

/* In the order of their streams. */
struct ratings {
    struct rating *each;
    size_t count, capacity;
};

/* One stream's. */
struct reputation {
    size_t count;
    double average; /* if there are any */
    int own;        /* the asking party's stars, or zero */
};

struct reputation ratings_reputation(const struct ratings *ratings, uint64_t stream,
                                     uint64_t party);

/* From the weakest. */
enum basis {
    BASIS_NONE, /* it is not recommended */
    BASIS_TOP,
    BASIS_TAGS,
    BASIS_ALIKE,
};

struct candidate {
    uint64_t stream;
    size_t shared_tags; /* with the streams that the party has had or liked */
    const void *context;

    /* What recommend finds. */
    enum basis basis;
    double stars; /* from the parties who rated alike if that is the basis, else from all */
    double merit; /* the same, drawn towards neutral where there is little to go by */
};

/* Puts first, from the best, the candidates that `party` may like, and returns how many. */
size_t recommend(const struct ratings *ratings, uint64_t party, struct candidate *candidates,
                 size_t count);
