/* How the answer to each operation becomes rows. */
#pragma once

#include "catalog/report.h"

enum {
	EXPIRY_WARNING_DAYS = 30
};

typedef void transcript_reader(struct report *report, const struct transcript *transcript);
typedef void item_reader(struct report *report, const json_t *item);

/*
 * Further GETs below the scope's resource group. Each result is borrowed. It is NULL after a
 * failure, which err then explains.
 */
struct lookup {
	const json_t *(*list)(void *context, const char *path, struct error *err);
	const json_t *(*get)(void *context, const char *path, struct error *err);
	void *context;
};

struct reader {
	const char *operation;

	/* On a VM. */
	transcript_reader *parse;
	bool prints_prose; /* a secret may span its lines */

	/* In a cloud. Optional: adds to an item what Azure keeps in other resources. */
	void (*add_details)(struct report *report, json_t *item, const struct lookup *lookup);
	item_reader *take_item;
	void (*sum_up)(struct report *report); /* optional, once the rows are in */
};

/* Every operation has one. */
const struct reader *reader_of(const struct operation *operation);

/* read_reach.c, read_network.c and read_host.c */
transcript_reader read_reach, read_tls;
transcript_reader read_dns, read_route, read_ports;
transcript_reader read_triage, read_processes, read_memory, read_disks, read_services, read_log;

/* Whether text is an address that the Internet doesn't route. */
bool address_is_private(const char *text);

/* azure.c */
void sum_up_credentials(struct report *report);
void add_endpoint_details(struct report *report, json_t *item, const struct lookup *lookup);
item_reader take_user, take_group, take_application, take_credentials;
item_reader take_resource, take_virtual_machine, take_private_endpoint, take_private_zone,
	take_security_group;
