#include "cli/import_report.h"

#include "base/text.h"

#include <inttypes.h>
#include <unistd.h>

/* Of rows that were stored but are odd, only so many are told. */
#define DOUBTS_MAX 20
#define LIST_WIDTH 70
#define BAR_WIDTH 30
#define LABEL_BYTES_MAX 36
#define REDRAW_INTERVAL (100 * MILLISECOND)

/* There is one terminal. */
static bool bar_is_shown;
static int64_t bar_drawn_at;

void import_make_harmless(char *text)
{
    for (uint8_t *at = (uint8_t *)text; *at; at++) {
        /* The second range of control characters, in UTF-8. */
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
        else if (*at < ' ' || *at == 0x7f)
            *at = *at == '\t' || *at == '\n' || *at == '\r' ? ' ' : '?';
    }
}

void import_hide_progress(void)
{
    if (bar_is_shown)
        fputs("\r\x1b[K", stderr);
    bar_is_shown = false;
}

void import_show_progress(void *context, double done)
{
    int64_t now = clock_steady();
    if (now - bar_drawn_at < REDRAW_INTERVAL || !isatty(STDERR_FILENO))
        return;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', (size_t)(MIN(done, 1) * BAR_WIDTH));
    char *label = slice_copy(text_shorten(slice_of(context), LABEL_BYTES_MAX));
    import_make_harmless(label);
    fprintf(stderr, "\r[%s] %3.0f%% %s\x1b[K", bar, 100 * done, label);
    free(label);
    bar_is_shown = true;
    bar_drawn_at = now;
}

/* Takes the line. */
static void say_line(FILE *to, char *line)
{
    import_hide_progress();
    import_make_harmless(line);
    fprintf(to, "%s\n", line);
    fflush(to);
    free(line);
}

void import_say(FILE *to, const char *prefix, struct slice text)
{
    for (struct slice line; slice_split(&text, '\n', &line);)
        if (line.length > 0)
            say_line(to, memory_printf("%s%.*s", prefix, SLICE_ARGS(line)));
}

static void say_of_row(const struct import_report *report, const struct import_row *row,
                       const char *verdict, struct slice text)
{
    char record[32] = "";
    if (row->record)
        snprintf(record, sizeof record, " (record %" PRIu64 ")", row->record);
    say_line(stderr,
             memory_printf("%s: %s %" PRIu64 "%s: %s: %.*s", report->file, report->line_word,
                           row->line, record, verdict, SLICE_ARGS(text)));
}

/* Closes it. */
static void append_run(struct import_run *run, struct buffer *out)
{
    buffer_printf(out, "%" PRIu64, run->first);
    if (run->last > run->first)
        buffer_printf(out, "-%" PRIu64, run->last);
    run->is_open = false;
}

static void end_remarks(struct import_report *report)
{
    if (!report->remarks.is_open)
        return;
    bool is_one = report->remarks.first == report->remarks.last;
    struct buffer line = {0};
    buffer_printf(&line, "%s: %s%s ", report->file, report->line_word, is_one ? "" : "s");
    append_run(&report->remarks, &line);
    buffer_printf(&line, ": skipped, as not data: %s%s", buffer_text(&report->first_remark),
                  is_one ? "" : " ...");
    say_line(stderr, buffer_text(&line));
}

static void end_duplicates(struct import_report *report, size_t width)
{
    struct buffer *list = &report->duplicate_list;
    if (report->duplicates.is_open) {
        buffer_append_text(list, list->length ? ", " : "");
        append_run(&report->duplicates, list);
    }
    if (list->length <= width)
        return;
    say_line(stderr, memory_printf("%s: %s%s %s: already stored", report->file,
                                   report->lists_records ? "record" : report->line_word,
                                   strpbrk(buffer_text(list), ",-") ? "s" : "", buffer_text(list)));
    list->length = 0;
}

static void extend(struct import_run *run, uint64_t place)
{
    *run = (struct import_run){run->is_open ? run->first : place, place, true};
}

void import_report_row(struct import_report *report, const struct import_row *row,
                       enum import_outcome outcome, const char *reason)
{
    struct import_totals *totals = &report->totals;
    if (row->kind != IMPORT_REMARK)
        end_remarks(report);
    if (row->kind != IMPORT_READING || outcome != OUTCOME_DUPLICATE)
        end_duplicates(report, LIST_WIDTH);
    if (row->kind == IMPORT_REMARK) {
        if (!report->remarks.is_open) {
            report->first_remark.length = 0;
            buffer_append_slice(&report->first_remark, row->note);
        }
        extend(&report->remarks, row->line);
    } else if (row->kind == IMPORT_UNREADABLE) {
        say_of_row(report, row, "not stored", row->note);
        totals->unreadable++;
    } else if (outcome == OUTCOME_REJECTED) {
        say_of_row(report, row, "rejected", slice_of(reason));
        totals->rejected++;
    } else if (outcome == OUTCOME_DUPLICATE) {
        report->lists_records = row->record > 0;
        extend(&report->duplicates, row->record ? row->record : row->line);
        totals->duplicates++;
    } else {
        if (row->note.length > 0 && report->doubts++ < DOUBTS_MAX)
            say_of_row(report, row, "warning", row->note);
        totals->stored++;
    }
}

void import_report_end(struct import_report *report)
{
    end_remarks(report);
    end_duplicates(report, 0);
    if (report->doubts > DOUBTS_MAX)
        say_line(stderr, memory_printf("%s: warning: %" PRIu64 " more rows are like those",
                                       report->file, report->doubts - DOUBTS_MAX));
    import_hide_progress();
    buffer_free(&report->first_remark);
    buffer_free(&report->duplicate_list);
}
