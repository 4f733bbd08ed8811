#include "remote/guard/confine.h"

#include <dirent.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/prctl.h>
#include <sys/resource.h>

#include "remote/guard/address.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/scratch.h"
#include "remote/guard/shell/shell.h"

/* The headers may be older than the kernel. */
enum {
	ACCESS_REFER = 1 << 13,
	ALL_TCP = 3,
	ALL_SCOPES = 3,
	ABI_REFER = 2,
	ABI_TCP = 4,
	ABI_SCOPES = 6,
};

struct ruleset {
	uint64_t files, network, scopes;
};

enum {
	READING = LANDLOCK_ACCESS_FS_READ_FILE,
	WRITING = LANDLOCK_ACCESS_FS_WRITE_FILE,
	MAKING_DEVICES = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK,
	NAMING = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
	         LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
	         LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
	         LANDLOCK_ACCESS_FS_MAKE_SYM,
};

/* A rule that can't be added only takes something away. */
static void allow(long ruleset, int directory, const char *path, uint64_t access)
{
	struct landlock_path_beneath_attr rule = {access,
	                                          open_at(directory, path, O_PATH | O_NOFOLLOW)};

	sys(landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
	close_fd(rule.parent_fd);
}

/* Root can open any device, and merely opening a watchdog or a tape has effects. */
static void allow_reading_but_devices(long ruleset)
{
	struct listing top = {.fd = open_at(AT_FDCWD, "/", O_RDONLY | O_DIRECTORY)};
	struct listing devices = {.fd = open_at(AT_FDCWD, "/dev", O_RDONLY | O_DIRECTORY)};
	static const char *const harmless[] = {"random", "urandom", "kmsg", "shm"};
	unsigned char type;

	for (const char *name; (name = listing_next(&top, &type));)
		if (type != DT_LNK && !text_equal(name, "dev"))
			allow(ruleset, top.fd, name, READING);
	for (const char *name; (name = listing_next(&devices, &type));)
		if (type == DT_BLK)
			allow(ruleset, devices.fd, name, READING);
	for (size_t i = 0; i < ARRAY_LEN(harmless); i++)
		allow(ruleset, devices.fd, harmless[i], READING);
	/* A pager reads its keys there, and can come by no terminal but the shell's own. */
	if (in_shell)
		allow(ruleset, devices.fd, "tty", READING);
	close_fd(top.fd);
	close_fd(devices.fd);
}

/* Truncation is left to the filter, so that Landlock needn't look at each file that is read. */
static bool restrict_files(bool is_root)
{
	static const char *const sinks[] = {"/dev/null", "/dev/zero", "/dev/full"};
	long abi = sys(landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	uint64_t opening = is_root ? READING | WRITING : WRITING;
	struct ruleset handled = {
		.files = opening | NAMING | MAKING_DEVICES | (abi >= ABI_REFER ? ACCESS_REFER : 0),
		.network = abi >= ABI_TCP ? ALL_TCP : 0,
		.scopes = abi >= ABI_SCOPES ? ALL_SCOPES : 0,
	};

	if (abi == -EOPNOTSUPP)
		return report_unable("Landlock is switched off in its kernel; add it to the lsm= "
		                     "boot parameter",
		                     0);
	if (abi < 1)
		return report_unable("its kernel has no Landlock, which came with Linux 5.13", 0);

	long ruleset = sys(landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset < 0)
		return report_unable("its kernel refused a Landlock ruleset", ruleset);
	for (size_t i = 0; i < ARRAY_LEN(sinks); i++)
		allow(ruleset, AT_FDCWD, sinks[i], opening);
	allow(ruleset, scratch.fd, ".", handled.files & ~(uint64_t)MAKING_DEVICES);
	if (is_root)
		allow_reading_but_devices(ruleset);

	long error = sys(landlock_restrict_self, ruleset, 0);

	close_fd((int)ruleset);
	if (error)
		return report_unable("its kernel refused to apply Landlock", error);
	return true;
}

/* Root goes on reading every file. With no_new_privs, exec gives nothing back. */
static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2] = {{0}}, kept[2] = {{0}};
	const uint32_t reading = 1U << CAP_DAC_READ_SEARCH;
	long error = sys(capget, &header, held);

	kept[0].effective = held[0].effective & reading;
	kept[0].permitted = held[0].permitted & reading;
	kept[0].inheritable = held[0].inheritable & reading;
	if (!error)
		error = sys(capset, &header, kept);
	if (error)
		return report_unable("the guard could not give up the account's capabilities",
		                     error);
	return true;
}

static bool lower_limit(int resource, rlim_t most)
{
	struct rlimit limit = {0};
	long error = sys(prlimit64, 0, resource, NULL, &limit);

	if (limit.rlim_max > most)
		limit.rlim_max = most;
	if (limit.rlim_cur > most || resource == RLIMIT_CORE)
		limit.rlim_cur = limit.rlim_max;
	if (!error)
		error = sys(prlimit64, 0, resource, &limit, NULL);
	if (error)
		return report_unable("the guard could not set a resource limit", error);
	return true;
}

static bool set_limits(void)
{
	int score = open_at(AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);

	/* If memory runs out before we notice, the kernel ends guarded code first. */
	write_all(score, "1000", 4);
	close_fd(score);
	/* Unlike 0, this value also stops a dump to a program such as systemd-coredump. */
	if (!lower_limit(RLIMIT_CORE, 1))
		return false;
	if (!lower_limit(RLIMIT_RTPRIO, 0))
		return false;
	/* A preview's stand-in for a large file is as large, though it takes no room. */
	if (previewing)
		return true;
	return lower_limit(RLIMIT_FSIZE, (rlim_t)scratch.limit);
}

/* A login script may have left something open. The line itself can pass only pipes, as in <(...).
 */
static bool close_descriptors(void)
{
	struct listing listing = {.fd = open_at(AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY)};

	if (listing.fd < 0)
		return report_unable("the guard could not read /proc", listing.fd);
	close_fd(OWN_FILE_FD);
	close_fd(REPORT_FD);
	for (const char *name; (name = listing_next(&listing, NULL));) {
		int fd = (int)text_number(name);
		char link[8];

		if (fd <= 2 || sys(fcntl, fd, F_GETFD) != 0)
			continue;
		read_link(listing.fd, name, link, sizeof(link));
		if (!text_after(link, "pipe:"))
			close_fd(fd);
	}
	close_fd(listing.fd);
	return true;
}

/* A send could name any address on such a socket. sshd gives only pipes or Unix streams. */
static bool check_streams(void)
{
	for (int fd = 0; fd <= 2; fd++) {
		int type = socket_option(fd, SO_TYPE);

		if (type >= 0 && (type != SOCK_STREAM || socket_option(fd, SO_DOMAIN) != AF_UNIX))
			return report_unable("the command's input or output is a network socket",
			                     0);
	}
	return true;
}

bool confine(void)
{
	long error = sys(prctl, PR_SET_NO_NEW_PRIVS, 1);

	if (error)
		return report_unable("its kernel can't keep a process from gaining privileges",
		                     error);
	if (!check_streams())
		return false;
	if (!close_descriptors())
		return false;
	if (!set_limits())
		return false;
	if (!restrict_files(sys(geteuid) == 0))
		return false;
	return drop_capabilities();
}
