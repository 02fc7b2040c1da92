/* The requests over MQTT: the market's, and the list of compute units. */
#pragma once

#include "broker/inquiry.h"

/* Their context is the hub. */
extern const struct service offers_services[];
