#include "access/hosts.h"

#include "base/memory.h"
#include "base/url.h"

#include <string.h>
#include <strings.h>

#define ENTRY_LENGTH_MAX 260
#define ENTRY_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]"

/* The colon before a port, which those of an IPv6 address are not; or NULL. */
static char *find_port(const char *entry)
{
    char *colon = strrchr(entry, ':');
    return colon && !strchr(colon, ']') ? colon : NULL;
}

int hosts_check_entry(const char *entry, struct error *err)
{
    size_t length = strlen(entry);
    char *url = memory_printf("http://%s", entry);
    bool is_valid = length > 0 && length <= ENTRY_LENGTH_MAX &&
                    strspn(entry, ENTRY_BYTES) == length && entry[length - 1] != ':' &&
                    url_check(url, err) == 0;
    free(url);
    return is_valid ? 0
                    : error_set(err, ERROR_INVALID,
                                "write a host, or a host and a port, in ASCII and with no scheme, "
                                "path or wildcard: example.org, example.org:8443 or [::1]:9000");
}

char *hosts_entry_for(const char *url)
{
    char *origin = url_origin(url);
    const char *slashes = strstr(origin, "://");
    char *entry = memory_copy_text(slashes ? slashes + strlen("://") : "");
    free(origin);
    return entry;
}

static void cut_port(char *entry)
{
    char *port = find_port(entry);
    if (port)
        *port = '\0';
}

/* Both pass through the one parser, which has one spelling for each address and port. */
bool hosts_entry_allows(const char *entry, const char *url)
{
    char *entry_url = memory_printf("http://%s", entry);
    char *allowed = hosts_entry_for(entry_url);
    char *called = hosts_entry_for(url);
    if (!find_port(entry)) {
        cut_port(allowed);
        cut_port(called);
    }
    bool is_allowed = *allowed && strcasecmp(allowed, called) == 0;
    free(entry_url);
    free(allowed);
    free(called);
    return is_allowed;
}
