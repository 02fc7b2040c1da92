/* weir import: files into a stream. */
#include "catalog/document.h"
#include "cli/import_files.h"
#include "cli/import_post.h"
#include "cli/table.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

struct job {
    struct remote *remote; /* NULL for a dry run with no hub */
    const char *stream_name;
    struct import_options options;
    struct import_file *files;
    size_t file_count;
    bool is_dry;
    struct import_totals totals;
};

/* A file that has been read through, and what it needs meanwhile. */
struct opened {
    int descriptor;
    json_t *stream;
    struct import_options options;
    char *label;
    struct import *import;
};

static void close_file(struct opened *opened)
{
    import_hide_progress();
    import_close(opened->import);
    json_decref(opened->stream);
    free(opened->label);
    if (opened->descriptor >= 0)
        close(opened->descriptor);
}

static void set_label(struct opened *opened, const char *verb, const struct import_file *file)
{
    free(opened->label);
    opened->options.context = opened->label = memory_printf("%s %s", verb, basename(file->name));
}

/* Files that come together are taken for several devices, and a lone file for the stream's only
 * one, unless the stream knows its name already. */
static int choose_fallback_device(const struct job *job, const struct import_file *file,
                                  struct opened *opened, struct error *err)
{
    if (!file->device || job->options.given[IMPORT_DEVICE] ||
        job->options.given[IMPORT_DEVICE_COLUMN])
        return 0;
    int is_named = job->file_count > 1;
    if (!is_named && opened->stream)
        is_named = import_stream_has_device(job->remote, job->stream_name, file->device, err);
    opened->options.fallback_device = is_named > 0 ? file->device : NULL;
    return is_named < 0 ? -1 : 0;
}

/* Returns 1, 0 for one of several files that has no rows, or -1. Close it whatever the result. */
static int open_file(const struct job *job, struct import_file *file, struct opened *opened,
                     struct error *err)
{
    *opened = (struct opened){import_file_open(file, err), .options = job->options};
    set_label(opened, "reading", file);
    if (opened->descriptor < 0)
        return error_prefix(err, "%s", file->name);
    if (job->remote &&
        (import_fetch_stream(job->remote, job->stream_name, &opened->stream, err) < 0 ||
         choose_fallback_device(job, file, opened, err) < 0))
        return -1;
    struct inlet_input input = {.descriptor = opened->descriptor};
    opened->import = import_open(input, &opened->options, opened->stream, err);
    if (opened->import)
        return 1;
    return err->code == ERROR_NOT_FOUND && job->file_count > 1
               ? 0
               : error_prefix(err, "%s", file->name);
}

static void print_columns(const struct import *import)
{
    static const char *const headings[] = {"column", "field", "type", "unit", "missing"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, slice_of(headings[i]), false);
    table.columns = COUNT_OF(headings);
    struct import_column column;
    for (size_t index = 0; import_describe_column(import, index, &column); index++) {
        char missing[24];
        snprintf(missing, sizeof missing, "%" PRIu64, column.missing);
        const char *cells[] = {column.heading, column.use, column.type, column.unit, missing};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            table_add(&table, slice_of(cells[i]), cells[i] == missing);
    }
    struct buffer text = {0};
    table_write(&table, &text);
    import_say(stdout, "  ", buffer_slice(&text));
    buffer_free(&text);
    table_free(&table);
}

static void print_findings(const struct job *job, const struct import_file *file,
                           const struct import *import)
{
    struct buffer text = {0};
    import_say(stdout, "", slice_of(file->name));
    import_describe(import, &text);
    import_say(stdout, "  ", buffer_slice(&text));
    if (job->is_dry)
        print_columns(import);
    text.length = 0;
    import_warn(import, &text);
    char *prefix = memory_printf("%s: warning: ", file->name);
    import_say(stderr, prefix, buffer_slice(&text));
    free(prefix);
    buffer_free(&text);
}

static void print_totals(const struct job *job, const char *prefix,
                         const struct import_totals *totals)
{
    if (job->is_dry)
        printf("%s%" PRIu64 " to send (a dry run: nothing was stored)", prefix, totals->stored);
    else
        printf("%s%" PRIu64 " stored, %" PRIu64 " duplicates, %" PRIu64 " rejected", prefix,
               totals->stored, totals->duplicates, totals->rejected);
    if (totals->unreadable > 0)
        printf(", %" PRIu64 " unreadable", totals->unreadable);
    putchar('\n');
}

static int store_file(struct job *job, struct import_file *file, struct opened *opened,
                      struct error *err)
{
    print_findings(job, file, opened->import);
    set_label(opened, job->is_dry ? "checking" : "storing", file);
    struct import_report report = {.file = file->name,
                                   .line_word = import_line_word(opened->import)};
    int result = import_post(job->is_dry ? NULL : job->remote, job->stream_name, opened->import,
                             &report, err);
    import_report_end(&report);
    print_totals(job, "  ", &report.totals);
    job->totals.stored += report.totals.stored;
    job->totals.duplicates += report.totals.duplicates;
    job->totals.rejected += report.totals.rejected;
    job->totals.unreadable += report.totals.unreadable;
    return result < 0 ? error_prefix(err, "%s", file->name) : 0;
}

static int pass_over_files(struct job *job, bool only_checks, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result >= 0 && i < job->file_count; i++) {
        struct opened opened;
        result = open_file(job, &job->files[i], &opened, err);
        if (result > 0 && !only_checks)
            result = store_file(job, &job->files[i], &opened, err);
        else if (result == 0 && !only_checks)
            import_say(stderr, job->files[i].name, SLICE(": warning: it has no rows of data"));
        close_file(&opened);
    }
    return result < 0 ? -1 : 0;
}

static int import_all(struct job *job, struct error *err)
{
    const struct import_totals *totals = &job->totals;
    /* What is wrong with the last file must show before the first is stored. */
    if (job->file_count > 1 && !job->is_dry && pass_over_files(job, true, err) < 0)
        return -1;
    if (pass_over_files(job, false, err) < 0)
        return -1;
    if (job->file_count > 1)
        print_totals(job, "in all: ", totals);
    fflush(stdout);
    if (totals->unreadable > 0)
        return error_set(err, ERROR_INVALID, "%" PRIu64 " of the rows could not be read%s",
                         totals->unreadable, job->is_dry ? "" : "; the others were taken");
    if (totals->rejected > 0 && totals->stored + totals->duplicates == 0)
        return error_set(err, ERROR_INVALID, "every row was rejected: they are in %s_rejects",
                         job->stream_name);
    return 0;
}

/* A dry run needs no hub, but heeds the stream if there is one. */
static void do_without_hub_if_absent(struct job *job)
{
    json_t *stream = NULL;
    struct error err;
    if (import_fetch_stream(job->remote, job->stream_name, &stream, &err) < 0) {
        import_say(stderr, "warning: the stream is taken to be new: ", slice_of(err.message));
        job->remote = NULL;
    }
    json_decref(stream);
}

static int run(struct remote *remote, struct arguments *arguments, struct error *err)
{
    struct job job = {
        .remote = remote,
        .stream_name = arguments->words[0],
        .options = {.on_progress = import_show_progress},
        .file_count = (size_t)arguments->word_count - 1,
        .is_dry = arguments_has(arguments, "dry-run"),
    };
    for (size_t i = 0; i < IMPORT_OPTIONS; i++)
        job.options.given[i] = arguments_text(arguments, import_option_names[i]);
    if (import_options_check(&job.options, err) < 0 ||
        document_check_name(job.stream_name, err) < 0)
        return arguments_blame(arguments);
    if (job.is_dry)
        do_without_hub_if_absent(&job);
    job.files = import_files_new(arguments->words + 1, job.file_count);
    int result = import_all(&job, err);
    import_files_free(job.files, job.file_count);
    if (result < 0)
        import_make_harmless(err->message);
    return result;
}

static const struct flag flags[] = {
    {"device", "NAME", NULL, "the device of every row", 0},
    {"device-column", "COL", NULL, "the column that names each row's device", 0},
    {"time-column", "COL[,COL...]", NULL, "the columns of the time; or none", 0},
    {"time-format", "FORMAT", NULL, "such as \"%d/%m/%Y %H:%M\"; or s, ms, us, ns or serial", 0},
    {"date-order", "ORDER", NULL, "dmy, mdy or ymd", 0},
    {"zone", "ZONE", NULL, "for times that name none, such as Europe/Oslo or +01:00", 0},
    {"missing", "TEXT", NULL, "more words or numbers that mean no value, between commas", 0},
    {"decimal", "MARK", NULL, "point or comma", 0},
    {"separator", "MARK", NULL, "tab, space, or a mark such as ;", 0},
    {"encoding", "NAME", NULL, "such as Windows-1251", 0},
    {"header", "LINE", NULL, "the number of the header's line; or none", 0},
    {"columns", "NAME,...", NULL, "names for the columns, in place of the header's", 0},
    {"records", "PATH", NULL, "the keys that lead to the array in a JSON object", 0},
    {"dry-run", NULL, NULL, "show what is understood, and store nothing", 0},
    {0},
};

const struct command import_command = {
    .name = "import",
    .usage = "STREAM FILE...",
    .summary = "Store the rows of CSV, text, JSON or Parquet files; - is standard input",
    .example = "weir import weather 2025.csv --zone Europe/Oslo",
    .words_min = 2,
    .words_max = INT_MAX,
    .flags = {flags, remote_flags},
    .run_on_hub = run,
};
