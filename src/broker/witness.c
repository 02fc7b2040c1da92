/* Entries for the audit trail: who a client is, and what it was refused. */
#include "access/credential.h"
#include "access/party.h"
#include "base/text.h"
#include "broker/internal.h"

#define QUOTED_BYTES_MAX 200

static json_t *quote(struct slice text)
{
    text = text_shorten(text, QUOTED_BYTES_MAX);
    return json_stringn(text.data, text.length);
}

/* People type secrets into the wrong field. So a user name is given only once it is known to be
 * one, and an identifier only if it could not be a token, and was not sent as the password. */
json_t *witness_describe(const struct client *client)
{
    json_t *detail = json_pack("{ss}", "via", "mqtt");
    if (!client)
        return detail;
    if (client->id && !client->has_secret_id && !strstr(client->id, "weir_"))
        json_object_set_new(detail, "client", quote(slice_of(client->id)));
    if (client->credential)
        json_object_set_new(detail, "username",
                            quote(slice_of(credential_username(client->credential))));
    return detail;
}

void witness_record(struct broker *broker, struct audit_entry entry)
{
    if (entry.outcome == AUDIT_OK)
        account_count_entry(account_of(broker, entry.party), broker->steady);
    entry.time = broker->wall;
    broker->options.audit(broker->options.context, &entry);
}

/* Takes the detail. */
static void record(struct actor actor, struct audit_entry entry)
{
    json_t *detail = witness_describe(actor.client);
    json_object_update_new(detail, entry.detail);
    entry.party = actor.party;
    entry.who = account_of(actor.broker, actor.party)->name;
    entry.address = actor.address;
    entry.detail = detail;
    witness_record(actor.broker, entry);
    json_decref(detail);
}

struct actor witness_actor(const struct client *client)
{
    return (struct actor){client->broker, login_party(client), client->address, client};
}

void witness_refusal(struct actor actor, const char *action, struct slice topic, const char *words)
{
    char *resource = access_resource(&(struct access){.kind = ACCESS_TOPIC, .name = topic});
    record(actor, (struct audit_entry){.action = action,
                                       .resource = resource,
                                       .owner = reach_owner(actor.broker, topic),
                                       .outcome = AUDIT_REFUSED,
                                       .detail = json_pack("{ss*}", "reason", words)});
    free(resource);
}

void witness_publish(const struct client *client, struct slice topic, json_t *detail)
{
    char *resource = access_resource(&(struct access){.kind = ACCESS_TOPIC, .name = topic});
    record(witness_actor(client), (struct audit_entry){.action = "publish",
                                                       .resource = resource,
                                                       .owner = login_party(client),
                                                       .detail = detail});
    free(resource);
}

void witness_verdict(struct actor actor, const struct access *access, const struct document *denier,
                     json_t *detail)
{
    char *resource = access_resource(access);
    if (denier)
        json_object_update_new(detail,
                               json_pack("{ssss}", "policy", denier->name, "reason", GUARD_DENIED));
    record(actor, (struct audit_entry){.action = action_kinds[access->action].name,
                                       .resource = resource,
                                       .owner = access->owner,
                                       .outcome = denier ? AUDIT_REFUSED : AUDIT_OK,
                                       .detail = detail});
    free(resource);
}

/* The party that a stranger claimed to be, or zero. */
static uint64_t find_claimed(const struct snapshot *snapshot, const char *username)
{
    if (!username)
        return 0;
    const struct document *user = credential_find_password(snapshot, slice_of(username));
    const struct document *party = snapshot_find(snapshot, &party_kind, username);
    return user ? user->owner : party ? party->id : 0;
}

void broker_record_refusal(const struct client *client, const char *words)
{
    json_t *detail = json_pack("{ss*}", "reason", words);
    uint64_t owner = client->credential ? client->credential->owner
                                        : find_claimed(client->broker->snapshot, client->username);
    if (owner && !client->credential)
        json_object_set_new(detail, "username", quote(slice_of(client->username)));
    const char *name = account_of(client->broker, owner)->name;
    char *resource = name ? memory_printf("party/%s", name) : NULL;
    record(witness_actor(client), (struct audit_entry){.action = "connect",
                                                       .resource = resource,
                                                       .owner = owner,
                                                       .outcome = AUDIT_REFUSED,
                                                       .detail = detail});
    free(resource);
}
