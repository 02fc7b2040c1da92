#include "compute/lua/confine.h"

#include "compute/lua/sandbox.h"
#include "query/channel.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Lua's own count does not see the gaps in the heap, or the worker's buffers. */
#define DATA_BYTES_MAX (3 * SANDBOX_BYTES_MAX)

/* A sanitizer maps terabytes, and reports on the standard error. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED false
#endif

static const int harmless_calls[] = {
    SCMP_SYS(brk),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(futex),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(madvise),
    SCMP_SYS(mremap),
    SCMP_SYS(munmap),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sigaltstack),
};

static bool allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, 1, &condition) == 0;
}

static bool add_rules(scmp_filter_ctx filter)
{
    for (size_t i = 0; i < COUNT_OF(harmless_calls); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0) < 0)
            return false;
    struct scmp_arg_cmp on_channel = {0, SCMP_CMP_EQ, CHANNEL_DESCRIPTOR, 0};
    struct scmp_arg_cmp on_errors = {0, SCMP_CMP_EQ, STDERR_FILENO, 0};
    struct scmp_arg_cmp not_code = {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
    return allow_if(filter, SCMP_SYS(recvfrom), on_channel) &&
           allow_if(filter, SCMP_SYS(sendto), on_channel) &&
           allow_if(filter, SCMP_SYS(mmap), not_code) &&
           allow_if(filter, SCMP_SYS(mprotect), not_code) &&
           (!IS_SANITIZED || allow_if(filter, SCMP_SYS(write), on_errors));
}

static int filter_calls(struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool is_loaded = filter && add_rules(filter) && seccomp_load(filter) == 0;
    if (filter)
        seccomp_release(filter);
    return is_loaded ? 0 : error_set(err, ERROR_IO, "the kernel refuses its seccomp filter");
}

static int limit_memory(struct error *err)
{
    struct rlimit data;
    getrlimit(RLIMIT_DATA, &data);
    data.rlim_cur = data.rlim_max = MIN(data.rlim_max, DATA_BYTES_MAX);
    if ((!IS_SANITIZED && setrlimit(RLIMIT_DATA, &data) < 0) ||
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        return error_system(err, errno, "cannot limit its memory");

    /* When the machine runs out, this goes before the hub. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    return 0;
}

int confine_self(pid_t hub, struct error *err)
{
    prctl(PR_SET_NAME, "weir-lua");
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != hub)
        return error_set(err, ERROR_IO, "its hub is gone");
    return limit_memory(err) < 0 ? -1 : filter_calls(err);
}
