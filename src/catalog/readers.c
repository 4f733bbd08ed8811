#include "catalog/readers.h"

#include <stdlib.h>

#include "base/text.h"

static const struct reader readers[] = {
	{"net.reach", .parse = read_reach},
	{"net.dns", .parse = read_dns},
	{"net.tls", .parse = read_tls},
	{"net.route", .parse = read_route},
	{"net.ports", .parse = read_ports},
	{"host.triage", .parse = read_triage},
	{"host.processes", .parse = read_processes},
	{"host.memory", .parse = read_memory},
	{"host.disks", .parse = read_disks},
	{"host.services", .parse = read_services},
	{"host.log", .parse = read_log, .prints_prose = true},
	{"entra.users", .take_item = take_user},
	{"entra.groups", .take_item = take_group},
	{"entra.applications", .take_item = take_application},
	{"entra.credentials", .take_item = take_credentials, .sum_up = sum_up_credentials},
	{"azure.resources", .take_item = take_resource},
	{"azure.vms", .take_item = take_virtual_machine},
	{"azure.private_endpoints", .add_details = add_endpoint_details,
         .take_item = take_private_endpoint},
	{"azure.private_dns_zones", .take_item = take_private_zone},
	{"azure.security_rules", .take_item = take_security_group},
};

const struct reader *reader_of(const struct operation *operation)
{
	for (size_t i = 0; i < ARRAY_LEN(readers); i++)
		if (text_equal(readers[i].operation, operation->name))
			return &readers[i];
	abort();
}
