/* The URLs that Weir calls. Any part of one but its scheme, host and port may be a secret. */
#pragma once

#include "base/error.h"

#define URL_LENGTH_MAX 2048

/* Accepts a whole http or https URL. The error does not repeat it. */
int url_check(const char *url, struct error *err);
/* Such as https://example.org:443, which is fit to be shown. For free(). */
char *url_origin(const char *url);

/* The hosts that are never reached through a proxy, as libcurl wants them. For free(). */
char *url_direct_hosts(void);
