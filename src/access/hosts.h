/* The hosts that a party's webhooks or links may reach, each written `host` or `host:port`. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

int hosts_check_entry(const char *entry, struct error *err);
/* Goes by the host and port that libcurl would call. An entry with no port allows every one. */
bool hosts_entry_allows(const char *entry, const char *url);
/* The entry that allows the URL and little else. For free(). */
char *hosts_entry_for(const char *url);
