#include "contract/courier.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct courier *courier_open(struct catalog *catalog)
{
    return NULL;
}
void courier_start(struct courier *courier, struct listener *listener)
{
}
void courier_stop(struct courier *courier)
{
}
void courier_close(struct courier *courier)
{
}
int courier_add(struct courier *courier, uint64_t party, const json_t *notice, struct error *err)
{
    return 0;
}
