#include "protocol/catalog/catalog.h"

#include "base/text.h"

#define HOST "host", FILTER_HOST, "A DNS name or an address", .required = true
#define PORT "port", FILTER_INTEGER, "The TCP port", .initial = "443", .min = 1, .max = 65535
#define WAIT \
	"wait_seconds", FILTER_INTEGER, "How long to wait for each answer", .initial = "5", \
									    .min = 1, .max = 10
#define NAME_STARTS "name_prefix", FILTER_TEXT, .help = "Only names that start with this"
#define AS_AZURE_SEES_IT \
	"This is Azure's configuration, as far as the scope's identity may read it. "

static const struct operation operations[] = {
	{
		.name = "net.reach",
		.summary = "Try DNS, ICMP, TCP, TLS and HTTP in turn, and name what fails first",
		.example = "host=vault.corp.example port=443",
		.caveat = "One attempt from the VM's account, without any proxy. It doesn't prove "
			  "that an application, with its own proxy, trust store and credentials, "
			  "gets through.",
		.filters = {{HOST},
                            {PORT},
                            {"protocol", FILTER_CHOICE,
                             "What the port must speak; auto goes by the port and its answers",
                             .initial = "auto", .choices = "auto|https|http|tls|tcp"},
                            {WAIT}},
		.columns = {{"step", COLUMN_TEXT},
                            {"ok", COLUMN_BOOLEAN},
                            {"status", COLUMN_TEXT},
                            {"duration_ms", COLUMN_INTEGER},
                            {"detail", COLUMN_TEXT},
                            {"cause", COLUMN_TEXT}},
		.script = PART_PROBES | PART_REACH,
	},
	{
		.name = "net.dns",
		.summary =
			"Compare resolvers: the CNAME chain, the answer, and whether it is private",
		.example = "host=vault.corp.example resolvers=system,10.0.0.2",
		.caveat = "Answers may be cached. A private address doesn't prove that it is the "
			  "right one, or that it can be reached.",
		.filters = {{HOST},
                            {"resolvers", FILTER_RESOLVERS,
                             .help = "Up to 4 of system, ADDRESS or ADDRESS:PORT, between commas; "
                                     "by default system and those in resolv.conf"},
                            {WAIT}},
		.columns = {{"resolver", COLUMN_TEXT},
                            {"status", COLUMN_TEXT},
                            {"addresses", COLUMN_LIST},
                            {"private", COLUMN_BOOLEAN},
                            {"cnames", COLUMN_LIST}},
		.script = PART_PROBES | PART_DNS,
	},
	{
		.name = "net.tls",
		.summary = "Show a server's certificate chain, its expiry, and whether the VM "
			   "trusts it",
		.example = "host=vault.corp.example",
		.caveat =
			"Trust is judged by the VM's system store. Revocation and the strength of "
			"ciphers are not checked.",
		.filters = {{HOST},
                            {PORT},
                            {"server_name", FILTER_HOST,
                             .help = "The name to ask for and verify, if it is not the host"},
                            {WAIT}},
		.columns = {{"depth", COLUMN_INTEGER},
                            {"subject", COLUMN_TEXT},
                            {"issuer", COLUMN_TEXT},
                            {"not_after", COLUMN_TIME},
                            {"days_left", COLUMN_INTEGER},
                            {"names", COLUMN_LIST},
                            {"not_before", COLUMN_TIME},
                            {"sha256", COLUMN_TEXT}},
		.script = PART_PROBES | PART_TLS,
	},
	{
		.name = "net.route",
		.summary = "Show the route to a host, and the hops on the way",
		.example = "host=10.1.0.4 max_hops=8",
		.caveat = "A silent hop is no fault: many routers, and most cloud networks, don't "
			  "answer traces. Routes that the cloud applies are not visible on the VM.",
		.filters = {{HOST},
                            {"max_hops", FILTER_INTEGER, "How far to trace; 0 sends nothing",
                             .initial = "12", .max = 30}},
		.columns = {{"kind", COLUMN_TEXT},
                            {"hop", COLUMN_INTEGER},
                            {"address", COLUMN_TEXT},
                            {"gateway", COLUMN_TEXT},
                            {"interface", COLUMN_TEXT},
                            {"source", COLUMN_TEXT},
                            {"rtt_ms", COLUMN_NUMBER}},
		.script = PART_PROBES | PART_ROUTE,
	},
	{
		.name = "net.ports",
		.summary = "List listening TCP and UDP ports",
		.example = "protocol=tcp",
		.caveat = "Only the account's own network namespace, and its own processes' names. "
			  "A port that listens may still be blocked by a firewall.",
		.filters = {{"protocol", FILTER_CHOICE, "Only this protocol", .choices = "tcp|udp"},
                            {"port", FILTER_INTEGER, "Only this port", .min = 1, .max = 65535}},
		.columns = {{"protocol", COLUMN_TEXT},
                            {"address", COLUMN_TEXT},
                            {"port", COLUMN_INTEGER},
                            {"uid", COLUMN_INTEGER},
                            {"pid", COLUMN_INTEGER},
                            {"process", COLUMN_TEXT}},
		.script = PART_PORTS,
	},
	{
		.name = "host.triage",
		.summary = "Check load, memory, pressure, disks, inodes and services at a glance",
		.example = "",
		.caveat = "A few measures against fixed thresholds, at one moment. Without a "
			  "warning, the VM may still be unhealthy.",
		.columns = {{"check", COLUMN_TEXT},
                            {"status", COLUMN_TEXT},
                            {"value", COLUMN_NUMBER},
                            {"unit", COLUMN_TEXT},
                            {"detail", COLUMN_TEXT}},
		.script = PART_MEMORY | PART_DISKS | PART_SERVICES,
	},
	{
		.name = "host.processes",
		.summary = "List the processes that use the most memory or CPU",
		.example = "sort=cpu limit=10",
		.caveat =
			"Only what the VM's account may see. cpu_percent is the average over each "
			"process's life, not its use now.",
		.filters = {{"name", FILTER_WORD, .help = "Only names that contain this"},
                            {"sort", FILTER_CHOICE, "What comes first", .initial = "memory",
                             .choices = "memory|cpu"}},
		.columns = {{"pid", COLUMN_INTEGER},
                            {"user", COLUMN_TEXT},
                            {"name", COLUMN_TEXT},
                            {"cpu_percent", COLUMN_NUMBER},
                            {"rss_bytes", COLUMN_INTEGER},
                            {"command", COLUMN_COMMAND},
                            {"state", COLUMN_TEXT},
                            {"ppid", COLUMN_INTEGER},
                            {"age_seconds", COLUMN_INTEGER}},
		.script = PART_PROCESSES,
	},
	{
		.name = "host.memory",
		.summary = "Show memory, swap, load, pressure and out-of-memory kills",
		.example = "",
		.caveat = "The kernel's figures for the whole machine. A service or container can "
			  "hit a limit of its own while memory is free.",
		.columns = {{"metric", COLUMN_TEXT},
                            {"value", COLUMN_NUMBER},
                            {"unit", COLUMN_TEXT}},
		.script = PART_MEMORY,
	},
	{
		.name = "host.disks",
		.summary = "List file systems by how full they are, of data or of inodes",
		.example = "min_percent=80",
		.caveat = "Free space doesn't prove that a write succeeds: quotas, permissions and "
			  "failing devices are not checked.",
		.filters = {{"min_percent", FILTER_INTEGER, "Only those at least this full",
                             .max = 100}},
		.columns = {{"mount", COLUMN_TEXT},
                            {"used_percent", COLUMN_INTEGER},
                            {"inodes_percent", COLUMN_INTEGER},
                            {"available_bytes", COLUMN_INTEGER},
                            {"size_bytes", COLUMN_INTEGER},
                            {"read_only", COLUMN_BOOLEAN},
                            {"type", COLUMN_TEXT},
                            {"device", COLUMN_TEXT}},
		.script = PART_DISKS,
	},
	{
		.name = "host.services",
		.summary = "List the services that have failed",
		.example = "",
		.caveat = "Only what systemd or OpenRC marks as failed. A service that is stopped, "
			  "hung or restarting in a loop is not listed.",
		.columns = {{"unit", COLUMN_TEXT},
                            {"state", COLUMN_TEXT},
                            {"description", COLUMN_TEXT}},
		.script = PART_SERVICES,
	},
	{
		.name = "host.log",
		.summary = "Read a unit's recent log, newest first",
		.example = "unit=nginx minutes=15 priority=warning",
		.caveat = "Only what the VM's account may read, and what the unit sends to the "
			  "system's log. A mistyped unit looks like a quiet one.",
		.filters = {{"unit", FILTER_WORD, "The unit, such as nginx or ssh.service",
                             .required = true},
                            {"minutes", FILTER_INTEGER, "How far back to look", .initial = "60",
                             .min = 1, .max = 10080},
                            {"priority", FILTER_CHOICE, "Only this or worse",
                             .choices = "crit|err|warning|notice|info"}},
		.columns = {{"time", COLUMN_TIME}, {"message", COLUMN_TEXT}},
		.script = PART_LOG,
	},
	{
		.name = "entra.users",
		.summary = "List the tenant's users",
		.example = "name_prefix=Ada enabled=true",
		.caveat = "The directory's entries only. They don't show who can sign in, or what "
			  "anyone may do.",
		.filters = {{NAME_STARTS, .excludes = "principal_name"},
                            {"principal_name", FILTER_TEXT, .help = "Only this sign-in name"},
                            {"enabled", FILTER_BOOLEAN, .help = "Only enabled, or disabled, ones"}},
		.columns = {{"name", COLUMN_TEXT},
                            {"principal_name", COLUMN_TEXT},
                            {"enabled", COLUMN_BOOLEAN},
                            {"type", COLUMN_TEXT},
                            {"id", COLUMN_TEXT}},
		.origin = ORIGIN_GRAPH,
		.path = "users?$select=id,displayName,userPrincipalName,accountEnabled,userType",
	},
	{
		.name = "entra.groups",
		.summary = "List the tenant's groups",
		.example = "name_prefix=ops",
		.caveat = "Neither members nor what a group gives access to are read.",
		.filters = {{NAME_STARTS}},
		.columns = {{"name", COLUMN_TEXT},
                            {"security", COLUMN_BOOLEAN},
                            {"mail", COLUMN_BOOLEAN},
                            {"types", COLUMN_LIST},
                            {"id", COLUMN_TEXT}},
		.origin = ORIGIN_GRAPH,
		.path = "groups?$select=id,displayName,securityEnabled,mailEnabled,groupTypes",
	},
	{
		.name = "entra.applications",
		.summary = "List the tenant's application registrations",
		.example = "name_prefix=billing",
		.caveat = "Registrations only: neither service principals, managed identities nor "
			  "permissions are read.",
		.filters = {{NAME_STARTS, .excludes = "app_id"},
                            {"app_id", FILTER_GUID, .help = "Only this application (client) id"}},
		.columns = {{"name", COLUMN_TEXT},
                            {"app_id", COLUMN_TEXT},
                            {"audience", COLUMN_TEXT},
                            {"created_at", COLUMN_TIME}},
		.origin = ORIGIN_GRAPH,
		.path = "applications?$select=appId,displayName,signInAudience,createdDateTime",
	},
	{
		.name = "entra.credentials",
		.summary = "List applications' secrets and certificates, with their expiry",
		.example = "expires_within_days=30",
		.caveat = "It doesn't show which credential is in use. Federated credentials, and "
			  "those of service principals, are not read.",
		.filters = {{NAME_STARTS, .excludes = "app_id"},
                            {"app_id", FILTER_GUID, .help = "Only this application (client) id"},
                            {"expires_within_days", FILTER_INTEGER,
                             "Only those that have expired, or will within this time",
                             .max = 3650}},
		.columns = {{"application", COLUMN_TEXT},
                            {"kind", COLUMN_TEXT},
                            {"name", COLUMN_TEXT},
                            {"expires_at", COLUMN_TIME},
                            {"days_left", COLUMN_INTEGER},
                            {"app_id", COLUMN_TEXT},
                            {"key_id", COLUMN_TEXT}},
		.origin = ORIGIN_GRAPH,
		.path = "applications?$select=appId,displayName,passwordCredentials,keyCredentials",
		/* With their certificates, applications are large. */
		.page_size = 200,
	},
	{
		.name = "azure.resources",
		.summary = "List the resources in the scope's resource group",
		.example = "type=Microsoft.KeyVault/vaults",
		.caveat = AS_AZURE_SEES_IT "It says nothing about health.",
		.filters = {{NAME_STARTS},
                            {"type", FILTER_WORD, .help = "Only this resource type"}},
		.columns = {{"name", COLUMN_TEXT},
                            {"type", COLUMN_TEXT},
                            {"location", COLUMN_TEXT}},
		.origin = ORIGIN_RESOURCE_MANAGER,
		.path = "resources?api-version=2021-04-01",
	},
	{
		.name = "azure.vms",
		.summary = "List the virtual machines",
		.example = "name_prefix=web",
		.caveat = AS_AZURE_SEES_IT "A VM that is provisioned may be powered off.",
		.filters = {{NAME_STARTS}},
		.columns = {{"name", COLUMN_TEXT},
                            {"size", COLUMN_TEXT},
                            {"os", COLUMN_TEXT},
                            {"provisioning", COLUMN_TEXT},
                            {"location", COLUMN_TEXT},
                            {"interfaces", COLUMN_LIST}},
		.origin = ORIGIN_RESOURCE_MANAGER,
		.path = "providers/Microsoft.Compute/virtualMachines?api-version=2024-07-01",
	},
	{
		.name = "azure.private_endpoints",
		.summary = "List private endpoints, their targets and whether each is approved",
		.example = "name_prefix=vault",
		.caveat = AS_AZURE_SEES_IT "An approved endpoint doesn't prove that a VM resolves "
					   "or reaches it: try net.dns and net.reach.",
		.filters = {{NAME_STARTS}},
		.columns = {{"name", COLUMN_TEXT},
                            {"target", COLUMN_TEXT},
                            {"status", COLUMN_TEXT},
                            {"addresses", COLUMN_LIST},
                            {"fqdns", COLUMN_LIST},
                            {"groups", COLUMN_LIST},
                            {"subnet", COLUMN_TEXT}},
		.origin = ORIGIN_RESOURCE_MANAGER,
		.path = "providers/Microsoft.Network/privateEndpoints?api-version=2024-05-01",
	},
	{
		.name = "azure.private_dns_zones",
		.summary =
			"List private DNS zones, with their numbers of records and network links",
		.example = "name_prefix=privatelink",
		.caveat =
			AS_AZURE_SEES_IT "A zone with links may not be linked to the network that "
					 "matters, and zones often live in another resource group.",
		.filters = {{NAME_STARTS}},
		.columns = {{"name", COLUMN_TEXT},
                            {"record_sets", COLUMN_INTEGER},
                            {"network_links", COLUMN_INTEGER},
                            {"provisioning", COLUMN_TEXT}},
		.origin = ORIGIN_RESOURCE_MANAGER,
		.path = "providers/Microsoft.Network/privateDnsZones?api-version=2020-06-01",
	},
	{
		.name = "azure.security_rules",
		.summary =
			"List the rules of network security groups, in the order that they apply",
		.example = "direction=outbound access=deny",
		.caveat = AS_AZURE_SEES_IT "These are not a VM's effective rules, and they don't "
					   "prove that traffic passes or that anything is secure.",
		.filters = {{"name_prefix", FILTER_TEXT,
                             .help = "Only groups that start with this"},
                            {"direction", FILTER_CHOICE, "Only this direction",
                             .choices = "inbound|outbound"},
                            {"access", FILTER_CHOICE, "Only this effect", .choices = "allow|deny"}},
		.columns = {{"group", COLUMN_TEXT},
                            {"direction", COLUMN_TEXT},
                            {"priority", COLUMN_INTEGER},
                            {"access", COLUMN_TEXT},
                            {"protocol", COLUMN_TEXT},
                            {"sources", COLUMN_LIST},
                            {"destinations", COLUMN_LIST},
                            {"ports", COLUMN_LIST},
                            {"name", COLUMN_TEXT},
                            {"source_ports", COLUMN_LIST}},
		.origin = ORIGIN_RESOURCE_MANAGER,
		.path = "providers/Microsoft.Network/networkSecurityGroups?api-version=2024-05-01",
	},
};

_Static_assert(ARRAY_LEN(operations) <= MAX_OPERATIONS, "raise MAX_OPERATIONS");

const struct operation *operation_at(size_t index)
{
	return index < ARRAY_LEN(operations) ? &operations[index] : NULL;
}

const struct operation *operation_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(operations); i++)
		if (text_equal(operations[i].name, name))
			return &operations[i];
	return NULL;
}

const struct filter *operation_filter(const struct operation *operation, const char *name)
{
	for (const struct filter *filter = operation->filters; filter->name; filter++)
		if (text_equal(filter->name, name))
			return filter;
	return NULL;
}

const char *operation_scope_kind(const struct operation *operation)
{
	return operation->origin == ORIGIN_VM ? "vm" : "azure";
}
