#include "access/policy/action.h"

#include "base/text.h"

#define NAME_BYTES_MAX 512

const struct action_kind action_kinds[ACTIONS] = {
    [ACTION_READ] = {"read", ACTION_IS_ROUTINE},
    [ACTION_SUBSCRIBE] = {"subscribe", ACTION_SHOWS_READINGS},
    [ACTION_QUERY] = {"query", ACTION_SHOWS_READINGS},
    [ACTION_PREVIEW] = {"preview", ACTION_SHOWS_READINGS},
    [ACTION_EXPORT] = {"export", ACTION_SHOWS_READINGS},
    [ACTION_DOWNLOAD] = {"download", ACTION_SHOWS_READINGS},
    [ACTION_WRITE] = {"write", 0},
    [ACTION_PUBLISH] = {"publish", ACTION_IS_ROUTINE},
    [ACTION_DELETE] = {"delete", ACTION_TAKES_AWAY},
    [ACTION_CONNECT] = {"connect", ACTION_IS_ROUTINE},
    [ACTION_UNSUBSCRIBE] = {"unsubscribe", ACTION_IS_A_RIGHT},
    [ACTION_ISSUE] = {"issue", 0},
    [ACTION_REVOKE] = {"revoke", ACTION_TAKES_AWAY},
    [ACTION_REPROCESS] = {"reprocess", 0},
    [ACTION_ACCEPT] = {"accept", 0},
    [ACTION_REJECT] = {"reject", 0},
    [ACTION_SUSPEND] = {"suspend", ACTION_TAKES_AWAY},
    [ACTION_RESUME] = {"resume", 0},
    [ACTION_TERMINATE] = {"terminate", ACTION_TAKES_AWAY},
    [ACTION_RATE] = {"rate", 0},
    [ACTION_CONSENT] = {"consent", 0},
    [ACTION_WITHDRAW] = {"withdraw", ACTION_IS_A_RIGHT | ACTION_TAKES_AWAY},
    [ACTION_LINK] = {"link", 0},
    [ACTION_ERASE] = {"erase", ACTION_TAKES_AWAY},
};

char *access_resource(const struct access *access)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s/", access->kind);
    for (struct slice rest = text_shorten(access->name, NAME_BYTES_MAX); rest.length > 0;) {
        int32_t code = 0;
        size_t length = text_decode_character(rest, &code);
        text_encode_character(&text, code > 0 ? code : 0xfffd);
        rest = slice_after(rest, length ? length : 1);
    }
    char *resource = slice_copy(buffer_slice(&text));
    buffer_free(&text);
    return resource;
}
