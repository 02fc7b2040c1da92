#include "cli/command.h"

#include "base/memory.h"
#include "cli/remote.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>

static void print_help(const struct command *command, const struct arguments *arguments)
{
    bool ends_flags = slice_starts_with(slice_of(command->usage), SLICE("-- "));
    printf("%s.\n\nUsage: weir %s%s%s%s%s\n\nFlags:\n", command->summary, command->name,
           ends_flags ? " [FLAGS]" : "", *command->usage ? " " : "", command->usage,
           ends_flags ? "" : " [FLAGS]");
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct flag *flag = arguments->flags[i];
        struct buffer spelling = {0};
        if (flag->letter)
            buffer_printf(&spelling, "-%c, ", flag->letter);
        buffer_printf(&spelling, "--%s %s", flag->name, flag->value_name ? flag->value_name : "");
        printf("  %-25s %s", buffer_text(&spelling), flag->help);
        printf(flag->fallback ? " (default %s)\n" : "\n", flag->fallback);
        buffer_free(&spelling);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static void list_flags(const struct command *command, struct arguments *arguments)
{
    for (size_t list = 0; list < COUNT_OF(command->flags); list++) {
        for (const struct flag *flag = command->flags[list]; flag && flag->name; flag++) {
            assert(arguments->flag_count < COMMAND_FLAGS_MAX);
            arguments->flags[arguments->flag_count++] = flag;
        }
    }
}

/* SQL may start with a comment, so a word with white space in its name is no flag. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && strcspn(word, " \t\n") >= strcspn(word, "=");
}

static bool spells(struct slice word, const struct flag *flag)
{
    return word.data[1] == '-' ? slice_is(slice_after(word, 2), flag->name)
                               : word.length == 2 && word.data[1] == flag->letter;
}

/* Takes --name, --name VALUE, --name=VALUE or -n VALUE from words that end with NULL. Returns how
 * many words that was, or -1. Not getopt, whose abbreviations a new flag would break. */
static int take_flag(struct arguments *arguments, char **words, struct error *err)
{
    struct slice rest = slice_of(words[0]);
    struct slice spelling = rest;
    slice_split(&rest, '=', &spelling);
    size_t i = 0;
    while (i < arguments->flag_count && !spells(spelling, arguments->flags[i]))
        i++;
    if (i == arguments->flag_count)
        return error_set(err, ERROR_INVALID, "unknown flag %.*s", SLICE_ARGS(spelling));
    const struct flag *flag = arguments->flags[i];
    bool may_repeat = flag->value_name && strstr(flag->value_name, "...");
    if (may_repeat && arguments->repeat_count == COMMAND_REPEATS_MAX)
        return error_set(err, ERROR_INVALID, "--%s is given too often", flag->name);
    if (arguments->values[i] && !may_repeat)
        return error_set(err, ERROR_INVALID, "--%s is given twice", flag->name);
    if (!flag->value_name && rest.data)
        return error_set(err, ERROR_INVALID, "--%s takes no value", flag->name);
    bool takes_next = flag->value_name && !rest.data;
    arguments->values[i] = takes_next ? words[1] : rest.data ? rest.data : "";
    if (may_repeat)
        arguments->repeats[arguments->repeat_count++] =
            (struct repeat){flag->name, arguments->values[i]};
    return arguments->values[i] ? 1 + takes_next
                                : error_set(err, ERROR_INVALID, "--%s needs a value", flag->name);
}

/* Gathers the words that are not flags at the front: after --, all of them. Returns 1 if help is
 * wanted. */
static int parse(const struct command *command, char **words, struct arguments *arguments,
                 struct error *err)
{
    arguments->words = words;
    for (int taken = 1; *words && strcmp(*words, "--") != 0; words += taken) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return 1;
        taken = is_flag(*words) ? take_flag(arguments, words, err) : 1;
        if (taken < 0)
            return -1;
        if (!is_flag(*words))
            arguments->words[arguments->word_count++] = *words;
    }
    for (words += *words != NULL; *words; words++)
        arguments->words[arguments->word_count++] = *words;
    if (arguments->word_count > command->words_max)
        return error_set(err, ERROR_INVALID, "\"%s\" is one word too many (are quotes missing?)",
                         arguments->words[command->words_max]);
    if (arguments->word_count < command->words_min)
        return error_set(err, ERROR_INVALID, "it needs %s", command->usage);
    return 0;
}

int command_run(const struct command *command, char **words)
{
    struct arguments arguments = {0};
    struct error err;
    list_flags(command, &arguments);
    int result = parse(command, words, &arguments, &err);
    arguments.is_misused = result < 0;
    if (result > 0)
        print_help(command, &arguments);
    if (result == 0)
        result = command->run ? command->run(&arguments, &err)
                              : remote_run(&arguments, command->run_on_hub, &err);
    if (result >= 0 && command_write_output(SLICE(""), &err) == 0)
        return EXIT_DONE;
    fprintf(stderr, "weir %s: %s\n", command->name, err.message);
    if (arguments.is_misused)
        fprintf(stderr, "Try: weir %s --help\n", command->name);
    return arguments.is_misused ? EXIT_USAGE : EXIT_FAILED;
}

static size_t index_of(const struct arguments *arguments, const char *name)
{
    size_t i = 0;
    while (i < arguments->flag_count && strcmp(arguments->flags[i]->name, name) != 0)
        i++;
    assert(i < arguments->flag_count);
    return i;
}

const char *arguments_text(const struct arguments *arguments, const char *name)
{
    size_t index = index_of(arguments, name);
    return arguments->values[index] ? arguments->values[index] : arguments->flags[index]->fallback;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments->values[index_of(arguments, name)] != NULL;
}

const char *arguments_or_environment(const struct arguments *arguments, const char *name,
                                     const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !arguments_has(arguments, name) ? value
                                                              : arguments_text(arguments, name);
}

int arguments_blame(struct arguments *arguments)
{
    arguments->is_misused = true;
    return -1;
}

int arguments_blame_flag(struct arguments *arguments, const char *name, struct error *err)
{
    const char *file = arguments->files[index_of(arguments, name)];
    if (file)
        error_format_prefix(err, "%s: \"%s\"", file, name);
    else
        error_format_prefix(err, "--%s", name);
    return arguments_blame(arguments);
}

int arguments_quantity(struct arguments *arguments, const char *name,
                       quantity_parser *parse_quantity, int64_t minimum, int64_t maximum,
                       int64_t *value, struct error *err)
{
    const char *text = arguments_text(arguments, name);
    if (parse_quantity(text, value, err) == 0) {
        if (*value >= minimum && *value <= maximum)
            return 0;
        error_format(err, ERROR_INVALID, "%s is too %s", text,
                     *value < minimum ? "small" : "large");
    }
    return arguments_blame_flag(arguments, name, err);
}

int arguments_choice(struct arguments *arguments, const char *name, const char *const *choices,
                     struct error *err)
{
    const char *text = arguments_text(arguments, name);
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    error_format(err, ERROR_INVALID, "--%s is \"%s\", but must be %s", name, text,
                 arguments->flags[index_of(arguments, name)]->help);
    return arguments_blame(arguments);
}

int command_read_input(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return error_system(err, errno, "cannot open %s", path);
    while (out->length <= limit && !feof(file) && !ferror(file))
        out->length += fread(buffer_reserve(out, BUFSIZ), 1, BUFSIZ, file);
    int result = ferror(file) ? error_system(err, errno, "cannot read %s", path) : 0;
    if (out->length > limit)
        result = error_set(err, ERROR_TOO_LARGE, "%s is larger than %zu KB", path, limit / KIB);
    if (file != stdin)
        fclose(file);
    return result;
}

int command_write_output(struct slice bytes, struct error *err)
{
    fwrite(bytes.data, 1, bytes.length, stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_system(err, errno, "cannot write the output");
    return 0;
}

bool command_word_is(const char *word, const char *noun)
{
    size_t length = strlen(noun);
    return strncmp(word, noun, length) == 0 && (!word[length] || strcmp(word + length, "s") == 0);
}

json_t *command_split_list(const char *text)
{
    json_t *items = json_array();
    struct slice rest = text && *text ? slice_of(text) : (struct slice){0};
    for (struct slice item; slice_split(&rest, ',', &item);) {
        item = slice_trim(item);
        json_array_append_new(items, json_stringn(item.data, item.length));
    }
    return items;
}
