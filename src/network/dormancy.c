/* A subscription to a feed is granted whether or not there is such a contract. So the provider's
 * end tells the consumer's which of its feeds bring nothing, or a slip would look like a quiet
 * stream. */
#include "base/memory.h"
#include "catalog/keys.h"
#include "network/internal.h"
#include "network/link/link.h"

/* Lowers *next_change. */
static bool is_in_force(const struct contact *contact, struct slice filter, int64_t *next_change)
{
    const struct network *network = contact->network;
    struct readership readership = {0};
    struct share_list shares = {0};
    readership_add(&readership, contact->border.party, filter);
    for (int are_coarse = 0; are_coarse < 2; are_coarse++) {
        int64_t next =
            readership_select(&readership, network->snapshot, network->wall, are_coarse, &shares);
        *next_change = MIN(*next_change, next);
    }
    bool has_any = shares.count > 0;
    share_list_free(&shares);
    readership_free(&readership);
    return has_any;
}

static struct slice contract_of(const struct passage *passage)
{
    struct slice filter = slice_of(passage->filter);
    return readership_is_feed_filter(filter) ? readership_contract_of(filter) : SLICE("");
}

int64_t dormancy_tell(struct contact *contact)
{
    const struct passages *out = &contact->border.out;
    if (contact->link || !peer_has_room(contact->peer))
        return NEVER;
    if (contact->network->wall < contact->dormancy_due)
        return contact->dormancy_due;
    json_t *dormant = json_array();
    contact->dormancy_due = NEVER;
    for (size_t i = 0; i < out->count; i++) {
        struct slice contract = contract_of(&out->each[i]);
        if (contract.length > 0 &&
            !is_in_force(contact, slice_of(out->each[i].filter), &contact->dormancy_due))
            json_array_append_new(dormant, json_stringn(contract.data, contract.length));
    }
    if (contact->dormant ? !json_equal(dormant, contact->dormant) : json_array_size(dormant) > 0)
        contact_send(contact, "dormant", json_incref(dormant));
    json_decref(contact->dormant);
    contact->dormant = dormant;
    return contact->dormancy_due;
}

void dormancy_hear(struct contact *contact, const json_t *contracts)
{
    if (!contact->link)
        return;
    const struct passages *in = &link_spec(contact->link)->in;
    dormancy_forget(contact);
    contact->dormant = json_array();
    for (size_t i = 0; i < in->count; i++) {
        char *contract = slice_copy(contract_of(&in->each[i]));
        if (*contract && keys_list_has(contracts, contract))
            json_array_append_new(contact->dormant, json_string(contract));
        free(contract);
    }
}

void dormancy_forget(struct contact *contact)
{
    json_decref(contact->dormant);
    contact->dormant = NULL;
    contact->dormancy_due = 0;
}

json_t *dormancy_warn(const struct contact *contact)
{
    json_t *warnings = json_array();
    for (size_t i = 0; i < json_array_size(contact->dormant); i++)
        json_array_append_new(warnings,
                              json_sprintf("no contract \"%s\" is in force for the link's party",
                                           json_string_value(json_array_get(contact->dormant, i))));
    return warnings;
}
