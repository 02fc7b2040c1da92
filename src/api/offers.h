/* The market's requests over MQTT. */
#pragma once

#include "broker/inquiry.h"

/* Their context is the hub. */
extern const struct service offers_services[];
