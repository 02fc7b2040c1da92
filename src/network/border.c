/* A count of clients or messages may cross for the topics that the link carries either way. What
 * tells of their content crosses only in the direction in which the messages themselves could. */
#include "network/border.h"

#include "access/rights.h"
#include "base/memory.h"
#include "mqtt/topic.h"
#include "network/watch/forest.h"
#include "network/watch/purview.h"
#include "reading/render.h"
#include "refine/stream.h"

typedef bool carrier(const struct passage *passage, struct slice filter, struct buffer *out);
typedef void adder(struct topic_set *set, struct slice filter);

static void add_all(struct topic_set *set, const struct topic_filters *filters, adder *add)
{
    for (size_t i = 0; i < filters->count; i++)
        add(set, slice_of(filters->each[i]));
}

static struct passages copy_passages(const struct passages *passages)
{
    struct passages copy = {0};
    for (size_t i = 0; i < passages->count; i++) {
        const struct passage *each = &passages->each[i];
        passages_add(&copy, slice_of(each->filter), (struct slice){each->filter, each->from},
                     (struct slice){each->image, each->to});
    }
    return copy;
}

static struct topic_set find_usable(const struct snapshot *snapshot, const struct peer_facts *peer,
                                    const struct passages *passages, enum rights_use use)
{
    struct topic_set topics = {0};
    for (size_t i = 0; i < passages->count; i++) {
        const struct passage *each = &passages->each[i];
        topic_set_include(&topics, slice_of(use == RIGHTS_RECEIVE ? each->filter : each->image));
    }
    rights_narrow(snapshot, peer->party, &topics);
    rights_credential_narrow(peer->credential, peer->id, use, &topics);
    return topics;
}

static void withhold_personal(struct topic_set *topics, const struct snapshot *snapshot)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (!stream_is_personal(stream))
            continue;
        if (stream_filter(stream))
            topic_set_exclude(topics, slice_of(stream_filter(stream)));
        char *checked = memory_printf(RENDER_STREAM_PREFIX "%s/#", stream->name);
        topic_set_exclude(topics, slice_of(checked));
        free(checked);
    }
}

static struct topic_set find_tellable(struct border *border, const struct snapshot *snapshot,
                                      const struct peer_facts *peer, bool is_of_content)
{
    struct topic_set topics = topic_set_copy(is_of_content ? &border->sent : &border->either);
    struct asker asker = {peer->party, peer->address, is_of_content, clock_now()};
    int64_t until = border->until ? border->until : NEVER;
    purview_apply_policies(snapshot, asker, &topics, &until);
    border->until = until == NEVER ? 0 : until;
    if (!peer->terms.takes_personal)
        withhold_personal(&topics, snapshot);
    return topics;
}

struct border border_new(const struct snapshot *snapshot, const struct peer_facts *peer,
                         const struct passages *out, const struct passages *in)
{
    struct border border = {peer->party,
                            peer->is_own,
                            copy_passages(out),
                            copy_passages(in),
                            .sent = find_usable(snapshot, peer, out, RIGHTS_RECEIVE),
                            .taken = find_usable(snapshot, peer, in, RIGHTS_PUBLISH)};
    border.either.is_cut = border.sent.is_cut || border.taken.is_cut;
    add_all(&border.either, &border.sent.included, topic_set_include);
    add_all(&border.either, &border.taken.included, topic_set_include);
    add_all(&border.either, &border.sent.excluded, topic_set_exclude);
    add_all(&border.either, &border.taken.excluded, topic_set_exclude);
    border.countable = find_tellable(&border, snapshot, peer, false);
    border.readable = find_tellable(&border, snapshot, peer, true);
    return border;
}

void border_free(struct border *border)
{
    passages_free(&border->out);
    passages_free(&border->in);
    topic_set_free(&border->sent);
    topic_set_free(&border->taken);
    topic_set_free(&border->either);
    topic_set_free(&border->countable);
    topic_set_free(&border->readable);
    *border = (struct border){0};
}

/* Readings that cross become messages of the far side's own, with supply and demand of their own.
 */
static bool is_of_readings(const struct passage *passage)
{
    return topic_is_reserved(slice_of(passage->filter));
}

static void carry_filter(const struct passages *passages, carrier *carry, struct slice filter,
                         struct topic_set *to, adder *add)
{
    struct buffer carried = {0};
    for (size_t i = 0; i < passages->count; i++)
        if (!is_of_readings(&passages->each[i]) && carry(&passages->each[i], filter, &carried))
            add(to, buffer_slice(&carried));
    buffer_free(&carried);
}

/* Against the messages of `toward`, and along with those of `away` unless that is NULL. */
static struct topic_set carry_set(const struct topic_set *topics, const struct passages *toward,
                                  const struct passages *away)
{
    struct topic_set carried = {.is_cut = topics->is_cut};
    const struct topic_filters *lists[] = {&topics->included, &topics->excluded};
    adder *const adders[] = {topic_set_include, topic_set_exclude};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            struct slice filter = slice_of(lists[list]->each[i]);
            carry_filter(toward, passage_carry_back, filter, &carried, adders[list]);
            if (away)
                carry_filter(away, passage_carry, filter, &carried, adders[list]);
        }
    }
    return carried;
}

/* Those of the topics that are readings which the passages carry. They keep their names. */
static struct topic_set keep_readings(const struct topic_set *topics,
                                      const struct passages *passages)
{
    struct topic_set kept = {0};
    for (size_t i = 0; i < passages->count; i++)
        if (is_of_readings(&passages->each[i]))
            topic_set_include(&kept, slice_of(passages->each[i].filter));
    topic_set_narrow(&kept, topics);
    return kept;
}

static bool is_reserved(const struct topic_set *topics)
{
    return !topic_set_is_empty(topics) && topic_is_reserved(slice_of(topics->included.each[0]));
}

static size_t bytes_of(const struct topic_filters *filters)
{
    size_t bytes = 0;
    for (size_t i = 0; i < filters->count; i++)
        bytes += strlen(filters->each[i]);
    return bytes;
}

static struct topic_set ask_about_messages(const struct border *border,
                                           const struct question *question)
{
    bool is_of_content = question_is_of_content(question);
    struct topic_set topics = topic_set_copy(&question->topics);
    topics.is_cut = false; /* which is reported where it happened */
    topic_set_narrow(&topics, is_of_content ? &border->taken : &border->either);
    struct topic_set asked = carry_set(&topics, &border->in, is_of_content ? NULL : &border->out);
    topic_set_free(&topics);
    return asked;
}

struct topic_set border_ask(const struct border *border, const struct question *question,
                            bool is_own)
{
    struct topic_set asked = {0};
    if (!is_reserved(&question->topics))
        asked = ask_about_messages(border, question);
    else if (is_own && (question->party == border->party || rights_is_admin(question->party)))
        asked = keep_readings(&question->topics, &border->in);
    if (MAX(bytes_of(&asked.included), bytes_of(&asked.excluded)) > FOREST_FILTER_BYTES_MAX) {
        topic_set_free(&asked);
        asked.is_cut = true;
    }
    return asked;
}

void border_admit(const struct border *border, const struct question *heard, struct question *own)
{
    bool is_of_content = question_is_of_content(heard);
    own->party = border->party;
    own->is_foreign = true;
    own->topics = is_reserved(&heard->topics)
                      ? keep_readings(&heard->topics, &border->out)
                      : carry_set(&heard->topics, &border->out, is_of_content ? NULL : &border->in);
    topic_set_narrow(&own->topics, is_of_content ? &border->readable : &border->countable);
}

void border_carry_home(const struct border *border, struct slice filter, struct topic_set *topics)
{
    carry_filter(&border->in, passage_carry, filter, topics, topic_set_include);
    carry_filter(&border->out, passage_carry_back, filter, topics, topic_set_include);
}
