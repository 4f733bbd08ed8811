/* Landlock limits the files that can be opened, and the filter of system calls does the rest. */
#include "helpers/common/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FS(right) LANDLOCK_ACCESS_FS_##right

/* The kernel that runs this may be newer than the headers that build it. */
enum {
	FS_OF_ABI_1 = (1 << 13) - 1,
	FS_REFER = 1 << 13,
	FS_TRUNCATE = 1 << 14,
	FS_REACH_SOCKET = 1 << 16,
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
	OF_A_FILE = FS(READ_FILE) | FS(WRITE_FILE) | FS(EXECUTE) | FS_TRUNCATE | FS_REACH_SOCKET,
	DNS_PORT = 53,
};

/* Not the whole of /usr or /etc, where a configuration or a state directory may be. */
static const char libraries[] = "/etc/ld.so.cache /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib";
static const char programs[] = "/bin /usr/bin /usr/libexec /usr/local/bin /usr/local/libexec";
static const char certificates[] =
	"/etc/ca-certificates /etc/crypto-policies /etc/gnutls/config /etc/pki/ca-trust "
	"/etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/ssl/cert.pem /etc/ssl/certs "
	"/etc/ssl/openssl.cnf /usr/local/share/ca-certificates /usr/share/ca-certificates "
	"/usr/share/crypto-policies /var/lib/ca-certificates";
static const char name_daemons[] =
	"/run/avahi-daemon /run/nscd /run/systemd/resolve "
	"/run/systemd/machine /var/lib/sss/pipes /var/lib/libvirt/dnsmasq";
static const char *const name_files[] = {"/etc/gai.conf",    "/etc/host.conf",
                                         "/etc/hosts",       "/etc/nsswitch.conf",
                                         "/etc/resolv.conf", "/etc/ld.so.cache"};
static ino_t name_inodes[ARRAY_LEN(name_files)];

/* A set of Landlock rules in the making. */
struct rules {
	int fd;
	struct ruleset handled;
	int cause; /* the first errno value */
};

static ino_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool confinement_is_stale(void)
{
	for (size_t i = 0; i < ARRAY_LEN(name_files); i++)
		if (inode_of(name_files[i]) != name_inodes[i])
			return true;
	return false;
}

static void add_rule(struct rules *rules, int type, const void *rule)
{
	if (syscall(SYS_landlock_add_rule, rules->fd, type, rule, 0) < 0 && !rules->cause)
		rules->cause = errno;
}

/* A path that can't be opened gets no rights, which errs on the safe side. */
static void allow_path(struct rules *rules, const char *path, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = {rights & rules->handled.files,
	                                          open(path, O_PATH | O_CLOEXEC)};
	struct stat status;

	if (rule.parent_fd < 0)
		return;
	if (fstat(rule.parent_fd, &status) < 0 || !S_ISDIR(status.st_mode))
		rule.allowed_access &= OF_A_FILE;
	add_rule(rules, LANDLOCK_RULE_PATH_BENEATH, &rule);
	close(rule.parent_fd);
}

static void allow_paths(struct rules *rules, const struct strlist *paths, uint64_t rights)
{
	for (size_t i = 0; i < paths->len; i++)
		allow_path(rules, paths->items[i], rights);
}

static void allow_listed(struct rules *rules, const char *list, uint64_t rights)
{
	struct strlist paths = {0};

	strlist_split(&paths, list, " ");
	allow_paths(rules, &paths, rights);
	strlist_free(&paths);
}

static void allow_needs(struct rules *rules, const struct confinement *confinement)
{
	unsigned abilities = confinement->abilities;

	if (abilities & (CAN_LOOK_UP_NAMES | CAN_RUN_PROGRAMS)) {
		allow_listed(rules, libraries, READ);
		for (size_t i = 0; i < ARRAY_LEN(name_files); i++)
			allow_path(rules, name_files[i], READ);
	}
	if (abilities & CAN_LOOK_UP_NAMES)
		allow_listed(rules, name_daemons, READ | FS_REACH_SOCKET);
	if (abilities & CAN_RUN_PROGRAMS) {
		allow_listed(rules, libraries, FS(EXECUTE));
		allow_listed(rules, programs, READ | FS(EXECUTE));
		allow_path(rules, "/dev/urandom", READ);
		allow_path(rules, "/dev/null", READ | WRITE);
	}
	if (confinement->reads_certificates)
		allow_listed(rules, certificates, READ);
	allow_paths(rules, &confinement->readable, READ);
	allow_paths(rules, &confinement->writable, READ | WRITE);
	if (rules->handled.network) {
		add_rule(rules, RULE_NET_PORT, &(struct port_rule){NET_CONNECT, DNS_PORT});
		add_rule(rules, RULE_NET_PORT,
		         &(struct port_rule){NET_CONNECT, (uint64_t)confinement->port});
	}
}

static struct ruleset handled_by(long abi, const struct confinement *confinement)
{
	struct ruleset handled = {.files = FS_OF_ABI_1};

	if (abi >= 2)
		handled.files |= FS_REFER;
	if (abi >= 3)
		handled.files |= FS_TRUNCATE;
	if (abi >= 4 && confinement->port)
		handled.network = NET_BIND | NET_CONNECT;
	if (abi >= 6)
		handled.scoped = SCOPE_SOCKETS_AND_SIGNALS;
	if (abi >= 9)
		handled.files |= FS_REACH_SOCKET;
	return handled;
}

static bool limit_files(const struct confinement *confinement, struct error *err)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	struct rules rules = {.handled = handled_by(abi, confinement)};

	if (abi < 0 && !confinement->needs_landlock)
		return true;
	rules.fd =
		(int)syscall(SYS_landlock_create_ruleset, &rules.handled, sizeof(rules.handled), 0);
	if (rules.fd < 0)
		return cannot_confine("Landlock", errno, err);
	allow_needs(&rules, confinement);
	if (!rules.cause && syscall(SYS_landlock_restrict_self, rules.fd, 0) < 0)
		rules.cause = errno;
	close(rules.fd);
	if (rules.cause)
		return cannot_confine("Landlock", rules.cause, err);
	return true;
}

/* Only root has any as a rule, and a hardened service may not even ask to drop them. */
static bool drop_capabilities(unsigned abilities, struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2] = {0}, kept[2] = {0};

	if (syscall(SYS_capget, &header, held) == 0 && !held[0].permitted && !held[1].permitted)
		return true;
	if (abilities & CAN_LISTEN)
		kept[0].permitted = held[0].permitted & CAP_TO_MASK(CAP_NET_BIND_SERVICE);
	kept[0].effective = kept[0].permitted;
	if (syscall(SYS_capset, &header, kept) < 0)
		return cannot_confine("capset", errno, err);
	return true;
}

bool confine(const struct confinement *confinement, struct error *err)
{
	struct sock_fprog filter = {0};

	for (size_t i = 0; i < ARRAY_LEN(name_files); i++)
		name_inodes[i] = inode_of(name_files[i]);
	/* Not dumpable, so that no other helper can look into this one either. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return cannot_confine("prctl", errno, err);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return cannot_confine("prctl", errno, err);
	if (!limit_files(confinement, err))
		return false;
	if (!drop_capabilities(confinement->abilities, err))
		return false;

	bool limited = calls_compile(confinement->abilities, &filter, err);

	if (limited)
		limited = calls_limit(&filter, err);
	free(filter.filter);
	return limited;
}
