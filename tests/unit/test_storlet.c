/* Storlets in real sandboxes. Run by root, it tests the guards as a plain user too. */
#include "base/clock.h"
#include "base/fs.h"
#include "catalog/keys.h"
#include "objects/storlet/storlet.h"
#include "objects/storlet/turns.h"
#include "support/unit.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SH "#!/bin/sh\n"
#define PYTHON "#!/usr/bin/python3 -IS\n"
#define PLAIN_USER 54321

struct trial {
    const char *script;
    const char *document, *parameters, *meta; /* JSON, with ' for " */
    struct slice input;
    int socket;
};

/* Of the latest trial. */
static struct error err;
static struct buffer output;
static char *complaint;
static struct storlet_run run;

static json_t *parse(const char *notation)
{
    char *text = memory_copy_text(notation ? notation : "{}");
    for (char *at = strchr(text, '\''); at; at = strchr(at, '\''))
        *at = '"';
    json_t *value = json_loads(text, JSON_ALLOW_NUL, NULL);
    CHECK(value, "not JSON: %s", text);
    free(text);
    return value;
}

static struct document *make_storlet(const char *notation, const char *script)
{
    json_t *body = parse(notation);
    if (script)
        json_object_set_new(body, "script", json_string(script));
    struct document *storlet = document_new(&storlet_kind, "trial", 1, body, &err);
    json_decref(body);
    return storlet;
}

static void read_back(int file, struct buffer *out)
{
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    out->length = 0;
    assert_int_equal(pread(file, buffer_reserve(out, size), size, 0), size);
    out->length = size;
    close(file);
}

static int keep(void *context, struct slice piece, struct error *unused)
{
    (void)unused;
    buffer_append_slice(context, piece);
    return 0;
}

/* Returns zero, or the error's code. */
static int attempt(struct trial trial)
{
    free(complaint);
    free(run.media_type);
    json_decref(run.meta_changes);
    struct document *storlet = make_storlet(trial.document, trial.script);
    CHECK(storlet, "%s", err.message);
    json_t *parameters = parse(trial.parameters);
    json_t *meta = parse(trial.meta);
    run = (struct storlet_run){.storlet = storlet,
                               .input = memfd_create("input", 0),
                               .keep = keep,
                               .context = &output,
                               .parameters = parameters,
                               .meta = meta,
                               .socket = trial.socket ? trial.socket : -1};
    struct slice input = trial.input.data ? trial.input : SLICE("the object");
    assert_int_equal(pwrite(run.input, input.data, input.length, 0), input.length);
    output.length = 0;
    int result = storlet_run(&run, &complaint, &err);
    struct buffer left = {0};
    read_back(run.input, &left);
    assert_true(slice_equal(buffer_slice(&left), input));
    buffer_free(&left);
    json_decref(parameters);
    json_decref(meta);
    document_release(storlet);
    return result < 0 ? (int)err.code : 0;
}

#define ATTEMPT(...) attempt((struct trial){.script = __VA_ARGS__})

static void assert_gives(int code, const char *expected)
{
    CHECK(code == 0, "%s: %s", err.message, complaint ? complaint : "");
    assert_slice_equal(buffer_slice(&output), expected);
}

static void assert_fails(int code, enum error_code expected, const char *words)
{
    CHECK(code == (int)expected, "%d: %s: %s", code, err.message, complaint ? complaint : "");
    assert_contains(err.message, words);
    assert_null(run.meta_changes);
    assert_null(run.media_type);
}

TEST(bad_documents_are_refused_with_the_cause)
{
    static const char *const cases[][3] = {
        {"{}", NULL, "exactly one of"},
        {"{'binary':'f0VMRg=='}", SH, "exactly one of"},
        {"{}", "cat", "must start with a line such as #!"},
        {"{'binary':'f0VM*g=='}", NULL, "base64"},
        {"{'binary':'aGVsbG8h'}", NULL, "ELF"},
        {"{'limits':{'time':'6m'}}", SH, "\"time\" is at most 5m"},
        {"{'limits':{'memory':'3GB'}}", SH, "\"memory\" is at most 2GB"},
        {"{'limits':{'output':'5GB'}}", SH, "\"output\" is at most 4GB"},
        {"{'limits':{'processes':65}}", SH, "from 1 to 64"},
        {"{'limits':{'processes':1.5}}", SH, "from 1 to 64"},
        {"{'limits':{'memroy':'1MB'}}", SH, "did you mean \"memory\""},
        {"{'parameters':{'LD_PRELOAD':''}}", SH, "lower-case"},
        {"{'parameters':{'storlet':''}}", SH, "is taken"},
        {"{'parameters':{'a':[]}}", SH, "its default"},
        {"{'media_type':'text/csv\\r\\nA: b'}", SH, "such as text/csv"},
        {"{'media_type':'csv'}", SH, "such as text/csv"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(make_storlet(cases[i][0], cases[i][1]));
        assert_contains(err.message, cases[i][2]);
    }
    char *large = memory_printf(SH "%*s", (int)STORLET_PROGRAM_MAX, "");
    assert_null(make_storlet(NULL, large));
    assert_contains(err.message, "at most 700 KB");
    free(large);
}

TEST(the_object_goes_in_and_the_result_comes_out)
{
    assert_gives(ATTEMPT(SH "tr a-z A-Z </dev/stdin >/dev/stdout"), "THE OBJECT");
    assert_gives(ATTEMPT("\xef\xbb\xbf#!/bin/sh\r\ncat\r\n"), "the object");
    char *large = memory_printf("%*s", (int)(3 * MIB), "end");
    assert_gives(ATTEMPT(SH "cat", .input = slice_of(large)), large);
    assert_gives(ATTEMPT(SH "printf unread", .input = slice_of(large)), "unread");
    free(large);
}

TEST(parameters_and_metadata_stay_text)
{
    const char *document = "{'parameters':{'a':'x','every':10,'none':null,'ld_preload':''}}";
    assert_gives(ATTEMPT(SH "printf '%s|' \"$PARAM_A\" $PARAM_EVERY \"$PARAM_NONE\" "
                            "\"$LD_PRELOAD\" \"$META_SEEN_BY\" $META_LUX \"$META\"",
                         .document = document,
                         .parameters = "{'a':'$(id) é\\n--b','ld_preload':'/tmp/a.so'}",
                         .meta = "{'seen-by':'`id`','lux':0.1}"),
                 "$(id) é\n--b|10|||`id`|0.1|{\"seen-by\":\"`id`\",\"lux\":0.1}|");
    assert_fails(ATTEMPT(SH, .document = document, .parameters = "{'b':'1'}"), ERROR_INVALID,
                 "no parameter \"b\"; it has: a, every");
    assert_fails(ATTEMPT(SH, .document = document, .parameters = "{'a':'1\\u00002'}"),
                 ERROR_INVALID, "no NUL");
}

TEST(it_sets_metadata_and_the_media_type)
{
    const char *document = "{'media_type':'text/csv'}";
    assert_gives(ATTEMPT(SH, .document = document), "");
    assert_string_equal(run.media_type, "text/csv");
    assert_null(run.meta_changes);
    assert_gives(ATTEMPT(SH "printf 'set a=b=c d\\nunset e\\ntype image/png\\nset f=' >&3",
                         .document = document),
                 "");
    assert_string_equal(run.media_type, "image/png");
    char *changes = keys_to_text(run.meta_changes);
    assert_string_equal(changes, "{\"a\":\"b=c d\",\"e\":null,\"f\":\"\"}");
    free(changes);
    assert_fails(ATTEMPT(SH "echo set a >&3"), ERROR_INVALID, "descriptor 3");
    assert_fails(ATTEMPT(SH "printf 'set a=\\377' >&3"), ERROR_INVALID, "descriptor 3");
    assert_fails(ATTEMPT(SH "printf 'type a/b\\rc: d' >&3"), ERROR_INVALID, "descriptor 3");
    assert_fails(ATTEMPT(SH "yes set a=b | head -n 3000 >&3"), ERROR_TOO_LARGE, "16 KB");
}

TEST(what_a_failure_wrote_is_only_in_the_complaint)
{
    assert_fails(ATTEMPT(SH "echo set a=b >&3; seq 99999 >&2; cat >&2; exit 7"), ERROR_INVALID, "");
    assert_string_equal(err.message, "storlet \"trial\": it failed");
    assert_contains(complaint, "99999 the object (exit status 7)");
    assert_true(strlen(complaint) < 1000);
    assert_fails(ATTEMPT(SH "cat; kill -9 $$"), ERROR_INVALID, "it failed");
    assert_fails(ATTEMPT("#!/usr/bin/absent\n"), ERROR_INVALID, "it failed");
    assert_contains(complaint, "a program that it needs is not there");
}

TEST(it_has_no_network)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    assert_fails(ATTEMPT(PATH_FORMAT(PYTHON "import socket\n"
                                            "socket.socket().connect(('127.0.0.1', %d))",
                                     ntohs(address.sin_port))),
                 ERROR_INVALID, "it failed");
    assert_contains(complaint, "OSError");
    assert_int_equal(poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0), 0);
    close(listener);

    char ours[64] = {0};
    assert_true(readlink("/proc/self/ns/net", ours, sizeof ours - 1) > 0);
    assert_int_equal(ATTEMPT(SH "readlink -n /proc/self/ns/net"), 0);
    assert_string_not_equal(buffer_text(&output), ours);
}

TEST(it_has_nothing_of_the_hub)
{
    setenv("AWS_SECRET_ACCESS_KEY", "hush", 1);
    int inherited = fcntl(STDERR_FILENO, F_DUPFD, 20);
    assert_gives(ATTEMPT(SH "env | cut -d= -f1 | sort | xargs; grep -c hush /proc/1/environ\n"
                            "ls /proc/self/fd | xargs; ls /etc /tmp | xargs\n"
                            "ls -d /home /root /run /sys /var /usr/local/etc 2>/dev/null; true"),
                 "HOME LANG META OMP_NUM_THREADS PATH PWD\n0\n"
                 "0 1 2 3 4\n/etc: alternatives ld.so.cache /tmp:\n");
    close(inherited);
}

TEST(it_has_no_privileges_and_writes_only_to_its_tmp)
{
    assert_gives(ATTEMPT(SH "grep -E '^(Cap(Prm|Eff|Bnd)|NoNewPrivs|Seccomp):' /proc/self/status |"
                            "cut -f2 | xargs; test $(id -u) != 0 && ! unshare --user true &&\n"
                            "cat /proc/self/oom_score_adj"),
                 "0000000000000000 0000000000000000 0000000000000000 1 2\n1000\n");
    assert_gives(ATTEMPT(SH "for file in /a /dev/a /usr/lib/a /storlet /proc/1/mem /tmp/a; do\n"
                            "(: >>$file) && echo $file; done; echo changed >/dev/stdin"),
                 "/tmp/a\n");
    assert_gives(ATTEMPT(SH "ls /tmp"), "");
}

TEST(time_and_output_are_limited)
{
    assert_fails(ATTEMPT(SH "trap '' TERM; exec <&- >&- 2>&- 3>&-; sleep 60",
                         .document = "{'limits':{'time':'100ms'}}"),
                 ERROR_TOO_LARGE, "limit on time, of 0.1s");
    const char *document = "{'limits':{'output':'1KB'}}";
    assert_int_equal(ATTEMPT(SH "head -c 1024 /dev/zero", .document = document), 0);
    assert_int_equal(output.length, KIB);
    assert_fails(ATTEMPT(SH "head -c 1025 /dev/zero", .document = document), ERROR_TOO_LARGE,
                 "limit on output");
}

/* Its children are still asleep when it ends, and must not hold up the run. */
TEST(processes_are_limited)
{
    assert_gives(ATTEMPT(PYTHON "import os, time\n"
                                "count = 1\n"
                                "try:\n"
                                "    while count < 20:\n"
                                "        if os.fork() == 0: time.sleep(60); os._exit(0)\n"
                                "        count += 1\n"
                                "except BlockingIOError: print(count)",
                         .document = "{'limits':{'processes':5}}"),
                 "5\n");
}

TEST(memory_is_limited_in_total)
{
    static const char *const greedy[] = {
        PYTHON "import time; held = b'x' * (80 << 20); time.sleep(60)",
        PYTHON "import os, time; os.fork(); os.fork(); held = b'x' * (20 << 20); time.sleep(60)",
        PYTHON "import time; held = b'x' * (35 << 20); open('a', 'wb').write(held); time.sleep(60)",
        PYTHON "import ctypes, threading, time\n"
               "def hold(): time.sleep(0.1); held = b'x' * (80 << 20); time.sleep(60)\n"
               "threading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(0)",
    };
    const char *document = "{'limits':{'memory':'64MB'}}";
    for (size_t i = 0; i < COUNT_OF(greedy); i++)
        assert_fails(ATTEMPT(greedy[i], .document = document), ERROR_TOO_LARGE,
                     "limit on memory, of 64MB");
    assert_gives(ATTEMPT(PYTHON "import time; held = b'x' * (35 << 20); time.sleep(0.05)",
                         .document = document),
                 "");
    assert_gives(ATTEMPT(SH "df -k --output=size /tmp | xargs", .document = document),
                 "1K-blocks 65536\n");
}

TEST(memory_that_would_not_be_counted_is_refused)
{
    assert_gives(ATTEMPT(PYTHON "import mmap, os\n"
                                "for get in (lambda: os.memfd_create('a'),\n"
                                "            lambda: mmap.mmap(-1, 4096),\n"
                                "            lambda: mmap.mmap(os.open('/dev/zero', 2), 4096),\n"
                                "            lambda: mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE),\n"
                                "            lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)):\n"
                                "    try: get(); print('given')\n"
                                "    except OSError: print('no', end=' ')"),
                 "no no no no given\n");
}

TEST(it_ends_when_its_caller_goes)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    close(pair[1]);
    assert_fails(ATTEMPT(SH "sleep 60", .socket = pair[0]), ERROR_BUSY, "its caller has gone");
    close(pair[0]);
}

TEST(nothing_runs_without_a_sandbox)
{
    char *directory = scratch_make();
    char *path = memory_copy_text(getenv("PATH") ? getenv("PATH") : "/usr/bin");
    setenv("PATH", directory, 1);
    assert_fails(ATTEMPT(SH "cat"), ERROR_IO, "install bubblewrap");

    const char *refusing = PATH_JOIN(directory, "bwrap");
    SUCCEEDS(fs_write_file(fs_system(), refusing, SLICE(SH "echo No leave >&2; exit 1"), &err));
    chmod(directory, 0755);
    chmod(refusing, 0755);
    assert_fails(ATTEMPT(SH "cat"), ERROR_IO, "user namespaces: No leave");
    assert_int_equal(output.length, 0);
    setenv("PATH", path, 1);
    free(path);
    scratch_remove(directory);
}

TEST(nothing_runs_that_would_see_a_file_of_the_hub)
{
    char *directory = scratch_make();
    const char *key = PATH_JOIN(directory, "key.pem");
    storlet_keep_out(directory);
    storlet_keep_out(key);
    assert_gives(ATTEMPT(PATH_FORMAT(SH "test ! -e %s", directory)), "");
    assert_int_equal(symlink("/usr/share/zoneinfo/UTC", key), 0);
    assert_fails(ATTEMPT(SH "cat"), ERROR_IO, "lie in /usr/share");
    unlink(key);
    scratch_remove(directory);
}

TEST(no_party_gets_all_the_turns)
{
    struct turn turns[TURNS_MAX];
    struct turn late;
    for (int i = 0; i < TURNS_MAX; i++) {
        SUCCEEDS(turn_take(&turns[i], 1 + i / TURNS_OF_PARTY_MAX, 0, &err));
        if (i + 1 >= TURNS_OF_PARTY_MAX)
            assert_int_equal(turn_take(&late, 1, 0, &err), -1);
    }
    assert_int_equal(turn_take(&late, 9, 0, &err), -1);
    assert_int_equal(err.code, ERROR_BUSY);
    turn_give_back(&turns[0]);
    SUCCEEDS(turn_take(&turns[0], 9, 0, &err));
    for (int i = 0; i < TURNS_MAX; i++)
        turn_give_back(&turns[i]);
}

static const struct CMUnitTest guards[] = {
    cmocka_unit_test(the_object_goes_in_and_the_result_comes_out),
    cmocka_unit_test(it_has_no_network),
    cmocka_unit_test(it_has_nothing_of_the_hub),
    cmocka_unit_test(it_has_no_privileges_and_writes_only_to_its_tmp),
    cmocka_unit_test(time_and_output_are_limited),
    cmocka_unit_test(processes_are_limited),
    cmocka_unit_test(memory_is_limited_in_total),
    cmocka_unit_test(memory_that_would_not_be_counted_is_refused),
};

static int test_as_plain_user(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        bool is_plain = setgroups(0, NULL) == 0 && setgid(PLAIN_USER) == 0 &&
                        setuid(PLAIN_USER) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0;
        int failures = is_plain ? cmocka_run_group_tests(guards, NULL, NULL) : 1;
        fflush(NULL);
        _exit(failures);
    }
    int status = 0;
    return waitpid(child, &status, 0) < 0 || status != 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_documents_are_refused_with_the_cause),
        cmocka_unit_test(parameters_and_metadata_stay_text),
        cmocka_unit_test(it_sets_metadata_and_the_media_type),
        cmocka_unit_test(what_a_failure_wrote_is_only_in_the_complaint),
        cmocka_unit_test(it_ends_when_its_caller_goes),
        cmocka_unit_test(nothing_runs_without_a_sandbox),
        cmocka_unit_test(nothing_runs_that_would_see_a_file_of_the_hub),
        cmocka_unit_test(no_party_gets_all_the_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + cmocka_run_group_tests(guards, NULL, NULL) +
           (geteuid() == 0 ? test_as_plain_user() : 0);
}
