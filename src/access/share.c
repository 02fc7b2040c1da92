#include "access/share.h"

#include "access/rights.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"

static const struct key share_keys[] = {
    {"contract", KEY_TEXT, true},      {"provider", KEY_NUMBER, true},
    {"consumer", KEY_NUMBER, true},    {"several", KEY_BOOL, false},
    {"starts", KEY_NUMBER, false},     {"ends", KEY_NUMBER, false},
    {"reproduction", KEY_BOOL, false}, {"suspended", KEY_BOOL, false},
    {"view", KEY_OBJECT, false},       {0},
};

static void free_share(void *spec)
{
    struct share *share = spec;
    free(share->contract);
    view_free(share->view);
    free(share);
}

static void *parse_share(json_t *body, struct error *err)
{
    json_t *description = keys_get(body, "view");
    struct view *view = description ? view_parse(description, err) : NULL;
    if (description && !view)
        return NULL;
    const json_t *ends = keys_get(body, "ends");
    struct share *share = memory_new(1, sizeof *share);
    *share = (struct share){
        .contract = memory_copy_text(keys_get_text(body, "contract")),
        .provider = (uint64_t)json_integer_value(keys_get(body, "provider")),
        .consumer = (uint64_t)json_integer_value(keys_get(body, "consumer")),
        .is_one_of_several = json_is_true(keys_get(body, "several")),
        .starts = json_integer_value(keys_get(body, "starts")),
        .ends = ends ? json_integer_value(ends) : NEVER,
        .allows_reproduction = json_is_true(keys_get(body, "reproduction")),
        .is_suspended = json_is_true(keys_get(body, "suspended")),
        .view = view,
    };
    return share;
}

const struct kind share_kind = {
    .name = "share",
    .plural = "shares",
    .internal = true,
    .keys = share_keys,
    .parse = parse_share,
    .free = free_share,
};

struct document *share_with_view(const struct document *document, struct view *view)
{
    json_t *body = json_loads(document->body, 0, NULL);
    json_object_del(body, "view");
    struct document *copy =
        document_new(&share_kind, document->name, document->owner, body, &(struct error){0});
    json_decref(body);
    copy->id = document->id;
    ((struct share *)copy->spec)->view = view;
    return copy;
}

const struct view *share_view_for(const struct document *document, uint64_t caller, int64_t now)
{
    const struct share *share = document->spec;
    bool is_in_force = !share->is_suspended && now >= share->starts && now < share->ends;
    bool is_reader = caller == share->consumer || rights_is_admin(caller);
    return is_in_force && is_reader ? share->view : NULL;
}
