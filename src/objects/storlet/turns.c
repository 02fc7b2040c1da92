#include "objects/storlet/turns.h"

#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t granted = PTHREAD_COND_INITIALIZER;
static struct turn *first; /* granted or not, the oldest first */

struct census {
    int running, running_for_party, asked_by_party;
};

static struct census count_turns(uint64_t party)
{
    struct census census = {0};
    for (const struct turn *turn = first; turn; turn = turn->next) {
        census.running += turn->is_granted;
        census.running_for_party += turn->is_granted && turn->party == party;
        census.asked_by_party += turn->party == party;
    }
    return census;
}

static void grant_turns(void)
{
    for (struct turn *turn = first; turn; turn = turn->next) {
        struct census census = count_turns(turn->party);
        if (census.running == TURNS_MAX)
            break;
        if (census.running_for_party < TURNS_OF_PARTY_MAX)
            turn->is_granted = true;
    }
    pthread_cond_broadcast(&granted);
}

/* With NULL, the end of the list. */
static struct turn **link_to(const struct turn *turn)
{
    struct turn **link = &first;
    while (*link && *link != turn)
        link = &(*link)->next;
    return link;
}

int turn_take(struct turn *turn, uint64_t party, int64_t deadline, struct error *err)
{
    *turn = (struct turn){.party = party};
    pthread_mutex_lock(&lock);
    bool may_wait = count_turns(party).asked_by_party < TURNS_ASKED_MAX;
    *link_to(NULL) = turn;
    grant_turns();
    while (may_wait && !turn->is_granted)
        may_wait = thread_wait_until(&granted, &lock, deadline);
    bool is_granted = turn->is_granted;
    pthread_mutex_unlock(&lock);
    if (is_granted)
        return 0;
    turn_give_back(turn);
    return error_set(err, ERROR_BUSY,
                     "no turn came: %d storlets run at once, and %d for one party; try again",
                     TURNS_MAX, TURNS_OF_PARTY_MAX);
}

void turn_give_back(struct turn *turn)
{
    pthread_mutex_lock(&lock);
    *link_to(turn) = turn->next;
    grant_turns();
    pthread_mutex_unlock(&lock);
}
