#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "network/watch/watch.h"
#include "catalog/keys.h"
const struct kind watch_kind = {
    .name = "watch", .plural = "watches", .owned = true, .keys = (const struct key[]){{0}}};
double watch_imprecision(const struct document *watch)
{
    return 0;
}
struct question watch_question(const struct snapshot *snapshot, const struct document *watch,
                               int64_t now)
{
    return (struct question){0};
}
const struct document *watch_history(const struct snapshot *snapshot, const struct document *watch)
{
    return 0;
}
