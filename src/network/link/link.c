#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "network/link/link.h"
#include "catalog/keys.h"
#include "network/link/dialer.h"
const struct kind link_kind = {
    .name = "link", .plural = "links", .owned = true, .keys = (const struct key[]){{0}}};
struct dialer *dialer_start(const struct dialer_options *options)
{
    return 0;
}
void dialer_stop(struct dialer *dialer)
{
}
