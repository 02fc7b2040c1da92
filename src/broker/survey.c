#include "broker/survey.h"

#include "access/credential.h"
#include "broker/internal.h"
#include "reading/render.h"

static bool may_know_of(const struct survey *survey, uint64_t party)
{
    return rights_may_use(survey->caller, (struct topic_owner){party, false});
}

static bool would_receive(const struct subscription *subscription, const struct survey *survey)
{
    const struct session *session = subscription->session;
    bool is_reading = slice_starts_with(survey->topic, SLICE(RENDER_STREAM_PREFIX));
    if ((is_reading && subscription->inbox->kind == INBOX_REPLAY) ||
        !subscription_wants(subscription, is_reading ? FETCH_READINGS : FETCH_MESSAGES) ||
        !rights_may_use(session->account->party, survey->owner))
        return false;
    if (session->peer && !wants_message(session->peer, survey->topic, false))
        return false;
    if (session->peer && peer_facts(session->peer).is_own)
        return true;
    return session->client ? rights_credential_allows(session->credential, session->id,
                                                      RIGHTS_RECEIVE, survey->topic)
                           : login_would_allow(session, survey->topic);
}

static char *group_of(const struct subscription *subscription)
{
    if (subscription->inbox->kind != INBOX_GROUP)
        return NULL;
    return slice_copy(slice_between(map_key(subscription).data + strlen(SHARE_PREFIX),
                                    subscription->filter.data - 1));
}

static void consider(void *context, void *value)
{
    struct survey *survey = context;
    const struct subscription *subscription = value;
    const struct session *session = subscription->session;
    if (!may_know_of(survey, session->account->party) || !would_receive(subscription, survey))
        return;
    if (survey->count == SURVEY_RECEIVERS_MAX) {
        survey->unlisted++;
        return;
    }
    survey->receivers[survey->count++] = (struct receiver){
        .party = session->account->party,
        .client = slice_copy(session->id),
        .username =
            session->credential ? memory_copy_text(credential_username(session->credential)) : NULL,
        .filter = slice_copy(map_key(subscription)),
        .group = group_of(subscription),
        .qos = subscription->qos,
        .is_connected = session->client != NULL,
        .is_link = session->peer && peer_facts(session->peer).is_own,
    };
}

void survey_take(struct survey *survey, const struct broker *broker)
{
    topic_tree_match(broker->subscriptions, survey->topic, consider, survey);
    topic_tree_match(broker->sleepers, survey->topic, consider, survey);
    /* The topic's former owner may have left it. */
    const struct retained *retained = retained_on(broker, survey->topic);
    if (!retained || !may_know_of(survey, retained->party))
        return;
    struct log_record message = retained_message(retained);
    survey->has_retained = !send_is_expired(broker, &message);
    survey->retained_at = message.time;
    survey->retained_bytes = message.payload.length;
}

void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->receivers[i].client);
        free(survey->receivers[i].username);
        free(survey->receivers[i].filter);
        free(survey->receivers[i].group);
    }
}
