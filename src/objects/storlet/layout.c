#include "objects/storlet/layout.h"

#include "base/fs.h"
#include "objects/storlet/storlet.h"

#include <pthread.h>
#include <unistd.h>

/* For libraries, and for what is reserved and never touched. */
#define SPARE_ADDRESSES (2048 * MIB)

/* Not the whole of /usr: settings and data are at home in /usr/local/etc and /usr/local/var. */
static const char *const shown[] = {
    "/bin",           "/lib",           "/lib64",           "/usr/bin",
    "/usr/lib",       "/usr/lib64",     "/usr/libexec",     "/usr/share",
    "/usr/local/bin", "/usr/local/lib", "/etc/ld.so.cache", "/etc/alternatives",
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct words kept_out;

void storlet_keep_out(const char *path)
{
    pthread_mutex_lock(&lock);
    bool is_new = path != NULL;
    for (size_t i = 0; is_new && i < kept_out.count; i++)
        is_new = strcmp(kept_out.items[i], path) != 0;
    if (is_new)
        WORDS_ADD(&kept_out, path);
    pthread_mutex_unlock(&lock);
}

/* Links are followed each time, as a renewed certificate's lead somewhere new. */
static bool lies_in(const char *path, const char *directory)
{
    char inner[PATH_MAX];
    char outer[PATH_MAX];
    return realpath(path, inner) && realpath(directory, outer) &&
           slice_starts_with(slice_of(PATH_FORMAT("%s/", inner)),
                             slice_of(PATH_FORMAT("%s/", outer)));
}

static int check_shown(const char *directory, struct error *err)
{
    bool holds_any = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !holds_any && i < kept_out.count; i++)
        holds_any = lies_in(kept_out.items[i], directory);
    pthread_mutex_unlock(&lock);
    return holds_any ? error_set(err, ERROR_IO,
                                 "the hub's data, settings or key lie in %s, which storlets see: "
                                 "move them",
                                 directory)
                     : 0;
}

static int add_bubblewrap(struct words *command, struct error *err)
{
    const char *path = getenv("PATH");
    struct slice rest = slice_of(path ? path : "/usr/bin");
    struct slice directory;
    while (slice_split(&rest, ':', &directory)) {
        const char *file = PATH_FORMAT("%.*s/bwrap", SLICE_ARGS(directory));
        if (file[0] == '/' && access(file, X_OK) == 0) {
            WORDS_ADD(command, file);
            return 0;
        }
    }
    return error_set(err, ERROR_IO, "bwrap is not on the hub's PATH: install bubblewrap");
}

/* Root would own the files that it sees, and be free of the limit on processes. */
static void add_demotion(struct words *command)
{
    WORDS_ADD(command, "/usr/bin/choom", "-n", "1000", "--", "/usr/bin/nice", "-n", "4");
    WORDS_ADD(command, "/usr/bin/setpriv", "--inh-caps=-all");
    if (getuid() == 0 || geteuid() == 0)
        WORDS_ADD(command, "--reuid=65534", "--regid=65534", "--clear-groups");
}

static void add_files(struct words *command, const struct program_limits *limits)
{
    static const char *const devices[] = {"/dev/null", "/dev/full", "/dev/random", "/dev/urandom"};
    static const char *const links[][2] = {
        {"/dev/full", "/dev/zero"}, /* which reads alike, but cannot be mapped as shared memory */
        {"/tmp", "/dev/shm"},       {"/proc/self/fd", "/dev/fd"}, {"fd/0", "/dev/stdin"},
        {"fd/1", "/dev/stdout"},    {"fd/2", "/dev/stderr"},
    };
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        WORDS_ADD(command, "--ro-bind-try", shown[i], shown[i]);
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        WORDS_ADD(command, "--dev-bind", devices[i], devices[i]);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        WORDS_ADD(command, "--symlink", links[i][0], links[i][1]);
    /* Read-only, or it could write to the memory of the first process, which has no limits. */
    WORDS_ADD(command, "--proc", "/proc", "--remount-ro", "/proc");
    WORDS_ADD(command, "--perms", "0555", "--file", PATH_FORMAT("%d", SLOT_PROGRAM), "/storlet");
    WORDS_ADD(command, "--size", PATH_FORMAT("%lld", (long long)limits->memory), "--tmpfs", "/tmp");
    WORDS_ADD(command, "--remount-ro", "/", "--chdir", "/tmp");
}

/* Set inside the user namespace, the limit on processes counts only this sandbox's. Bubblewrap's
 * own is one of them. */
static void add_launcher(struct words *command, const struct program_limits *limits)
{
    WORDS_ADD(command, "/usr/bin/prlimit", "--core=0", "--nofile=64", "--sigpending=64",
              PATH_FORMAT("--nproc=%lld", (long long)limits->processes + 1),
              PATH_FORMAT("--as=%zu", (size_t)limits->memory + SPARE_ADDRESSES));
    WORDS_ADD(command, "/bin/sh", "-c",
              PATH_FORMAT("echo >&%d && read -r _ <&%d && exec /storlet %d>&-", SLOT_GATE,
                          SLOT_GATE, SLOT_GATE));
}

int layout_write_command(const struct program_limits *limits, struct words *command,
                         struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (check_shown(shown[i], err) < 0)
            return -1;
    add_demotion(command);
    if (add_bubblewrap(command, err) < 0)
        return -1;
    WORDS_ADD(command, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL",
              "--new-session", "--die-with-parent", "--hostname", "storlet");
    WORDS_ADD(command, "--seccomp", PATH_FORMAT("%d", SLOT_FILTER), "--info-fd",
              PATH_FORMAT("%d", SLOT_INFO));
    add_files(command, limits);
    add_launcher(command, limits);
    return 0;
}
