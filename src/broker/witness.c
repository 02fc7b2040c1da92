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
    if (client->id && !client->has_secret_id && !strstr(client->id, "weir_"))
        json_object_set_new(detail, "client", quote(slice_of(client->id)));
    if (client->credential)
        json_object_set_new(detail, "username",
                            quote(slice_of(credential_username(client->credential))));
    return detail;
}

void witness_record(const struct broker *broker, struct audit_entry entry)
{
    entry.time = broker->wall;
    broker->options.audit(broker->options.context, &entry);
}

void witness_client(const struct client *client, struct audit_entry entry)
{
    json_t *detail = witness_describe(client);
    json_object_update_new(detail, entry.detail);
    entry.party = login_party(client);
    entry.who = account_of(client->broker, entry.party)->name;
    entry.address = client->address;
    entry.detail = detail;
    witness_record(client->broker, entry);
    json_decref(detail);
}

void witness_refusal(const struct client *client, const char *action, struct slice topic,
                     const char *words)
{
    char *resource = memory_printf("topic/%.*s", SLICE_ARGS(text_shorten(topic, QUOTED_BYTES_MAX)));
    witness_client(client, (struct audit_entry){.action = action,
                                                .resource = resource,
                                                .owner = reach_owner(client->broker, topic),
                                                .outcome = AUDIT_REFUSED,
                                                .detail = json_pack("{ss*}", "reason", words)});
    free(resource);
}

void witness_verdict(const struct broker *broker, const struct client *client,
                     const struct access *access, const struct document *denier, json_t *detail)
{
    char *resource = access_resource(access);
    json_t *whole =
        client ? witness_describe(client) : json_pack("{sssb}", "via", "mqtt", "will", true);
    json_object_update_new(whole, detail);
    json_object_update_new(whole, json_pack("{ss*ss*}", "policy", denier ? denier->name : NULL,
                                            "reason", denier ? GUARD_DENIED : NULL));
    witness_record(broker, (struct audit_entry){.party = access->party,
                                                .who = access->who,
                                                .address = access->address,
                                                .action = action_kinds[access->action].name,
                                                .resource = resource,
                                                .owner = access->owner,
                                                .outcome = denier ? AUDIT_REFUSED : AUDIT_OK,
                                                .detail = whole});
    json_decref(whole);
    free(resource);
}

/* The party that a stranger claimed to be, or zero. */
static uint64_t find_claimed(const struct snapshot *snapshot, const char *username)
{
    const struct document *user = credential_find_password(snapshot, slice_of(username));
    const struct document *party = snapshot_find(snapshot, &party_kind, username);
    return user ? user->owner : party ? party->id : 0;
}

void witness_shut_out(const struct client *client)
{
    json_t *detail = json_pack("{ss*}", "reason", client->complaint);
    uint64_t owner = client->credential ? client->credential->owner
                                        : find_claimed(client->broker->snapshot, client->username);
    if (owner && !client->credential)
        json_object_set_new(detail, "username", quote(slice_of(client->username)));
    const char *name = account_of(client->broker, owner)->name;
    char *resource = name ? memory_printf("party/%s", name) : NULL;
    witness_client(client, (struct audit_entry){.action = "connect",
                                                .resource = resource,
                                                .owner = owner,
                                                .outcome = AUDIT_REFUSED,
                                                .detail = detail});
    free(resource);
}
