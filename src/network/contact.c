/* The network's side of each peer. The broker's calls only take note, and the rest is done when the
 * network is tended. */
#include "base/memory.h"
#include "network/internal.h"
#include "network/link/link.h"

#include <utlist.h>

static int greet(void *context, struct slice text, struct peer_terms *terms, struct buffer *reply,
                 struct error *err)
{
    const struct network *network = context;
    struct hello hello;
    int result = hello_read(text, &hello, err);
    passages_free(&hello.sends);
    *terms = (struct peer_terms){hello.is_broker, hello.takes_personal};
    hello_write(&(struct hello){.hub = network->identity}, reply);
    if (result == 0 && hello.hub.id == network->identity.id)
        return error_set(err, ERROR_INVALID,
                         "the link leads to this hub itself, or to a copy with the same --name");
    return result;
}

static void *open_contact(void *context, struct peer *peer)
{
    struct network *network = context;
    struct contact *contact = memory_new(1, sizeof *contact);
    *contact = (struct contact){network, peer, .is_stale = true};
    contact->neighbour = neighbour_add(network->forest, contact);
    DL_APPEND(network->contacts, contact);
    return contact;
}

static void close_contact(void *context)
{
    struct contact *contact = context;
    neighbour_remove(contact->neighbour);
    dormancy_forget(contact);
    map_clear(&contact->told);
    map_clear(&contact->heard);
    passages_free(&contact->hello.sends);
    border_free(&contact->border);
    document_release(contact->link);
    contact->network->has_new_interest = true;
    DL_DELETE(contact->network->contacts, contact);
    free(contact);
}

static void mark_stale(void *contact)
{
    ((struct contact *)contact)->is_stale = true;
}

static void attend(void *context, bool is_connected)
{
    struct contact *contact = context;
    neighbour_set_connected(contact->neighbour, is_connected);
    interest_forget_connection(contact);
    dormancy_forget(contact);
    contact->is_stale = true;
}

static int hear(void *context, struct slice text, struct error *err)
{
    struct contact *contact = context;
    json_t *news = json_loadb(text.data, text.length, 0, NULL);
    const json_t *wants = json_object_get(news, "wants");
    int result = json_is_object(news)
                     ? neighbour_hear(contact->neighbour, json_object_get(news, "watches"), err)
                     : error_set(err, ERROR_INVALID, "its news is not a JSON object");
    if (json_object_get(news, "gap"))
        peer_note_gap(contact->peer, true);
    if (json_object_get(news, "dormant"))
        dormancy_hear(contact, json_object_get(news, "dormant"));
    if (result == 0 && wants)
        result = interest_hear(contact, wants, err);
    json_decref(news);
    return result;
}

/* Takes the value. */
static void write_news(struct buffer *out, const char *key, json_t *value)
{
    json_t *news = json_pack("{so}", key, value);
    char *text = json_dumps(news, JSON_COMPACT);
    buffer_append_text(out, text);
    free(text);
    json_decref(news);
}

static void board(void *context, struct buffer *out)
{
    struct contact *contact = context;
    json_t *watches = neighbour_take_news(contact->neighbour, true);
    if (watches)
        write_news(out, "watches", watches);
}

void contact_staff_desk(struct peer_desk *desk)
{
    desk->greet = greet;
    desk->open = open_contact;
    desk->attend = attend;
    desk->resubscribe = mark_stale;
    desk->close = close_contact;
    desk->hear = hear;
    desk->board = board;
}

void contact_send(struct contact *contact, const char *key, json_t *value)
{
    struct buffer text = {0};
    write_news(&text, key, value);
    peer_send_news(contact->peer, buffer_slice(&text));
    buffer_free(&text);
}

static void tell_gaps(struct contact *contact)
{
    uint64_t gaps = peer_facts(contact->peer).counts->gaps;
    if (gaps == contact->told_gaps || !peer_has_room(contact->peer))
        return;
    contact->told_gaps = gaps;
    contact_send(contact, "gap", json_true());
}

/* A link that has no room wakes the loop as it drains. */
int64_t contact_send_news(struct contact *contact)
{
    struct neighbour *neighbour = contact->neighbour;
    tell_gaps(contact);
    while (neighbour_news_due(neighbour) != NEVER && peer_has_room(contact->peer)) {
        if (neighbour_news_due(neighbour) > contact->network->steady) {
            peer_hail(contact->peer);
            return neighbour_news_due(neighbour);
        }
        contact_send(contact, "watches", neighbour_take_news(neighbour, false));
    }
    return NEVER;
}

bool contact_is_hub(const struct contact *contact)
{
    struct peer_facts facts = peer_facts(contact->peer);
    return facts.is_welcome && !facts.terms.is_broker;
}

static struct passages list_subscriptions(const struct peer *peer)
{
    struct passages passages = {0};
    struct buffer filters = {0};
    peer_list_filters(peer, &filters);
    for (struct reader reader = {.rest = buffer_slice(&filters)};
         reader_has_more(&reader) && passages.count < LINK_FILTERS_MAX;)
        passages_add(&passages, reader_sized(&reader), SLICE(""), SLICE(""));
    buffer_free(&filters);
    return passages;
}

void contact_refresh(struct contact *contact)
{
    struct network *network = contact->network;
    struct peer_facts facts = peer_facts(contact->peer);
    passages_free(&contact->hello.sends);
    hello_read(facts.hello, &contact->hello, &(struct error){0});
    border_free(&contact->border);
    if (contact->link) {
        const struct link_spec *link = link_spec(contact->link);
        contact->border = border_new(network->snapshot, &facts, &link->out, &link->in);
    } else if (facts.is_welcome) {
        struct passages out = list_subscriptions(contact->peer);
        contact->border = border_new(network->snapshot, &facts, &out, &contact->hello.sends);
        passages_free(&out);
    }
    uint64_t hub = contact->hello.hub.id;
    neighbour_review(contact->neighbour, hub ? hub : network->identity.id ^ facts.number);
    contact->is_stale = false;
    contact->dormancy_due = 0;
    contact->is_heard_new = contact->has_heard;
    network->has_new_interest = true;
}

static const struct document *find_link(const struct contact *contact)
{
    struct peer_facts facts = peer_facts(contact->peer);
    char *name = slice_copy(facts.id);
    const struct document *link = snapshot_find(contact->network->snapshot, &link_kind, name);
    free(name);
    return link && link->owner == facts.party ? link : NULL;
}

static void keep_link(struct network *network, const struct document *link)
{
    const struct link_spec *spec = link_spec(link);
    struct buffer filters = {0};
    for (size_t i = 0; i < spec->out.count; i++)
        buffer_append_sized(&filters, slice_of(spec->out.each[i].filter));
    broker_keep_link(
        network->broker,
        &(struct own_link){link->owner, link->name, buffer_slice(&filters), spec->takes_personal});
    buffer_free(&filters);
}

void contact_follow_links(struct network *network)
{
    const struct shelf *links = snapshot_shelf(network->snapshot, &link_kind);
    for (size_t i = 0; i < links->count; i++)
        keep_link(network, links->documents[i]);
    struct contact *next = NULL;
    for (struct contact *contact = network->contacts; contact; contact = next) {
        next = contact->next;
        if (!peer_facts(contact->peer).is_own)
            continue;
        const struct document *link = find_link(contact);
        if (!link) {
            peer_end(contact->peer);
        } else if (link != contact->link) {
            document_release(contact->link);
            contact->link = document_retain(link);
            contact->is_stale = true;
        }
    }
}
