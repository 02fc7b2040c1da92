#include "objects/meta.h"

#include "base/memory.h"
#include "base/sphere.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <errno.h>

#define DIGITS "0123456789"
#define EXACT_MAX (INT64_C(1) << 53) /* a double holds every whole number up to here */

const char *const meta_type_names[] = {"number", "time", "text", "position", NULL};

static void free_item(struct meta_item *item)
{
    free(item->name);
    free(item->text);
}

void meta_free(struct meta *meta)
{
    for (size_t i = 0; i < meta->count; i++)
        free_item(&meta->items[i]);
    free(meta->items);
    *meta = (struct meta){0};
}

int meta_name(struct slice written, char name[META_NAME_MAX + 1], struct error *err)
{
    size_t length = MIN(written.length, META_NAME_MAX);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(written.data[i] == '-' ? '_' : tolower((unsigned char)written.data[i]));
    name[length] = '\0';
    if (length == 0 || name[0] == '_' ||
        strspn(name, "abcdefghijklmnopqrstuvwxyz_" DIGITS) != written.length)
        return error_set(err, ERROR_INVALID,
                         "metadata \"%.*s\": a name has 1 to %d of a to z, 0 to 9, - and _, and "
                         "starts with a letter or a digit",
                         SLICE_ARGS(text_shorten(written, META_NAME_MAX)), META_NAME_MAX);
    if (strcmp(name, "key") == 0 || strcmp(name, "bucket") == 0)
        return error_set(err, ERROR_INVALID,
                         "metadata \"%s\": a search takes that name for the object's own %s; "
                         "choose another",
                         name, name);
    return 0;
}

/* Returns the end of the number that starts `text`, or NULL. Unless one `is_expected`, a leading
 * zero or plus marks a code, such as 007 or a telephone number. */
static const char *read_number(const char *text, bool is_expected, double *number)
{
    const char *digits = text + (*text == '-' || (is_expected && *text == '+'));
    size_t whole = strspn(digits, DIGITS);
    if (whole == 0 || (!is_expected && whole > 1 && *digits == '0'))
        return NULL;
    char *end = NULL;
    errno = 0;
    *number = strtod(text, &end);
    if (errno != 0 || end[-1] == '.' || strspn(text, DIGITS "+-.eE") < (size_t)(end - text))
        return NULL;
    return end == digits + whole && strtoll(digits, NULL, 10) > EXACT_MAX ? NULL : end;
}

static bool read_position(struct meta_item *item, bool is_expected)
{
    const char *end = read_number(item->text, is_expected, &item->number);
    if (!end || *end != ',')
        return false;
    end = read_number(end + 1 + strspn(end + 1, " "), is_expected, &item->longitude);
    return end && !*end && point_is_valid((struct point){item->number, item->longitude});
}

static bool read_as(struct meta_item *item, enum meta_type type, bool is_expected)
{
    item->type = type;
    if (type == META_NUMBER) {
        const char *end = read_number(item->text, is_expected, &item->number);
        return end && !*end;
    }
    if (type == META_TIME) {
        bool has_zone = false;
        return timestamp_parse(slice_of(item->text), &item->time, &has_zone) &&
               (has_zone || is_expected) && item->time >= TIMESTAMP_MIN &&
               item->time <= TIMESTAMP_MAX;
    }
    return type == META_TEXT || read_position(item, is_expected);
}

static int read_value(struct meta_item *item, const enum meta_type *declared, struct error *err)
{
    static const char *const wanted[] = {
        [META_NUMBER] = "a number such as 21.5 (a whole one may be up to 2^53)",
        [META_TIME] = "a time such as 2027-01-31T08:00:00Z",
        [META_TEXT] = "text",
        [META_POSITION] = "a latitude and a longitude such as 53.41,-2.98",
    };
    if (declared && !read_as(item, *declared, true))
        return error_set(err, ERROR_INVALID, "metadata \"%s\": \"%.*s\" is not %s", item->name,
                         SLICE_ARGS(text_shorten(slice_of(item->text), 60)), wanted[*declared]);
    if (!declared && !read_as(item, META_NUMBER, false) && !read_as(item, META_TIME, false) &&
        !read_as(item, META_POSITION, false))
        item->type = META_TEXT;
    return 0;
}

/* It has to be fit to go back out in a header. */
static int check_text(const char *name, struct slice text, struct error *err)
{
    if (text.length > META_TEXT_MAX)
        return error_set(err, ERROR_TOO_LARGE, "metadata \"%s\" has %zu bytes, and may have %d",
                         name, text.length, META_TEXT_MAX);
    for (size_t i = 0; i < text.length; i++)
        if (iscntrl((unsigned char)text.data[i]) && text.data[i] != '\t')
            return error_set(err, ERROR_INVALID, "metadata \"%s\" has a control character", name);
    return text_is_utf8(text) ? 0
                              : error_set(err, ERROR_INVALID, "metadata \"%s\" is not UTF-8", name);
}

static int check_room(const struct meta *meta, const char *name, struct slice text,
                      struct error *err)
{
    size_t count = 1;
    size_t bytes = strlen(name) + text.length;
    for (size_t i = 0; i < meta->count; i++) {
        if (strcmp(meta->items[i].name, name) != 0) {
            count++;
            bytes += strlen(meta->items[i].name) + strlen(meta->items[i].text);
        }
    }
    if (count <= META_ITEMS_MAX && bytes <= META_BYTES_MAX)
        return 0;
    return error_set(err, ERROR_TOO_LARGE,
                     "metadata \"%s\": an object may have %d items, of %d bytes in all", name,
                     META_ITEMS_MAX, META_BYTES_MAX);
}

int meta_set(struct meta *meta, struct slice name, struct slice text,
             const enum meta_type *declared, struct error *err)
{
    char kept[META_NAME_MAX + 1];
    if (meta_name(name, kept, err) < 0 || check_text(kept, text, err) < 0 ||
        check_room(meta, kept, text, err) < 0)
        return -1;
    struct meta_item item = {.name = memory_copy_text(kept), .text = slice_copy(text)};
    if (read_value(&item, declared, err) < 0) {
        free_item(&item);
        return -1;
    }
    meta_remove(meta, kept);
    ARRAY_PUSH(meta->items, meta->count, meta->capacity, item);
    return 0;
}

const struct meta_item *meta_find(const struct meta *meta, const char *name)
{
    for (size_t i = 0; i < meta->count; i++)
        if (strcmp(meta->items[i].name, name) == 0)
            return &meta->items[i];
    return NULL;
}

void meta_remove(struct meta *meta, const char *name)
{
    const struct meta_item *found = meta_find(meta, name);
    if (!found)
        return;
    size_t at = (size_t)(found - meta->items);
    free_item(&meta->items[at]);
    memmove(&meta->items[at], found + 1, (--meta->count - at) * sizeof *found);
}

json_t *meta_item_to_json(const struct meta_item *item)
{
    if (item->type != META_NUMBER)
        return json_string(item->text);
    bool is_whole = fabs(item->number) <= (double)EXACT_MAX && item->number == trunc(item->number);
    return is_whole ? json_integer((json_int_t)item->number) : json_real(item->number);
}

json_t *meta_to_json(const struct meta *meta)
{
    json_t *json = json_object();
    for (size_t i = 0; i < meta->count; i++)
        json_object_set_new(json, meta->items[i].name, meta_item_to_json(&meta->items[i]));
    return json;
}

json_t *meta_pack(const struct meta *meta)
{
    json_t *packed = json_array();
    for (size_t i = 0; i < meta->count; i++) {
        const struct meta_item *item = &meta->items[i];
        json_array_append_new(
            packed, json_pack("[sss]", item->name, meta_type_names[item->type], item->text));
    }
    return packed;
}

static int unpack_item(struct meta *meta, const json_t *item, struct error *err)
{
    const char *name = json_string_value(json_array_get(item, 0));
    const char *type_name = json_string_value(json_array_get(item, 1));
    const char *text = json_string_value(json_array_get(item, 2));
    for (enum meta_type type = 0; name && type_name && text && meta_type_names[type]; type++)
        if (strcmp(type_name, meta_type_names[type]) == 0)
            return meta_set(meta, slice_of(name), slice_of(text), &type, err);
    return error_set(err, ERROR_IO, "an item of stored metadata is damaged");
}

int meta_unpack(struct meta *meta, const json_t *packed, struct error *err)
{
    if (!json_is_array(packed))
        return error_set(err, ERROR_IO, "the stored metadata is damaged");
    for (size_t i = 0; i < json_array_size(packed); i++)
        if (unpack_item(meta, json_array_get(packed, i), err) < 0)
            return -1;
    return 0;
}
