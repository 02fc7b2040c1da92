#include "erasure/quotation.h"

#include <ctype.h>
#include <stdint.h>
#include <strings.h>

#define COUNT_DIGITS_MAX 4

/* SQL's commonest words, and the hub's own names. */
static const char plain_words[] =
    "select distinct from where group order by all having limit offset as asc desc and or not is "
    "null in between join left using on union with describe summarize show tables interval now "
    "count sum avg min max first last delta n ts device received position extra minute hour day "
    "rejects topic payload reason audit party action resource outcome detail";
static const char before_counts[] = "limit offset interval by";
/* It makes names of values. */
static const char pivot[] = "pivot";

static bool is_in_word(char byte)
{
    return isalnum((uint8_t)byte) || (uint8_t)byte >= 0x80;
}

/* Takes the next word out of *rest. It is empty at the end. */
static struct slice take_word(const char **rest)
{
    while (**rest && !is_in_word(**rest))
        ++*rest;
    const char *start = *rest;
    while (is_in_word(**rest))
        ++*rest;
    return slice_between(start, *rest);
}

bool quotation_has_word(const char *text, struct slice word)
{
    for (const char *at = text; word.length > 0 && *at; at++)
        if ((at == text || !is_in_word(at[-1])) && strncasecmp(at, word.data, word.length) == 0 &&
            !is_in_word(at[word.length]))
            return true;
    return false;
}

static bool is_count(struct slice word, struct slice before)
{
    return word.length <= COUNT_DIGITS_MAX && strspn(word.data, "0123456789") == word.length &&
           quotation_has_word(before_counts, before);
}

bool quotation_is_possible(const char *sql, const char *names, bool has_run)
{
    if (strpbrk(sql, "'$") || strstr(sql, "--") || strstr(sql, "/*") ||
        quotation_has_word(sql, slice_of(pivot)))
        return true;
    bool is_quoted = false;
    struct slice before = {sql, 0};
    const char *rest = sql;
    for (struct slice word; (word = take_word(&rest)).length > 0; before = word) {
        for (const char *at = before.data + before.length; at < word.data; at++)
            is_quoted ^= *at == '"';
        bool is_number = isdigit((uint8_t)*word.data) && (word.data == sql || word.data[-1] != '_');
        bool is_plain = is_number ? is_count(word, before)
                                  : (has_run && !is_quoted) || quotation_has_word(names, word) ||
                                        quotation_has_word(plain_words, word);
        if (!is_plain)
            return true;
    }
    return false;
}
