/* Which of the messages that a peer subscribes to cross its link. That is judged when their turn
 * comes, so what the far end has come to want during an outage is not lost to it.
 *
 * A retained message that was held back is sent once it is wanted, by greeting the peer again. */
#include "broker/internal.h"
#include "mqtt/topic.h"

struct want {
    struct topic_entry *place;
    bool is_greeted; /* the retained messages that it matches have been sent */
    bool is_kept;
};

struct finding {
    bool is_wanted, is_greeted;
};

bool wants_are_awaited(const struct peer *peer)
{
    return !peer->has_wants && !peer->terms.is_broker;
}

static bool is_withheld(const struct peer *peer, struct slice topic)
{
    const struct broker *broker = peer->session->broker;
    for (size_t i = 0; !peer->terms.takes_personal && i < broker->personal_count; i++)
        if (reach_overlaps_stream(topic, broker->personal[i]))
            return true;
    return false;
}

static void note_want(void *context, void *want)
{
    struct finding *finding = context;
    finding->is_wanted = true;
    finding->is_greeted |= ((struct want *)want)->is_greeted;
}

static struct finding look_up(const struct peer *peer, struct slice topic)
{
    struct finding finding = {.is_wanted = !peer->has_wants};
    if (is_withheld(peer, topic))
        return (struct finding){0};
    if (peer->has_wants)
        topic_tree_match(peer->want_tree, topic, note_want, &finding);
    return finding;
}

bool wants_message(const struct peer *peer, struct slice topic, bool is_deletion)
{
    return is_deletion ? !is_withheld(peer, topic) : look_up(peer, topic).is_wanted;
}

bool wants_greeting(const struct peer *peer, struct slice topic)
{
    struct finding finding = look_up(peer, topic);
    return finding.is_wanted && !finding.is_greeted;
}

void wants_forget_greetings(struct peer *peer)
{
    for (struct want *each = map_first(&peer->wants); each; each = map_next(each))
        each->is_greeted = false;
}

/* Says whether any is new. */
static bool replace(struct peer *peer, struct slice filters)
{
    bool has_new = false;
    for (struct want *each = map_first(&peer->wants); each; each = map_next(each)) {
        each->is_greeted |= !peer->session->greetings.waiting;
        each->is_kept = false;
    }
    for (struct reader reader = {.rest = filters}; reader_has_more(&reader);) {
        struct slice filter = reader_sized(&reader);
        struct want *want = map_find(&peer->wants, filter);
        if (!want) {
            want = map_add(&peer->wants, filter, sizeof *want);
            want->place = topic_tree_add(peer->want_tree, filter, want);
            has_new = true;
        }
        want->is_kept = true;
    }
    struct want *next = NULL;
    for (struct want *each = map_first(&peer->wants); each; each = next) {
        next = map_next(each);
        if (!each->is_kept) {
            topic_tree_remove(each->place);
            map_remove(&peer->wants, each);
        }
    }
    return has_new;
}

static bool covers(const struct peer *peer, struct slice filter)
{
    for (const struct want *each = map_first(&peer->wants); each; each = map_next(each))
        if (topic_filter_covers(map_key(each), filter))
            return true;
    return false;
}

void peer_set_wants(struct peer *peer, struct slice filters)
{
    struct session *session = peer->session;
    bool greets = replace(peer, filters) && peer->is_choosy;
    bool is_choosy = false;
    for (struct subscription *each = session->inbox.subscriptions; each; each = each->next) {
        is_choosy |= !covers(peer, each->filter);
        if (greets)
            greeting_ask(each);
        if (greets && session_is_kept(session))
            journal_note(session->broker, &each->entry, true);
    }
    if (is_choosy != peer->is_choosy)
        inbox_note_change(&session->inbox, true);
    peer->is_choosy = is_choosy;
    peer->has_wants = true;
    session->broker->subscriptions_version++;
    session_pump(session);
}

void wants_free(struct peer *peer)
{
    map_clear(&peer->wants);
    topic_tree_free(peer->want_tree);
}
