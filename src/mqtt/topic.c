#include "mqtt/topic.h"

#include "base/text.h"

static const char reserved_problem[] = "$weir, $SYS, $share and $replay are the hub's own topics";

enum level_kind {
    LEVEL_REST, /* # */
    LEVEL_ANY,  /* + */
    LEVEL_WORD,
    LEVEL_END, /* past the last level */
};

static enum level_kind next_level(struct slice *rest, struct slice *level)
{
    if (!slice_split(rest, '/', level))
        return LEVEL_END;
    if (slice_is(*level, "#"))
        return LEVEL_REST;
    return slice_is(*level, "+") ? LEVEL_ANY : LEVEL_WORD;
}

static bool has_wildcard(struct slice text)
{
    return slice_contains(text, '+') || slice_contains(text, '#');
}

size_t topic_levels(struct slice text)
{
    size_t levels = 1;
    for (size_t i = 0; i < text.length; i++)
        levels += text.data[i] == '/';
    return levels;
}

static const char *shape_problem(struct slice text)
{
    if (text.length == 0)
        return "it is empty";
    if (text.length > TOPIC_MAX_BYTES)
        return "it is longer than 4096 bytes";
    if (slice_contains(text, '\0') || !text_is_utf8(text))
        return "it is not UTF-8 text";
    return topic_levels(text) > TOPIC_MAX_LEVELS ? "it has more than 64 levels" : NULL;
}

const char *topic_name_problem(struct slice topic)
{
    return has_wildcard(topic) ? "it holds a wildcard" : shape_problem(topic);
}

const char *topic_filter_problem(struct slice filter)
{
    struct slice rest = filter;
    struct slice level;
    for (enum level_kind kind; (kind = next_level(&rest, &level)) != LEVEL_END;) {
        if (kind == LEVEL_REST && rest.data)
            return "# must be the last level";
        if (kind == LEVEL_WORD && has_wildcard(level))
            return "+ and # must fill a whole level";
    }
    return shape_problem(filter);
}

bool topic_is_reserved(struct slice topic)
{
    struct slice level;
    return topic_is_hidden(topic) && slice_split(&topic, '/', &level) &&
           (slice_is(level, "$weir") || slice_is(level, "$SYS") || slice_is(level, "$share") ||
            slice_is(level, "$replay"));
}

const char *topic_ordinary_name_problem(struct slice topic)
{
    return topic_is_reserved(topic) ? reserved_problem : topic_name_problem(topic);
}

const char *topic_ordinary_filter_problem(struct slice filter)
{
    return topic_is_reserved(filter) ? reserved_problem : topic_filter_problem(filter);
}

bool topic_matches(struct slice filter, struct slice topic)
{
    return topic_filter_covers(filter, topic);
}

bool topic_filter_covers(struct slice outer, struct slice inner)
{
    if (topic_is_hidden(outer) != topic_is_hidden(inner))
        return false;
    /* No topic has zero levels, so these two are the same filter. */
    if (slice_is(outer, "+/#"))
        return true;
    for (;;) {
        struct slice outer_level;
        struct slice inner_level;
        enum level_kind outer_kind = next_level(&outer, &outer_level);
        enum level_kind inner_kind = next_level(&inner, &inner_level);
        if (outer_kind == LEVEL_REST)
            return true;
        if (outer_kind == LEVEL_END || inner_kind == LEVEL_END)
            return outer_kind == inner_kind;
        if (inner_kind == LEVEL_REST ||
            (outer_kind == LEVEL_WORD && !slice_equal(outer_level, inner_level)))
            return false;
    }
}

bool topic_filters_overlap(struct slice a, struct slice b)
{
    if (topic_is_hidden(a) != topic_is_hidden(b))
        return false;
    for (;;) {
        struct slice a_level;
        struct slice b_level;
        enum level_kind a_kind = next_level(&a, &a_level);
        enum level_kind b_kind = next_level(&b, &b_level);
        if (a_kind == LEVEL_REST || b_kind == LEVEL_REST)
            return true;
        if (a_kind == LEVEL_END || b_kind == LEVEL_END)
            return a_kind == b_kind;
        if (a_kind == LEVEL_WORD && b_kind == LEVEL_WORD && !slice_equal(a_level, b_level))
            return false;
    }
}

bool topic_filters_intersect(struct slice a, struct slice b, struct buffer *out)
{
    if (!topic_filters_overlap(a, b))
        return false;
    out->length = 0;
    bool a_is_open = false; /* its # has been passed */
    bool b_is_open = false;
    for (bool is_first = true;; is_first = false) {
        struct slice a_level = SLICE("#");
        struct slice b_level = SLICE("#");
        enum level_kind a_kind = a_is_open ? LEVEL_REST : next_level(&a, &a_level);
        enum level_kind b_kind = b_is_open ? LEVEL_REST : next_level(&b, &b_level);
        a_is_open = a_kind == LEVEL_REST;
        b_is_open = b_kind == LEVEL_REST;
        if (a_kind == LEVEL_END || b_kind == LEVEL_END)
            return out->length > 0;
        buffer_append_text(out, is_first ? "" : "/");
        buffer_append_slice(out, a_kind > b_kind ? a_level : b_level);
        if (a_is_open && b_is_open)
            return true;
    }
}

int topic_compare_specificity(struct slice a, struct slice b)
{
    for (;;) {
        struct slice level;
        enum level_kind a_kind = next_level(&a, &level);
        enum level_kind b_kind = next_level(&b, &level);
        if (a_kind != b_kind || a_kind == LEVEL_END)
            return (int)a_kind - (int)b_kind;
    }
}
