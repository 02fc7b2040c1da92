/* Ranges of IP addresses. IPv4 is held as IPv6 maps it, so that both spellings match alike. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct subnet {
    uint8_t bytes[16];
    int bits; /* that count, from the first */
};

/* An address, or a range such as 10.0.0.0/8 or 2001:db8::/32. */
int subnet_parse(const char *text, struct subnet *subnet, struct error *err);
/* A peer's address, with or without a port. False if it is NULL or no address. */
bool subnet_of_peer(const char *text, struct subnet *peer);
bool subnet_holds(const struct subnet *subnet, const struct subnet *peer);
