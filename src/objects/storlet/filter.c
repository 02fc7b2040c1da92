#include "objects/storlet/filter.h"

#include "base/memory.h"
#include "base/slice.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* Among those left out are the ways to hold memory that no process is charged for: memfd_create,
 * vmsplice, splice, sendfile, setsockopt, io_uring, and System V's and POSIX's queues. */
static const char harmless_calls[] =
    /* Files. */
    "access chdir chmod close close_range creat dup dup2 dup3 faccessat faccessat2 fadvise64 "
    "fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync flock fstat fstatfs fsync "
    "ftruncate getcwd getdents getdents64 link linkat lseek lstat mkdir mkdirat mknod mknodat "
    "newfstatat open openat pread64 preadv pwrite64 pwritev read readlink readlinkat readv rename "
    "renameat renameat2 rmdir stat statfs statx symlink symlinkat truncate umask unlink unlinkat "
    "utimensat write writev "
    /* Talk among its own processes. */
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 futex getpeername "
    "getsockname getsockopt pipe pipe2 poll ppoll pselect6 recvfrom recvmsg select sendto shutdown "
    /* Memory. */
    "brk madvise membarrier mprotect mremap msync munmap "
    /* Processes. */
    "arch_prctl execve exit exit_group fork getegid geteuid getgid getgroups getpgid getpgrp "
    "getpid getppid getpriority getresgid getresuid getrlimit getrusage getsid gettid getuid "
    "prlimit64 rseq sched_getaffinity sched_getparam sched_getscheduler sched_yield "
    "set_robust_list set_tid_address setpgid setrlimit vfork wait4 waitid "
    /* Signals, time, and the machine. */
    "alarm clock_getres clock_gettime clock_nanosleep getcpu getitimer getrandom gettimeofday kill "
    "nanosleep pause restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait setitimer sigaltstack sysinfo tgkill time timer_create "
    "timer_delete timer_settime times tkill uname";

#define NEW_NAMESPACES                                                                            \
    (CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | \
     CLONE_NEWUTS)

static const struct {
    int call;
    struct scmp_arg_cmp condition;
} conditional_calls[] = {
    {SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0}},
    /* Shared memory with no file stays allocated where it is no longer mapped, and so unseen. */
    {SCMP_SYS(mmap), {3, SCMP_CMP_MASKED_EQ, MAP_SHARED, 0}},
    {SCMP_SYS(mmap), {3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, 0}},
    {SCMP_SYS(socketpair), {0, SCMP_CMP_EQ, AF_UNIX, 0}},
    {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_NAME, 0}},
    {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_GET_NAME, 0}},
    {SCMP_SYS(ioctl), {1, SCMP_CMP_EQ, FIOCLEX, 0}},
    {SCMP_SYS(ioctl), {1, SCMP_CMP_EQ, FIONCLEX, 0}},
    {SCMP_SYS(ioctl), {1, SCMP_CMP_EQ, FIONBIO, 0}},
    {SCMP_SYS(ioctl), {1, SCMP_CMP_EQ, FIONREAD, 0}},
    {SCMP_SYS(ioctl), {1, SCMP_CMP_EQ, TCGETS, 0}},
};

static bool add_rules(scmp_filter_ctx filter)
{
    bool is_added = true;
    struct slice rest = slice_of(harmless_calls);
    struct slice word;
    while (is_added && slice_split(&rest, ' ', &word)) {
        char *name = slice_copy(word);
        is_added =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0) == 0;
        free(name);
    }
    for (size_t i = 0; is_added && i < COUNT_OF(conditional_calls); i++)
        is_added = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, conditional_calls[i].call, 1,
                                          &conditional_calls[i].condition) == 0;
    return is_added;
}

int filter_write(int descriptor, struct error *err)
{
    /* Libraries take ENOSYS for an old kernel, and fall back on a simpler call. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool is_written = filter && add_rules(filter) && seccomp_export_bpf(filter, descriptor) == 0;
    if (filter)
        seccomp_release(filter);
    return is_written ? 0 : error_set(err, ERROR_IO, "cannot make a seccomp filter");
}
