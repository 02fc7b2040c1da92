/* The certificates and the key in a link's document. */
#pragma once

#include "network/link/link.h"

/* Whether TLS could use them. The error quotes nothing of them. */
int pem_check(const struct link_spec *spec, struct error *err);
