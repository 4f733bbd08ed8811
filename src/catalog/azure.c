/* The rows in the answers of Microsoft Graph and Resource Manager. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "catalog/readers.h"
#include "protocol/catalog/request.h"

#define NETWORK "providers/Microsoft.Network/"
#define NETWORK_VERSION "?api-version=2024-05-01"

/* By a path such as properties.subnet.id; borrowed. */
static json_t *find(const json_t *item, const char *path)
{
	size_t len = strcspn(path, ".");
	json_t *value = json_object_getn(item, path, len);

	while (path[len]) {
		path += len + 1;
		len = strcspn(path, ".");
		value = json_object_getn(value, path, len);
	}
	return value;
}

static json_t *get(const json_t *item, const char *path)
{
	return json_incref(find(item, path));
}

/* The last part of a resource's id. */
static json_t *name_in_id(const json_t *item, const char *path)
{
	const char *id = json_string_value(find(item, path));

	return cell_text(id && strrchr(id, '/') ? strrchr(id, '/') + 1 : id);
}

void take_user(struct report *report, const json_t *item)
{
	report_row(report, get(item, "displayName"), get(item, "userPrincipalName"),
	           get(item, "accountEnabled"), get(item, "userType"), get(item, "id"));
}

void take_group(struct report *report, const json_t *item)
{
	report_row(report, get(item, "displayName"), get(item, "securityEnabled"),
	           get(item, "mailEnabled"), get(item, "groupTypes"), get(item, "id"));
}

void take_application(struct report *report, const json_t *item)
{
	report_row(report, get(item, "displayName"), get(item, "appId"),
	           get(item, "signInAudience"), get(item, "createdDateTime"));
}

void take_credentials(struct report *report, const json_t *item)
{
	static const char *const kinds[][2] = {{"passwordCredentials", "secret"},
	                                       {"keyCredentials", "certificate"}};
	int64_t days = plan_number(report->plan, "expires_within_days", -1);
	int64_t horizon = days < 0 ? INT64_MAX : report->observed_at + days * 24 * 3600 * 1000;
	const json_t *credential;
	size_t i;

	for (size_t kind = 0; kind < ARRAY_LEN(kinds); kind++)
		json_array_foreach (find(item, kinds[kind][0]), i, credential) {
			int64_t end = moment_of(field_text(credential, "endDateTime"));

			if (end <= horizon)
				report_row(report, get(item, "displayName"),
				           json_string(kinds[kind][1]),
				           get(credential, "displayName"), cell_time(end),
				           cell_days_left(report, end), get(item, "appId"),
				           get(credential, "keyId"));
		}
}

void sum_up_credentials(struct report *report)
{
	size_t expired = 0, expiring = 0, i;
	const json_t *row;

	json_array_foreach (report->rows, i, row) {
		int64_t days = field_int(row, "days_left", INT64_MAX);

		expired += days < 0;
		expiring += days >= 0 && days < EXPIRY_WARNING_DAYS;
	}
	if (expired || expiring)
		report_summary(
			report, true, "Of %zu listed: %zu expired, %zu expiring within %d days.",
			json_array_size(report->rows), expired, expiring, EXPIRY_WARNING_DAYS);
}

/* Resource Manager has no such filter of its own, and its names ignore case. */
static bool is_named_as_asked(const struct report *report, const json_t *item)
{
	const char *prefix = plan_text(report->plan, "name_prefix");

	return !prefix || strncasecmp(field_text_or(item, "name", ""), prefix, strlen(prefix)) == 0;
}

void take_resource(struct report *report, const json_t *item)
{
	if (is_named_as_asked(report, item))
		report_row(report, get(item, "name"), get(item, "type"), get(item, "location"));
}

void take_virtual_machine(struct report *report, const json_t *item)
{
	const json_t *properties = find(item, "properties"), *interface;
	size_t i;

	if (!is_named_as_asked(report, item))
		return;

	json_t *interfaces = json_array();

	json_array_foreach (find(properties, "networkProfile.networkInterfaces"), i, interface)
		json_array_append_new(interfaces, name_in_id(interface, "id"));
	report_row(report, get(item, "name"), get(properties, "hardwareProfile.vmSize"),
	           get(properties, "storageProfile.osDisk.osType"),
	           get(properties, "provisioningState"), get(item, "location"), interfaces);
}

/* Only a name is taken from Azure's answer, so the request stays within the scope. */
static char *network_path(const char *type, const char *name, const char *below)
{
	struct buf path = {0};

	buf_addf(&path, NETWORK "%s/", type);
	percent_encode(&path, name);
	buf_addf(&path, "%s" NETWORK_VERSION, below);
	return buf_take(&path);
}

/* One list serves every endpoint. An interface that it lacks is asked for by itself. */
static const json_t *find_interface(const struct lookup *lookup, const char *id, struct error *err)
{
	const json_t *all =
		lookup->list(lookup->context, NETWORK "networkInterfaces" NETWORK_VERSION, err);
	const char *name = strrchr(id, '/') ? strrchr(id, '/') + 1 : id;
	const json_t *interface;
	size_t i;

	json_array_foreach (all, i, interface)
		if (strcasecmp(field_text_or(interface, "name", ""), name) == 0)
			return interface;

	char *path = network_path("networkInterfaces", name, "");

	interface = lookup->get(lookup->context, path, err);
	free(path);
	return interface;
}

/* With a private DNS zone group, the endpoint itself holds neither its address nor its names. */
void add_endpoint_details(struct report *report, json_t *item, const struct lookup *lookup)
{
	const json_t *references = find(item, "properties.networkInterfaces"), *reference;
	const char *name = field_text_or(item, "name", "");
	struct error err;
	size_t i;

	if (!is_named_as_asked(report, item) ||
	    (!json_array_size(references) &&
	     json_array_size(find(item, "properties.customDnsConfigs"))))
		return;

	json_t *interfaces = json_array();

	json_array_foreach (references, i, reference) {
		const json_t *interface =
			find_interface(lookup, field_text_or(reference, "id", ""), &err);

		if (interface)
			json_array_append_new(interfaces, json_deep_copy(interface));
		else
			report_gap(report,
			           "Addresses may be missing: the network interface of %s could "
			           "not be read. %s",
			           name, err.message);
	}
	json_object_set_new(item, "interfaces", interfaces);

	char *path = network_path("privateEndpoints", name, "/privateDnsZoneGroups");
	const json_t *groups = lookup->list(lookup->context, path, &err);

	if (groups)
		json_object_set_new(item, "zoneGroups", json_deep_copy(groups));
	else
		report_gap(report,
		           "Names may be missing: the DNS zone groups of %s could not be read. %s",
		           name, err.message);
	free(path);
}

/* Adds each text at path, where a [] stands for every item of a list, unless it is there already.
 */
static void gather(json_t *texts, const json_t *item, const char *path)
{
	const char *each = strstr(path, "[]");
	const json_t *value;
	size_t i;

	if (each) {
		char *list = xmemdup(path, (size_t)(each - path));

		json_array_foreach (find(item, list), i, value)
			gather(texts, value, each + strspn(each, "[]."));
		free(list);
		return;
	}

	const char *text = json_string_value(*path ? find(item, path) : item);

	if (!text || !*text)
		return;
	json_array_foreach (texts, i, value)
		if (strcasecmp(json_string_value(value), text) == 0)
			return;
	json_array_append_new(texts, json_text(text));
}

#define CUSTOM_DNS "properties.customDnsConfigs[]."
#define IP_CONFIGURATIONS "properties.ipConfigurations[].properties."
#define RECORD_SETS "zoneGroups[].properties.privateDnsZoneConfigs[].properties.recordSets[]."

void take_private_endpoint(struct report *report, const json_t *item)
{
	const json_t *properties = find(item, "properties");
	const json_t *link = json_array_get(find(properties, "privateLinkServiceConnections"), 0);

	if (!is_named_as_asked(report, item))
		return;
	if (!link)
		link = json_array_get(find(properties, "manualPrivateLinkServiceConnections"), 0);

	json_t *addresses = json_array(), *fqdns = json_array();

	gather(addresses, item, CUSTOM_DNS "ipAddresses[]");
	gather(addresses, item, IP_CONFIGURATIONS "privateIPAddress");
	gather(addresses, item, "interfaces[]." IP_CONFIGURATIONS "privateIPAddress");
	gather(addresses, item, RECORD_SETS "ipAddresses[]");
	gather(fqdns, item, CUSTOM_DNS "fqdn");
	gather(fqdns, item,
	       "interfaces[]." IP_CONFIGURATIONS "privateLinkConnectionProperties.fqdns[]");
	gather(fqdns, item, RECORD_SETS "fqdn");
	report_row(report, get(item, "name"), name_in_id(link, "properties.privateLinkServiceId"),
	           get(link, "properties.privateLinkServiceConnectionState.status"), addresses,
	           fqdns, get(link, "properties.groupIds"), name_in_id(properties, "subnet.id"));
}

void take_private_zone(struct report *report, const json_t *item)
{
	if (is_named_as_asked(report, item))
		report_row(report, get(item, "name"), get(item, "properties.numberOfRecordSets"),
		           get(item, "properties.numberOfVirtualNetworkLinks"),
		           get(item, "properties.provisioningState"));
}

/* A rule gives each of its ranges as one value, as a list, or as application security groups. */
static json_t *ranges(const json_t *rule, const char *one, const char *many, const char *groups)
{
	json_t *list = json_array(), *group;
	size_t i;

	if (*field_text_or(rule, one, ""))
		json_array_append(list, find(rule, one));
	json_array_extend(list, find(rule, many));
	json_array_foreach (find(rule, groups), i, group)
		json_array_append_new(list, name_in_id(group, "id"));
	return list;
}

static int in_order_applied(const void *a, const void *b)
{
	const json_t *left = find(*(json_t *const *)a, "properties");
	const json_t *right = find(*(json_t *const *)b, "properties");
	int64_t first = field_int(left, "priority", 0), second = field_int(right, "priority", 0);
	int order =
		strcmp(field_text_or(left, "direction", ""), field_text_or(right, "direction", ""));

	return order ? order : (first > second) - (first < second);
}

static bool is_as_asked(const struct report *report, const json_t *rule, const char *name)
{
	const char *wanted = plan_text(report->plan, name);

	return !wanted || strcasecmp(wanted, field_text_or(rule, name, "")) == 0;
}

void take_security_group(struct report *report, const json_t *item)
{
	const json_t *own = find(item, "properties.securityRules");
	const json_t *built_in = find(item, "properties.defaultSecurityRules");
	size_t owned = json_array_size(own), count = owned + json_array_size(built_in);

	if (!is_named_as_asked(report, item))
		return;

	json_t **rules = xcalloc(count, sizeof(*rules));

	for (size_t i = 0; i < count; i++)
		rules[i] = i < owned ? json_array_get(own, i) : json_array_get(built_in, i - owned);
	qsort(rules, count, sizeof(*rules), in_order_applied);
	for (size_t i = 0; i < count; i++) {
		const json_t *rule = find(rules[i], "properties");

		if (is_as_asked(report, rule, "direction") && is_as_asked(report, rule, "access"))
			report_row(
				report, get(item, "name"), get(rule, "direction"),
				get(rule, "priority"), get(rule, "access"), get(rule, "protocol"),
				ranges(rule, "sourceAddressPrefix", "sourceAddressPrefixes",
			               "sourceApplicationSecurityGroups"),
				ranges(rule, "destinationAddressPrefix",
			               "destinationAddressPrefixes",
			               "destinationApplicationSecurityGroups"),
				ranges(rule, "destinationPortRange", "destinationPortRanges", ""),
				get(rules[i], "name"),
				ranges(rule, "sourcePortRange", "sourcePortRanges", ""));
	}
	free(rules);
}
