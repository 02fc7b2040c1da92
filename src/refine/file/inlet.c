#include "refine/file/inlet.h"

#include "base/encoding.h"
#include "base/gzip.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_BYTES (256 * KIB)
#define SAMPLE_BYTES 1024
/* Western words seldom have so many accented letters in a row; other scripts have little else. */
#define FOREIGN_RUN 3

struct inlet {
    struct inlet_input input;
    uint64_t size;
    const char *given_encoding;
    bool is_parquet;
    bool has_western; /* some bytes were not UTF-8, and were taken for Windows-1252 */
    const char *encoding;

    /* The stages, each with what the next has not yet taken. */
    uint64_t offset;
    struct gzip *gzip;
    struct buffer packed;
    struct buffer plain;
    bool is_drained;
    struct decoder *decoder; /* for UTF-8, that of the bytes that turn out not to be */
    bool is_utf8;
    struct buffer window;
    size_t taken;
    uint64_t line;
};

static int read_bytes(struct inlet *inlet, struct buffer *out, struct error *err)
{
    size_t count = (size_t)MIN(STEP_BYTES, inlet->size - inlet->offset);
    char *to = buffer_reserve(out, count);
    if (inlet->input.descriptor >= 0) {
        ssize_t got = pread(inlet->input.descriptor, to, count, (off_t)inlet->offset);
        if (got < 0)
            return error_system(err, errno, "cannot read it");
        if (got == 0 && count > 0)
            return error_set(err, ERROR_IO, "it shrank while it was being read");
        count = (size_t)got;
    } else if (count > 0) {
        memcpy(to, inlet->input.bytes.data + inlet->offset, count);
    }
    out->length += count;
    inlet->offset += count;
    return 0;
}

static int fill_plain(struct inlet *inlet, struct error *err)
{
    if (!inlet->gzip) {
        int result = read_bytes(inlet, &inlet->plain, err);
        inlet->is_drained = inlet->offset == inlet->size;
        return result;
    }
    if (inlet->packed.length == 0 && read_bytes(inlet, &inlet->packed, err) < 0)
        return -1;
    struct slice rest = buffer_slice(&inlet->packed);
    size_t before = inlet->plain.length;
    if (gzip_inflate(inlet->gzip, &rest, STEP_BYTES, &inlet->plain, err) < 0)
        return -1;
    buffer_consume(&inlet->packed, inlet->packed.length - rest.length);
    inlet->is_drained = inlet->offset == inlet->size && inlet->plain.length - before < STEP_BYTES;
    return inlet->is_drained ? gzip_finish(inlet->gzip, err) : 0;
}

static size_t utf8_length(struct slice text)
{
    size_t at = 0;
    for (size_t length = 1; length > 0 && at < text.length; at += length)
        length = (uint8_t)text.data[at] < 0x80 ? 1 : text_character_length(slice_after(text, at));
    return at;
}

/* Files that two programs have written to mix the two encodings, so each stretch is judged. */
static int decode_utf8_or_western(struct inlet *inlet, struct slice *text, struct error *err)
{
    for (;;) {
        size_t valid = utf8_length(*text);
        buffer_append(&inlet->window, text->data, valid);
        *text = slice_after(*text, valid);
        if (text->length == 0 || (text->length <= FOREIGN_RUN && !inlet->is_drained))
            return 0;
        struct slice run = {text->data, 1};
        while (run.length < text->length && (uint8_t)run.data[run.length] >= 0x80)
            run.length++;
        *text = slice_after(*text, run.length);
        inlet->has_western = true;
        if (run.length >= FOREIGN_RUN ||
            decoder_run(inlet->decoder, &run, true, &inlet->window, err) < 0)
            return error_set(err, ERROR_INVALID, "the text is not UTF-8, nor plainly Western");
    }
}

static int decode(struct inlet *inlet, struct error *err)
{
    struct slice rest = buffer_slice(&inlet->plain);
    int result = 0;
    if (inlet->is_parquet) {
        buffer_append_slice(&inlet->window, rest);
        rest.length = 0;
    } else if (inlet->is_utf8) {
        result = decode_utf8_or_western(inlet, &rest, err);
    } else {
        result = decoder_run(inlet->decoder, &rest, inlet->is_drained, &inlet->window, err);
    }
    buffer_consume(&inlet->plain, inlet->plain.length - rest.length);
    if (result == 0)
        return 0;
    struct error cause = *err;
    struct slice before = slice_after(buffer_slice(&inlet->window), inlet->taken);
    return error_set(err, ERROR_INVALID,
                     "line %" PRIu64 ": %s: name its encoding with --encoding, such as "
                     "Windows-1252, Windows-1251, GBK or CP932",
                     inlet->line + source_count_lines(before), cause.message);
}

static const char *name_binary(struct slice start)
{
    static const char *const marks[][2] = {
        {"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls): save it as CSV"},
        {"%PDF-", "a PDF document: export its table as CSV"},
        {"SQLite format 3", "an SQLite database: export its table as CSV"},
        {"\x89HDF", "an HDF5 or NetCDF file: export it as CSV or Parquet"},
        {"CDF\x01", "a NetCDF file: export it as CSV or Parquet"},
        {"ARROW1", "an Arrow file: export it as Parquet"},
        {"Obj\x01", "an Avro file: export it as JSON or Parquet"},
        {"\x89PNG", "a PNG picture"},
        {"\xff\xd8\xff", "a JPEG picture"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
        {"\3757zXZ", "compressed with xz: unpack it first"},
        {"BZh9", "compressed with bzip2: unpack it first"},
        {"7z\xbc\xaf", "a 7-Zip archive: unpack it first"},
        {"\x1f\x8b", "gzipped twice: unpack it first"},
    };
    if (slice_starts_with(start, SLICE("PK\x03\x04"))) {
        bool is_sheet = memmem(start.data, start.length, "xl/", 3) ||
                        memmem(start.data, start.length, "spreadsheet", 11);
        return is_sheet ? "a spreadsheet (.xlsx or .ods): save it as CSV"
                        : "a ZIP archive: unpack it first, or if it is an .xlsx, save it as CSV";
    }
    if (start.length > 262 && memcmp(start.data + 257, "ustar", 5) == 0 && !start.data[99])
        return "a tar archive: unpack it first";
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (slice_starts_with(start, slice_of(marks[i][0])))
            return marks[i][1];
    return NULL;
}

/* A logger that lost its power leaves zeros in a text, so those do not count. */
static bool has_many_controls(struct slice start)
{
    size_t length = MIN(start.length, SAMPLE_BYTES);
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (uint8_t)start.data[i] < ' ' && !strchr("\t\n\r\f\x1a\x1b", start.data[i]);
    return count > 1 + length / 32;
}

static int choose_decoder(struct inlet *inlet, struct error *err)
{
    struct slice start = buffer_slice(&inlet->plain);
    inlet->is_parquet = slice_starts_with(start, SLICE("PAR1\x15"));
    if (inlet->is_parquet)
        return 0;
    const char *binary = name_binary(start);
    enum encoding found = encoding_detect(&start);
    bool is_narrow = found == ENCODING_UTF8 || found == ENCODING_WINDOWS_1252;
    if (!binary && is_narrow && !inlet->given_encoding && has_many_controls(start))
        binary = "binary, and neither gzip nor Parquet";
    if (binary)
        return error_set(err, ERROR_INVALID, "it is %s", binary);

    /* A byte order mark leaves no doubt, whatever was given. */
    bool is_given = inlet->given_encoding && start.length == inlet->plain.length;
    buffer_consume(&inlet->plain, inlet->plain.length - start.length);
    inlet->is_utf8 = is_narrow && !is_given;
    inlet->encoding =
        is_given ? inlet->given_encoding : encoding_name(is_narrow ? ENCODING_WINDOWS_1252 : found);
    inlet->decoder = decoder_new(inlet->encoding, err);
    return inlet->decoder ? 0 : -1;
}

int inlet_rewind(struct inlet *inlet, struct error *err)
{
    gzip_free(inlet->gzip);
    decoder_free(inlet->decoder);
    inlet->gzip = NULL;
    inlet->decoder = NULL;
    inlet->offset = inlet->taken = 0;
    inlet->packed.length = inlet->plain.length = inlet->window.length = 0;
    inlet->line = 1;
    if (fill_plain(inlet, err) < 0)
        return -1;
    if (gzip_is_compressed(buffer_slice(&inlet->plain))) {
        inlet->gzip = gzip_new();
        inlet->offset = inlet->plain.length = 0;
        if (fill_plain(inlet, err) < 0)
            return -1;
    }
    return choose_decoder(inlet, err) < 0 ? -1 : decode(inlet, err);
}

struct inlet *inlet_open(struct inlet_input input, const char *encoding, struct error *err)
{
    /* The size is taken once, so that every pass over a file that is growing sees the same. */
    struct stat status = {.st_size = (off_t)input.bytes.length};
    if (input.descriptor >= 0 && fstat(input.descriptor, &status) < 0) {
        error_format_system(err, errno, "cannot read it");
        return NULL;
    }
    struct inlet *inlet = memory_new(1, sizeof *inlet);
    *inlet = (struct inlet){input, (uint64_t)status.st_size, .given_encoding = encoding};
    if (inlet_rewind(inlet, err) == 0)
        return inlet;
    inlet_close(inlet);
    return NULL;
}

void inlet_close(struct inlet *inlet)
{
    if (!inlet)
        return;
    gzip_free(inlet->gzip);
    decoder_free(inlet->decoder);
    buffer_free(&inlet->packed);
    buffer_free(&inlet->plain);
    buffer_free(&inlet->window);
    free(inlet);
}

int inlet_peek(struct inlet *inlet, struct slice *text, struct error *err)
{
    if (!inlet->is_drained && inlet->window.length - inlet->taken < INLET_ROW_MAX) {
        buffer_consume(&inlet->window, inlet->taken);
        inlet->taken = 0;
        while (!inlet->is_drained && inlet->window.length < 2 * INLET_ROW_MAX)
            if (fill_plain(inlet, err) < 0 || decode(inlet, err) < 0)
                return -1;
    }
    *text = slice_after(buffer_slice(&inlet->window), inlet->taken);
    return 0;
}

bool source_is_whole(const struct inlet *inlet)
{
    return inlet->is_drained;
}

/* Counts the line endings that finish in the first `count` bytes. CRs before an LF are its own. */
static uint64_t count_endings(struct slice text, size_t count)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < count; i++)
        if (text.data[i] == '\r')
            lines += !slice_starts_with(slice_after(text, i), SLICE("\r\n")) &&
                     !slice_starts_with(slice_after(text, i), SLICE("\r\r\n"));
        else
            lines += text.data[i] == '\n';
    return lines;
}

uint64_t source_count_lines(struct slice text)
{
    return count_endings(text, text.length);
}

struct slice source_first_line(struct slice text)
{
    size_t length = 0;
    while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r')
        length++;
    return (struct slice){text.data, length};
}

void inlet_advance(struct inlet *inlet, size_t count)
{
    inlet->line += count_endings(slice_after(buffer_slice(&inlet->window), inlet->taken), count);
    inlet->taken += count;
}

uint64_t inlet_line(const struct inlet *inlet)
{
    return inlet->line;
}

double inlet_progress(const struct inlet *inlet)
{
    double unread =
        (double)(inlet->gzip ? inlet->packed.length : inlet->window.length - inlet->taken);
    return inlet->size ? MAX(0, (double)inlet->offset - unread) / (double)inlet->size : 1;
}

bool source_is_parquet(const struct inlet *inlet)
{
    return inlet->is_parquet;
}

bool source_is_compressed(const struct inlet *inlet)
{
    return inlet->gzip != NULL;
}

const char *inlet_encoding(const struct inlet *inlet)
{
    return inlet->is_utf8 && !inlet->has_western ? encoding_name(ENCODING_UTF8) : inlet->encoding;
}

int inlet_descriptor(const struct inlet *inlet)
{
    return inlet->input.descriptor;
}

FILE *source_temporary_file(struct error *err)
{
    const char *directory = getenv("TMPDIR");
    char *path = memory_printf("%s/weir-XXXXXX", directory && *directory ? directory : P_tmpdir);
    int descriptor = mkstemp(path);
    FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w") : NULL;
    if (!file)
        error_format_system(err, errno, "cannot make the temporary file %s", path);
    free(path);
    return file;
}
