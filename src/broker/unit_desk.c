#include "broker/unit_desk.h"

void listener_send_task(struct listener *listener, uint64_t unit, struct slice payload)
{
    (void)listener;
    (void)unit;
    (void)payload;
}
