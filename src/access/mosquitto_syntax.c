#include "access/mosquitto_syntax.h"

#include "access/scope.h"
#include "base/memory.h"
#include "mqtt/topic.h"

/* What stands for a byte that was not UTF-8, once a file has travelled as JSON. */
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define READ_AND_WRITE (1U << SCOPE_SUBSCRIBE | 1U << SCOPE_PUBLISH)

struct mosquitto_lines mosquitto_lines_of(struct slice text)
{
    return (struct mosquitto_lines){text, slice_contains(text, '\n') ? '\n' : '\r', 0};
}

bool mosquitto_lines_next(struct mosquitto_lines *lines, struct slice *line)
{
    while (slice_split(&lines->rest, lines->end, line)) {
        lines->number++;
        /* On any line, since files get joined. */
        *line = slice_trim(text_without_byte_order_mark(*line));
        if (line->length > 0 && line->data[0] != '#')
            return true;
    }
    return false;
}

static int check_text(struct slice text, struct error *err)
{
    if (!text_is_utf8(text) || slice_contains(text, '\0') ||
        memmem(text.data, text.length, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER)))
        return error_set(err, ERROR_INVALID, "the line is not UTF-8 text: save the file as UTF-8");
    /* Lines that end in two ways would otherwise be read as one. */
    if (slice_contains(text, '\r'))
        return error_set(err, ERROR_INVALID, "the line holds a carriage return");
    return 0;
}

int mosquitto_read_password(struct slice line, struct slice *username, struct slice *hash,
                            struct error *err)
{
    struct slice rest = line;
    if (!slice_split(&rest, ':', username) || !slice_split(&rest, ':', hash))
        return error_set(err, ERROR_INVALID, "the line is not of the form USER:HASH");
    *username = slice_trim(*username);
    *hash = slice_trim(*hash);
    return check_text(*username, err);
}

static struct slice take_word(struct slice *rest)
{
    struct slice word = {rest->data, 0};
    while (word.length < rest->length && !strchr(" \t", rest->data[word.length]))
        word.length++;
    *rest = slice_trim(slice_after(*rest, word.length));
    return word;
}

static int read_access(struct slice word, unsigned *lists, struct error *err)
{
    static const struct {
        const char *word;
        unsigned lists;
    } accesses[] = {
        {"read", 1U << SCOPE_SUBSCRIBE},
        {"write", 1U << SCOPE_PUBLISH},
        {"readwrite", READ_AND_WRITE},
        {"deny", 1U << SCOPE_DENY},
    };
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        *lists = accesses[i].lists;
        if (slice_is(word, accesses[i].word))
            return 0;
    }
    return error_set(err, ERROR_INVALID,
                     "\"%.*s\" is not read, write, readwrite or deny (a topic with spaces needs "
                     "one of those before it)",
                     MOSQUITTO_EXCERPT(word));
}

/* As in Mosquitto, a lone word is the filter, even if it is "read". */
static int read_rule(struct slice rest, struct acl_line *out, struct error *err)
{
    struct slice first = take_word(&rest);
    out->lists = READ_AND_WRITE;
    out->text = rest.length > 0 ? rest : first;
    if (rest.length > 0 && read_access(first, &out->lists, err) < 0)
        return -1;
    const char *problem = topic_filter_problem(out->text);
    return problem ? error_set(err, ERROR_INVALID, "filter \"%.*s\": %s",
                               MOSQUITTO_EXCERPT(out->text), problem)
                   : 0;
}

int mosquitto_read_acl(struct slice line, struct acl_line *out, struct error *err)
{
    if (check_text(line, err) < 0)
        return -1;
    struct slice keyword = take_word(&line);
    if (slice_is(keyword, "user")) {
        *out = (struct acl_line){ACL_USER, 0, line};
        return line.length > 0 ? 0 : error_set(err, ERROR_INVALID, "\"user\" needs a name");
    }
    /* Not quoted: this may be the password file, given by mistake. */
    if (!slice_is(keyword, "topic") && !slice_is(keyword, "pattern"))
        return error_set(err, ERROR_INVALID, "a line must start with user, topic or pattern");
    out->keyword = slice_is(keyword, "topic") ? ACL_TOPIC : ACL_PATTERN;
    return read_rule(line, out, err);
}

char *acl_line_filter(const struct acl_line *line)
{
    struct buffer out = {0};
    struct slice text = line->text;
    for (size_t i = 0; i < text.length; i++) {
        bool is_name =
            line->keyword == ACL_PATTERN && i + 1 < text.length && strchr("cu", text.data[i + 1]);
        if (text.data[i] == '%' && !is_name)
            buffer_append_byte(&out, '%');
        buffer_append_byte(&out, (uint8_t)text.data[i]);
    }
    return buffer_text(&out);
}
