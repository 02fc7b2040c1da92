#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "api/links.h"
void links_follow(struct hub *hub)
{
}
void links_conceal(struct hub *hub, const struct document *link, json_t *body)
{
}
bool links_keep_secrets(struct hub *hub, const struct document *before, json_t *body)
{
    return 0;
}
json_t *links_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                     const struct document *link)
{
    return json_object();
}
