#include "api/conditional.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>

static struct slice header_of(const struct request *request, const char *name)
{
    return slice_trim(slice_of(request_header(request, name)));
}

static bool is_tag(struct slice quoted, const char *tag)
{
    return tag && quoted.length >= 2 && quoted.data[0] == '"' &&
           quoted.data[quoted.length - 1] == '"' &&
           slice_is((struct slice){quoted.data + 1, quoted.length - 2}, tag);
}

static bool list_matches(struct slice list, const char *tag, bool takes_weak)
{
    for (struct slice item; slice_split(&list, ',', &item);) {
        item = slice_trim(item);
        if (takes_weak && slice_starts_with(item, SLICE("W/")))
            item = slice_after(item, 2);
        if (slice_is(item, "*") || is_tag(item, tag))
            return true;
    }
    return false;
}

bool conditional_names_tags(const struct request *request)
{
    struct slice match = header_of(request, "If-Match");
    struct slice none_match = header_of(request, "If-None-Match");
    return (match.length > 0 && !slice_is(match, "*")) ||
           (none_match.length > 0 && !slice_is(none_match, "*"));
}

static int refuse(struct request *request, const char *header, struct error *err)
{
    request->problem_status = STATUS_PRECONDITION_FAILED;
    return error_set(err, ERROR_CONFLICT, "the object is not as %s asks", header);
}

static int check_match(struct request *request, bool exists, const char *tag, struct error *err)
{
    struct slice match = header_of(request, "If-Match");
    if (match.length == 0 || (exists && list_matches(match, tag, false)))
        return 0;
    return refuse(request, "If-Match", err);
}

int conditional_check_change(struct request *request, bool exists, const char *tag,
                             struct error *err)
{
    if (check_match(request, exists, tag, err) < 0)
        return -1;
    if (exists && list_matches(header_of(request, "If-None-Match"), tag, true))
        return refuse(request, "If-None-Match", err);
    return 0;
}

/* One that is too large to hold is past the end of anything. */
static bool read_offset(struct slice digits, uint64_t *offset)
{
    *offset = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (!isdigit((unsigned char)digits.data[i]))
            return false;
        *offset = MIN(*offset, UINT64_C(1) << 56) * 10 + (uint64_t)(digits.data[i] - '0');
    }
    return digits.length > 0;
}

/* False for what a server may ignore: another unit, several ranges, or a malformed one. */
static bool read_range(struct slice text, uint64_t bytes, uint64_t *start, uint64_t *end)
{
    struct slice unit;
    struct slice first;
    if (!slice_split(&text, '=', &unit) || !slice_is_any_case(unit, "bytes") ||
        !slice_split(&text, '-', &first) || !text.data)
        return false;
    uint64_t last = UINT64_MAX - 1;
    if ((text.length > 0 || first.length == 0) && !read_offset(text, &last))
        return false;
    if (first.length == 0) {
        *start = bytes - MIN(last, bytes);
        *end = bytes;
        return bytes > 0 || last == 0;
    }
    *end = MIN(last + 1, bytes);
    return read_offset(first, start) && *start <= last;
}

int conditional_select(struct request *request, const char *tag, uint64_t bytes, struct error *err)
{
    request->content_end = bytes;
    if (check_match(request, true, tag, err) < 0)
        return -1;
    if (list_matches(header_of(request, "If-None-Match"), tag, true)) {
        request->status = STATUS_NOT_MODIFIED;
        return 0;
    }
    struct slice if_range = header_of(request, "If-Range");
    uint64_t start = 0;
    uint64_t end = 0;
    if (request->is_head || (if_range.length > 0 && !is_tag(if_range, tag)) ||
        !read_range(header_of(request, "Range"), bytes, &start, &end))
        return 0;
    if (start >= end) {
        request->problem_status = STATUS_RANGE_NOT_SATISFIABLE;
        request_reply_header(request, "Content-Range", json_sprintf("bytes */%" PRIu64, bytes));
        return error_set(err, ERROR_INVALID, "the range lies outside the %" PRIu64 " bytes", bytes);
    }
    request->status = STATUS_PARTIAL;
    request->content_start = start;
    request->content_end = end;
    request_reply_header(
        request, "Content-Range",
        json_sprintf("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, start, end - 1, bytes));
    return 0;
}
