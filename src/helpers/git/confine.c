/* Landlock says which files can be opened. A list of system calls closes what it leaves open. */
#include "helpers/git/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FS(right) LANDLOCK_ACCESS_FS_##right

/* The kernel that runs this may be newer than the headers that build it. */
enum {
	FS_OF_ABI_1 = (1 << 13) - 1,
	FS_REFER = 1 << 13,
	FS_TRUNCATE = 1 << 14,
	NET_BIND = 1 << 0,
	NET_CONNECT = 1 << 1,
	RULE_NET_PORT = 2,
	SCOPE_SOCKETS_AND_SIGNALS = 3,
};

struct ruleset {
	uint64_t files, network, scoped;
};

struct port_rule {
	uint64_t allowed, port;
};

enum {
	READ = FS(READ_FILE) | FS(READ_DIR),
	WRITE = FS(WRITE_FILE) | FS(MAKE_REG) | FS(MAKE_DIR) | FS(REMOVE_FILE) | FS(REMOVE_DIR) |
	        FS_REFER | FS_TRUNCATE,
	OF_A_FILE = FS(READ_FILE) | FS(WRITE_FILE) | FS(EXECUTE) | FS_TRUNCATE,
	DNS_PORT = 53,
	SOCKET_TYPE_MASK = 0xf,
};

/* Not the whole of /usr or /etc, where a configuration or a state directory may be. */
static const char programs[] = "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec "
			       "/usr/local/bin /usr/local/lib /usr/local/libexec";
static const char system_files[] =
	"/dev/urandom /etc/ld.so.cache /etc/gai.conf /etc/host.conf /etc/hosts /etc/nsswitch.conf "
	"/etc/resolv.conf /etc/ca-certificates /etc/crypto-policies /etc/gnutls/config "
	"/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/ssl/cert.pem "
	"/etc/ssl/certs /etc/ssl/openssl.cnf /usr/local/share/ca-certificates "
	"/usr/share/ca-certificates /usr/share/crypto-policies /var/lib/ca-certificates";

/* None changes a file's mode, owner or times, or reaches another process. Landlock would let it. */
static const char system_calls[] =
	"access alarm arch_prctl brk cacheflush chdir clock_getres clock_getres_time64 "
	"clock_gettime "
	"clock_gettime64 clock_nanosleep clock_nanosleep_time64 clone clone3 close close_range "
	"connect dup dup2 dup3 epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 execve exit "
	"exit_group faccessat faccessat2 fadvise64 fchdir fdatasync fork fstat fstat64 fstatat64 "
	"fstatfs fsync ftruncate ftruncate64 futex futex_time64 getcwd getdents64 getegid "
	"getegid32 "
	"geteuid geteuid32 getgid getgid32 getpeername getpgid getpgrp getpid getppid getrandom "
	"getrlimit getrusage getsockname getsockopt gettid gettimeofday getuid getuid32 link "
	"linkat "
	"_llseek lseek lstat lstat64 madvise mkdir mkdirat mmap mmap2 mprotect mremap munmap "
	"nanosleep newfstatat _newselect pipe pipe2 poll ppoll ppoll_time64 pread64 pselect6 "
	"pselect6_time64 pwrite64 read readlink readlinkat readv recv recvfrom recvmmsg recvmsg "
	"rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigprocmask "
	"rt_sigreturn sched_getaffinity sched_yield select send sendmmsg sendmsg sendto setitimer "
	"set_robust_list setrlimit setsockopt set_tid_address set_tls shutdown sigaltstack "
	"sigreturn "
	"stat stat64 statx sysinfo time ugetrlimit umask uname unlink unlinkat vfork wait4 waitid "
	"write writev";

/* Calls that are allowed when the masked argument has that value. */
static const struct condition {
	const char *calls;
	unsigned argument;
	uint64_t mask, value;
} conditions[] = {
	{"socket", 0, UINT32_MAX, AF_INET},
	{"socket", 0, UINT32_MAX, AF_INET6},
	/* A pair of datagram sockets could send to any other. */
	{"socketpair", 1, SOCKET_TYPE_MASK, SOCK_STREAM},
	{"kill prlimit64", 0, UINT32_MAX, 0},
	{"ioctl", 1, UINT32_MAX, FIOCLEX},
	{"ioctl", 1, UINT32_MAX, FIONBIO},
	{"ioctl", 1, UINT32_MAX, FIONREAD},
	{"fcntl fcntl64", 1, UINT32_MAX, F_DUPFD},
	{"fcntl fcntl64", 1, UINT32_MAX, F_DUPFD_CLOEXEC},
	{"fcntl fcntl64", 1, UINT32_MAX, F_GETFD},
	{"fcntl fcntl64", 1, UINT32_MAX, F_SETFD},
	{"fcntl fcntl64", 1, UINT32_MAX, F_GETFL},
	{"fcntl fcntl64", 1, UINT32_MAX, F_SETFL},
	/* Before Linux 6.2, Landlock guards truncation only as a part of writing. */
	{"open", 1, O_TRUNC, 0},
	{"open", 1, O_TRUNC | O_ACCMODE, O_TRUNC | O_WRONLY},
	{"open", 1, O_TRUNC | O_ACCMODE, O_TRUNC | O_RDWR},
	{"openat", 2, O_TRUNC, 0},
	{"openat", 2, O_TRUNC | O_ACCMODE, O_TRUNC | O_WRONLY},
	{"openat", 2, O_TRUNC | O_ACCMODE, O_TRUNC | O_RDWR},
};

static bool unconfined(const char *means, int cause, struct error *err)
{
	return failure(err, REASON_FAILED,
	               "git was not run, because it can't be confined on the service's host (%s: "
	               "%s). That takes Linux 5.13 or later with Landlock and seccomp enabled, and "
	               "allowed to the service; see forges.md.",
	               means, strerror(cause));
}

/* Only root has any, and a hardened service may not even ask to drop them. */
static bool drop_capabilities(struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2] = {0}, none[2] = {0};

	return (syscall(SYS_capget, &header, held) == 0 && !held[0].permitted &&
	        !held[1].permitted) ||
	       syscall(SYS_capset, &header, none) == 0 || unconfined("capset", errno, err);
}

/* A path that can't be opened gets no rights, which errs on the safe side. */
static bool allow_path(int rules, const char *path, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
	struct stat status;

	if (rule.parent_fd < 0)
		return true;
	if (fstat(rule.parent_fd, &status) < 0 || !S_ISDIR(status.st_mode))
		rule.allowed_access &= OF_A_FILE;

	bool ok = syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;

	close(rule.parent_fd);
	return ok;
}

static bool allow_paths(int rules, const struct strlist *paths, uint64_t rights)
{
	for (size_t i = 0; i < paths->len; i++)
		if (!allow_path(rules, paths->items[i], rights))
			return false;
	return true;
}

static bool allow_listed(int rules, const char *list, uint64_t rights)
{
	struct strlist paths = {0};

	strlist_split(&paths, list, " ");

	bool ok = allow_paths(rules, &paths, rights);

	strlist_free(&paths);
	return ok;
}

static bool allow_port(int rules, int port)
{
	struct port_rule rule = {NET_CONNECT, (uint64_t)port};

	return syscall(SYS_landlock_add_rule, rules, RULE_NET_PORT, &rule, 0) == 0;
}

static bool limit_files(const struct confinement *confinement, struct error *err)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	struct ruleset handled = {
		.files = FS_OF_ABI_1 | (abi >= 2 ? FS_REFER : 0) | (abi >= 3 ? FS_TRUNCATE : 0),
		.network = abi >= 4 ? NET_BIND | NET_CONNECT : 0,
		.scoped = abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};
	uint64_t change = (READ | WRITE) & handled.files;
	int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (rules < 0)
		return unconfined("Landlock", errno, err);

	bool ok = allow_listed(rules, programs, READ | FS(EXECUTE)) &&
	          allow_listed(rules, system_files, READ) &&
	          allow_path(rules, "/dev/null", change) &&
	          allow_path(rules, confinement->readable, READ) &&
	          allow_paths(rules, confinement->writable, change) &&
	          (!confinement->ca_file || allow_path(rules, confinement->ca_file, READ)) &&
	          (!handled.network ||
	           (allow_port(rules, confinement->port) && allow_port(rules, DNS_PORT))) &&
	          syscall(SYS_landlock_restrict_self, rules, 0) == 0;
	int cause = errno;

	close(rules);
	return ok || unconfined("Landlock", cause, err);
}

/* Returns 0 or a negated errno value. Calls that this architecture lacks are passed over. */
static int allow_calls(scmp_filter_ctx filter, const char *list, const struct scmp_arg_cmp *when)
{
	struct strlist names = {0};
	int result = 0;

	strlist_split(&names, list, " ");
	for (size_t i = 0; !result && i < names.len; i++) {
		int number = seccomp_syscall_resolve_name(names.items[i]);

		if (number != __NR_SCMP_ERROR)
			result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, number,
			                                when != NULL, when);
	}
	strlist_free(&names);
	return result;
}

static bool limit_calls(struct error *err)
{
	/* Where it hears ENOSYS, the C library falls back on older calls. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int result = filter ? allow_calls(filter, system_calls, NULL) : -ENOSYS;

	for (size_t i = 0; !result && i < ARRAY_LEN(conditions); i++) {
		const struct condition *condition = &conditions[i];
		struct scmp_arg_cmp when = {condition->argument, SCMP_CMP_MASKED_EQ,
		                            condition->mask, condition->value};

		result = allow_calls(filter, condition->calls, &when);
	}
	if (!result)
		result = seccomp_load(filter);
	seccomp_release(filter);
	return !result || unconfined("seccomp", -result, err);
}

static bool check_secrets(const struct strlist *secrets, struct error *err)
{
	for (size_t i = 0; i < secrets->len; i++) {
		int fd = open(secrets->items[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd < 0)
			continue;
		close(fd);
		return failure(
			err, REASON_FAILED,
			"git was not run, because it could read %s, which lies among the "
			"system's programs or certificates. An administrator should move it.",
			secrets->items[i]);
	}
	return true;
}

bool git_confine(const struct confinement *confinement, struct error *err)
{
	/* Not dumpable, so that git can't look into this process either. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return unconfined("prctl", errno, err);
	return limit_files(confinement, err) && drop_capabilities(err) && limit_calls(err) &&
	       check_secrets(confinement->secrets, err);
}
