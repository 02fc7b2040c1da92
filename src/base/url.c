#include "base/url.h"

#include "base/memory.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

static bool is_web(const char *url)
{
    const char *rest = strncasecmp(url, "http://", 7) == 0    ? url + 7
                       : strncasecmp(url, "https://", 8) == 0 ? url + 8
                                                              : NULL;
    /* libcurl would take the start of the path in http:///a for the host. */
    return rest && *rest != '/';
}

int url_check(const char *url, struct error *err)
{
    if (strlen(url) > URL_LENGTH_MAX)
        return error_set(err, ERROR_INVALID, "a URL has at most %d bytes", URL_LENGTH_MAX);
    if (!is_web(url))
        return error_set(err, ERROR_INVALID, "it must start with http:// or https:// and a host");
    CURLU *parts = curl_url();
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_cleanup(parts);
    if (code == CURLUE_OK)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "%s; write it like https://example.org/hook, with %%20 for a space",
                     curl_url_strerror(code));
}

char *url_origin(const char *url)
{
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    CURLU *parts = curl_url();
    bool is_whole = curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                    curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK;
    char *origin =
        is_whole ? memory_printf("%s://%s:%s", scheme, host, port) : memory_copy_text("a bad URL");
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
    return origin;
}

char *url_direct_hosts(void)
{
    const char *given = getenv("no_proxy");
    given = given ? given : getenv("NO_PROXY");
    /* A star means every host only when it stands alone. */
    if (given && strcmp(given, "*") == 0)
        return memory_copy_text(given);
    return memory_printf("localhost,127.0.0.1,::1,%s", given ? given : "");
}
