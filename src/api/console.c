/* Serves the web console. Its files hold no data: that comes through the API, with a token. */
#include "api/console.h"

#include "api/routes.h"

/* Only the hub's own files run, and no text can become markup or be sent to another host. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "   \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

int console_reply(struct request *request, const char *name, struct error *err)
{
    const struct console_file *file = console_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return error_set(err, ERROR_NOT_FOUND, "the console has no such file");
    request->media_type = file->media_type;
    buffer_append_slice(&request->reply, (struct slice){(const char *)file->data, file->length});
    request_reply_header(request, "Content-Security-Policy", json_string(POLICY));
    request_reply_header(request, "Referrer-Policy", json_string("no-referrer"));
    request_reply_header(request, "Cross-Origin-Opener-Policy", json_string("same-origin"));
    return 0;
}

int console_page(struct request *request, struct error *err)
{
    return console_reply(request, "index.html", err);
}

int console_asset(struct request *request, struct error *err)
{
    return console_reply(request, request->name, err);
}
