#include "kinds/install/tools.h"

#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"

enum family {
	DEBIAN,
	RED_HAT,
	ALPINE,
	SUSE,
	ARCH,
	FAMILY_COUNT
};

static const char install_text[] =
#include "remote/install/install.sh.inc"
	;

static const struct manager {
	const char *name;
	const char *program;
	enum family family;
} managers[] = {
	{"apt", "apt-get", DEBIAN}, {"dnf", "dnf", RED_HAT},    {"yum", "yum", RED_HAT},
	{"apk", "apk", ALPINE},     {"zypper", "zypper", SUSE}, {"pacman", "pacman", ARCH},
};

#define BIND "bind-utils", "bind-tools", "bind-utils", "bind"
#define IPROUTE "iproute2", "iproute", "iproute2", "iproute2", "iproute2"
#define NET_TOOLS "net-tools", "net-tools", "net-tools", "net-tools-deprecated", "net-tools"
#define PROCPS "procps", "procps-ng", "procps", "procps", "procps-ng"

static const struct tool {
	const char *program;
	const char *packages[FAMILY_COUNT]; /* a single name serves them all */
} tools[] = {
	{"curl", {"curl"}},
	{"dig", {"dnsutils", BIND}},
	{"ethtool", {"ethtool"}},
	{"free", {PROCPS}},
	{"host", {"bind9-host", BIND}},
	{"ifconfig", {NET_TOOLS}},
	{"iostat", {"sysstat"}},
	{"ip", {IPROUTE}},
	{"iperf3", {"iperf3", "iperf3", "iperf3", "iperf", "iperf3"}},
	{"jq", {"jq"}},
	{"lsof", {"lsof"}},
	{"mpstat", {"sysstat"}},
	{"mtr", {"mtr-tiny", "mtr", "mtr", "mtr", "mtr"}},
	{"nc",
         {"netcat-openbsd", "nmap-ncat", "netcat-openbsd", "netcat-openbsd", "openbsd-netcat"}},
	{"ncat", {"ncat", "nmap-ncat", "nmap-ncat", "ncat", "nmap"}},
	{"netstat", {NET_TOOLS}},
	{"nmap", {"nmap"}},
	{"nslookup", {"dnsutils", BIND}},
	{"openssl", {"openssl"}},
	{"pidstat", {"sysstat"}},
	{"ping", {"iputils-ping", "iputils", "iputils", "iputils", "iputils"}},
	{"ps", {PROCPS}},
	{"socat", {"socat"}},
	{"ss", {IPROUTE}},
	{"strace", {"strace"}},
	{"tcpdump", {"tcpdump"}},
	{"telnet", {"telnet", "telnet", "busybox-extras", "telnet", "inetutils"}},
	{"tracepath", {"iputils-tracepath", "iputils", "iputils", "iputils", "iputils"}},
	{"traceroute", {"traceroute"}},
	{"vmstat", {PROCPS}},
	{"wget", {"wget"}},
	{"whois", {"whois"}},
};

void tools_list_managers(struct buf *out)
{
	for (size_t i = 0; i < ARRAY_LEN(managers); i++)
		buf_addf(out, "%s%s:%s", i ? " " : "", managers[i].name, managers[i].program);
}

void tools_list_programs(struct buf *out)
{
	for (size_t i = 0; i < ARRAY_LEN(tools); i++)
		buf_addf(out, "%s%s", i ? " " : "", tools[i].program);
}

static const struct tool *find_tool(const char *program)
{
	for (size_t i = 0; i < ARRAY_LEN(tools); i++)
		if (text_equal(tools[i].program, program))
			return &tools[i];
	return NULL;
}

static const struct manager *find_manager(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(managers); i++)
		if (text_equal(managers[i].name, name))
			return &managers[i];
	return NULL;
}

bool tool_is_installable(const char *program)
{
	return find_tool(program) != NULL;
}

bool script_install(struct buf *script, const char *program, const json_t *facts,
                    const char **package, struct error *err)
{
	const struct tool *tool = find_tool(program);
	const struct manager *manager = find_manager(field_text(facts, "package_manager"));
	const char *sudo = field_is(facts, "sudo", "root") ? "" : "sudo";

	if (!tool)
		return failure(
			err, REASON_TOOL_MISSING,
			"%s is not among the tools that are installed automatically. Install "
			"it on the VM yourself.",
			program);
	if (!manager)
		return failure(
			err, REASON_TOOL_MISSING,
			"Test found no package manager that could install %s (apt, dnf, yum, "
			"apk, zypper or pacman). Install it on the VM yourself.",
			program);
	if (field_is(facts, "sudo", "none"))
		return failure(
			err, REASON_TOOL_MISSING,
			"Installing %s needs root, and Test found that the VM's account can't "
			"use sudo. Install it yourself, or grant sudo and Test again.",
			program);
	*package = tool->packages[manager->family];
	if (!*package)
		*package = tool->packages[DEBIAN];
	script_set(script, "manager", manager->name);
	script_set(script, "package", *package);
	script_set(script, "sudo", sudo);
	script_set_int(script, "would_change", INSTALL_WOULD_CHANGE);
	buf_adds(script, install_text);
	return true;
}
