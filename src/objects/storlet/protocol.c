#include "objects/storlet/protocol.h"

#include "base/text.h"
#include "catalog/keys.h"
#include "objects/storlet/program.h"

#include <ctype.h>

/* The prefix keeps users from setting a variable that means something to a loader or a shell. */
static void add_variable(struct words *environment, const char *prefix, const char *name,
                         const json_t *value)
{
    char *text =
        json_is_string(value) ? memory_copy_text(json_string_value(value)) : keys_to_text(value);
    char *variable = memory_printf("%s%s=%s", prefix, name, text);
    for (char *at = variable + strlen(prefix); *name; at++, name++)
        *at = isalnum((unsigned char)*name) ? (char)toupper((unsigned char)*name) : '_';
    words_take(environment, variable);
    free(text);
}

static int refuse_parameter(const char *name, json_t *defaults, struct error *err)
{
    struct buffer known = {0};
    const char *each = NULL;
    json_t *value = NULL;
    json_object_foreach(defaults, each, value)
        buffer_printf(&known, "%s%s", known.length ? ", " : "", each);
    error_format(err, ERROR_INVALID, "it has no parameter \"%.*s\"; it has: %s",
                 SLICE_ARGS(text_shorten(slice_of(name), DOCUMENT_NAME_MAX)),
                 known.length ? buffer_text(&known) : "none");
    buffer_free(&known);
    return -1;
}

static int check_parameters(const json_t *given, json_t *defaults, struct error *err)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)given, name, value) {
        if (!json_object_get(defaults, name))
            return refuse_parameter(name, defaults, err);
        size_t length = json_string_length(value);
        if (!json_is_string(value) || length > PARAMETER_BYTES_MAX ||
            strlen(json_string_value(value)) != length)
            return error_set(err, ERROR_INVALID,
                             "the parameter \"%s\" must be text of at most %d bytes, with no NUL",
                             name, PARAMETER_BYTES_MAX);
    }
    return 0;
}

int protocol_write_environment(const struct storlet_run *run, struct words *environment,
                               struct error *err)
{
    const struct program *program = run->storlet->spec;
    if (check_parameters(run->parameters, program->defaults, err) < 0)
        return -1;
    WORDS_ADD(environment, "PATH=/usr/bin:/bin:/usr/local/bin", "HOME=/tmp", "LANG=C.UTF-8",
              "OMP_NUM_THREADS=1"); /* or a library may start a thread for each processor */
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(program->defaults, name, value) {
        const json_t *given = json_object_get(run->parameters, name);
        add_variable(environment, "PARAM_", name, given ? given : value);
    }
    json_object_foreach((json_t *)run->meta, name, value)
        add_variable(environment, "META_", name, value);
    if (run->meta)
        add_variable(environment, "", "META", run->meta);
    else
        WORDS_ADD(environment, "META={}");
    return 0;
}

static bool read_line(struct slice line, json_t *changes, struct slice *media_type)
{
    struct slice verb;
    struct slice name;
    if (!text_is_utf8(line) || slice_contains(line, '\0') || !slice_split(&line, ' ', &verb) ||
        line.length == 0)
        return false;
    if (slice_is(verb, "type")) {
        *media_type = line;
        return program_is_media_type(line);
    }
    if (slice_is(verb, "unset"))
        return json_object_setn_new(changes, line.data, line.length, json_null()) == 0;
    return slice_is(verb, "set") && slice_split(&line, '=', &name) && line.data &&
           json_object_setn_new(changes, name.data, name.length,
                                json_stringn(line.data, line.length)) == 0;
}

int protocol_read_answer(struct storlet_run *run, struct slice answer, struct error *err)
{
    const struct program *program = run->storlet->spec;
    struct slice media_type = slice_of(program->media_type ? program->media_type : "");
    json_t *changes = json_object();
    struct slice line;
    while (slice_split(&answer, '\n', &line)) {
        if (line.length > 0 && !read_line(line, changes, &media_type)) {
            json_decref(changes);
            return error_set(err, ERROR_INVALID,
                             "each line on descriptor 3 must be \"set NAME=VALUE\", \"unset NAME\" "
                             "or \"type MEDIA/TYPE\", in UTF-8");
        }
    }
    run->meta_changes = json_object_size(changes) ? json_incref(changes) : NULL;
    run->media_type = media_type.length ? slice_copy(media_type) : NULL;
    json_decref(changes);
    return 0;
}
