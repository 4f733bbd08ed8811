/* What the table's rows call to build a query, and to turn an answer into rows. */
#pragma once

#include "catalog/report.h"

enum {
	EXPIRY_WARNING_DAYS = 30
};

typedef void transcript_reader(struct report *report, const struct transcript *transcript);
typedef void item_reader(struct report *report, const json_t *item);

/* read_reach.c, read_network.c and read_host.c */
transcript_reader read_reach, read_tls;
transcript_reader read_dns, read_route, read_ports;
transcript_reader read_triage, read_processes, read_memory, read_disks, read_services, read_log;

/* Whether text is an address that the Internet doesn't route. */
bool address_is_private(const char *text);

/* azure.c */
void sum_up_credentials(struct report *report);
void graph_query(struct buf *url, const struct plan *plan);
void resources_query(struct buf *url, const struct plan *plan);
void add_endpoint_details(struct report *report, json_t *item, const struct lookup *lookup);
item_reader take_user, take_group, take_application, take_credentials;
item_reader take_resource, take_virtual_machine, take_private_endpoint, take_private_zone,
	take_security_group;
