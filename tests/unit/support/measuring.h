/* A board with one stream, on a simulated clock. The stream has the fields temp (0 to 100) and
 * level, and `every` is 10 s. Times are in seconds from the midnight MEASURING_EPOCH. */
#pragma once

#include "base/clock.h"
#include "contract/quality/board.h"
#include "contract/quality/card.h"
#include "unit.h"

#define MEASURING_EPOCH (20000 * DAY)
#define AT(seconds) (MEASURING_EPOCH + (int64_t)(seconds)*SECOND)
#define MEASURING_CONTRACTS_MAX 160
#define MEASURING_TEST(name) \
    cmocka_unit_test_setup_teardown(name, measuring_set_up, measuring_tear_down)

struct trial_contract {
    struct quality_terms quality;
    struct covered_stream covered;
    struct charter charter;
};

extern struct measuring {
    struct document *stream;
    struct schema *schema;
    struct board board;
    struct trial_contract contracts[MEASURING_CONTRACTS_MAX];
    size_t count;
    struct grants *grants, *tenancies; /* NULL unless the stream is personal */
} measuring;

/* The bits of a grant, for both fields are optional under the one purpose. */
enum {
    AGREES_TEMP = 1,
    AGREES_LEVEL = 2,
};

int measuring_set_up(void **state);
int measuring_tear_down(void **state);

/* `view` holds further keys of its view, and is taken; it may be NULL. Returns its id. */
size_t measuring_agree(int64_t starts, struct quality_terms quality, json_t *view);
/* Tells the board of a change to the contract's charter. */
void measuring_change(size_t id, int64_t now);
/* Empties the drafts. Contracts that are agreed after the first call are under consent. */
void measuring_grant(struct grants_draft *grants, struct grants_draft *tenancies, int64_t now);

struct sent {
    const char *device;
    int64_t arrival, own_time;
    double temp;
    bool lacks_level, is_duplicate, is_rejected;
};

void measuring_send(struct sent sent);
/* Packs the board, and goes on with what is unpacked from that. */
void measuring_restart(void);

/* The sums of the device's rows, as far as the legend clears them. */
void measuring_find(const struct window *window, const struct legend *legend, const char *device,
                    struct sum sums[CHARTER_SUMS_MAX]);
/* Advances, and returns one measure of the device's total. */
struct sum measuring_total(size_t id, int64_t now, const char *device, size_t measure);
/* Whether a report would give the device its name. It must have been heard. */
bool measuring_names(size_t id, int64_t now, const char *device);
