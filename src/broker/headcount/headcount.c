#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "broker/headcount/headcount.h"
#include "broker/headcount/hooks.h"
struct count *headcount_open(struct broker *broker, const struct question *question)
{
    return 0;
}
void headcount_close(struct count *count)
{
}
double headcount_read(struct count *count, int64_t *due)
{
    return 0;
}
json_t *headcount_tabulate(struct broker *broker, const struct topic_set *topics)
{
    return json_object();
}
json_t *headcount_list(struct broker *broker, const struct topic_set *topics, uint64_t caller)
{
    return json_object();
}
struct headcount *headcount_new(struct broker *broker)
{
    return 0;
}
void headcount_free(struct headcount *headcount)
{
}
void headcount_note_message(struct client *client, struct headcount_hint *hint,
                            const struct log_record *message)
{
}
void headcount_note_delivery(const struct session *session, const struct log_record *message)
{
}
void headcount_forget_client(struct client *client)
{
}
void headcount_note_subscriptions(struct session *session)
{
}
void headcount_follow_parties(struct broker *broker)
{
}
void headcount_purge(struct broker *broker, uint64_t party)
{
}
