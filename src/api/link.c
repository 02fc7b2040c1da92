/* /v1/subjects/{name}/link, and where such a link leads. */
#include "access/keyring.h"
#include "access/pass.h"
#include "api/routes.h"
#include "base/clock.h"

#define USUAL_LIFE (30 * DAY)
#define LONGEST_LIFE (366 * DAY)

static int choose_expiry(const struct request *request, const char *asked, int64_t now,
                         int64_t *expiry, struct error *err)
{
    *expiry = MIN(now + USUAL_LIFE, request->caller_expiry);
    if (asked && keyring_read_expiry(asked, now, expiry, err) < 0)
        return -1;
    if (*expiry > now + LONGEST_LIFE)
        return error_set(err, ERROR_INVALID, "a link lasts for at most %d days",
                         (int)(LONGEST_LIFE / DAY));
    if (*expiry > request->caller_expiry)
        return error_set(err, ERROR_FORBIDDEN,
                         "a token that expires cannot make a link that outlasts it");
    return 0;
}

/* A browser keeps what follows the # to itself, so the token reaches no log on the way. */
static json_t *make_url(const struct request *request, const char *token)
{
    char *origin = request_origin(request);
    json_t *url = json_sprintf("%s" PASS_URL_MARK "%s", origin ? origin : "", token);
    free(origin);
    return url;
}

static int issue(struct request *request, const struct document *subject, const char *expires,
                 struct error *err)
{
    int64_t now = clock_now();
    int64_t expiry = 0;
    char token[PASS_TOKEN_SIZE];
    if (choose_expiry(request, expires, now, &expiry, err) < 0 ||
        pass_issue(request->hub->catalog, subject, expiry, now, token, err) < 0)
        return -1;
    request->status = STATUS_CREATED;
    request_reply_json(request, json_pack("{sssossso}", "subject", subject->name, "url",
                                          make_url(request, token), "token", token, "expires",
                                          keys_from_time(expiry)));
    return 0;
}

int link_post(struct request *request, struct error *err)
{
    json_t *body =
        request_object(request, (const struct key[]){{"expires", KEY_TEXT, false}, {0}}, err);
    struct document *subject = body ? request_document(request, &subject_kind, err) : NULL;
    int result = subject ? issue(request, subject, keys_get_text(body, "expires"), err) : -1;
    document_release(subject);
    json_decref(body);
    return result;
}

int link_delete(struct request *request, struct error *err)
{
    struct document *subject = request_document(request, &subject_kind, err);
    int result = subject ? pass_revoke_all(request->hub->catalog, subject, err) : -1;
    request->status = STATUS_NO_CONTENT;
    document_release(subject);
    return result;
}

int link_page(struct request *request, struct error *err)
{
    if (strstr(request_header(request, "Accept"), "text/html"))
        return console_reply(request, "me.html", err);
    request->media_type = "text/plain; charset=utf-8";
    buffer_append_text(
        &request->reply,
        "This is a private link to your readings on a Weir hub. Do not pass it on.\n\n"
        "Your NAME stands in it between two dots, after \"weir_link\".\n"
        "These commands show and change what you share, and nothing else:\n\n"
        "    weir subject consents NAME\n"
        "    weir subject consent NAME PURPOSE --fields FIELD,FIELD\n"
        "    weir subject withdraw NAME PURPOSE\n"
        "    weir subject readers NAME\n"
        "    weir subject download NAME --format csv\n"
        "    weir subject erase NAME\n\n"
        "Give each the whole link, in quotes, after --url.\n"
        "Whoever sent you the link can also do any of these for you.\n");
    return 0;
}
