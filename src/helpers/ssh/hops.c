#include "helpers/ssh/hops.h"

#include <string.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "helpers/common/calls.h"
#include "helpers/ssh/dial.h"
#include "helpers/ssh/handshake.h"
#include "helpers/ssh/login.h"

bool hops_look_up(struct hops *hops, const struct vm *vm, struct buf *address, struct error *err)
{
	char number[NI_MAXHOST] = "";

	hops->addresses = dial_lookup(vm, err);
	if (!hops->addresses)
		return false;
	getnameinfo(hops->addresses->ai_addr, hops->addresses->ai_addrlen, number, sizeof(number),
	            NULL, 0, NI_NUMERICHOST);
	buf_adds(address, number);
	return true;
}

static struct deadline deadline_of(const struct hops *hops, const struct ssh_request *hop)
{
	return (struct deadline){clock_steady_ms() + hop->ms_left, hops->hangup_fd};
}

static struct link *open_socket(const struct hops *hops, const struct ssh_request *hop,
                                struct error *err)
{
	struct deadline deadline = deadline_of(hops, hop);
	int fd = dial_connect(hop->vm, hops->addresses, deadline, err);

	if (fd < 0)
		return NULL;
	/* Before the peer's first byte is read: from here on, no file and no other socket. */
	if (!calls_limit(hops->offline, err)) {
		close(fd);
		return NULL;
	}
	return link_over_socket(fd, deadline);
}

static void explain_tunnel(const struct hops *hops, const struct vm *vm, struct error *err)
{
	const char *jump = hops->entered_name;
	char *detail = NULL;

	libssh2_session_last_error(hops->entered->session, &detail, NULL, 0);
	if (hops->entered->why == WAIT_TIMED_OUT)
		dial_failure(
			err, vm,
			"timed out after %d s through %s. Check that the VM is up, and that no "
			"firewall between them drops the port.",
			CONNECT_TIMEOUT_SECONDS, jump);
	else if (hops->entered->lost)
		dial_failure(err, vm, "the jump host %s closed the connection. See its log.", jump);
	else if (strstr(detail, "prohibited"))
		dial_failure(
			err, vm,
			"the jump host %s refuses to forward. Check AllowTcpForwarding and "
			"PermitOpen in its sshd_config, and the options of its authorized key.",
			jump);
	else
		dial_failure(err, vm,
		             "the jump host %s can't reach it. Check the name and port as %s sees "
		             "them, and that sshd is running.",
		             jump, jump);
}

static struct link *open_tunnel(const struct hops *hops, const struct ssh_request *hop,
                                struct error *err)
{
	struct link *outer = hops->entered;
	LIBSSH2_CHANNEL *tunnel;

	link_begin(outer, deadline_of(hops, hop));
	do
		tunnel = libssh2_channel_direct_tcpip(outer->session, hop->vm->host, hop->vm->port);
	while (!tunnel && link_would_block(outer) && link_retry(outer));
	if (tunnel)
		return link_over_tunnel(outer, tunnel);
	explain_tunnel(hops, hop->vm, err);
	return NULL;
}

void hops_greet(struct hops *hops, const struct ssh_request *hop, struct ssh_greeting *greeting)
{
	*greeting = (struct ssh_greeting){.result = HANDSHAKE_FAILED};
	link_free(hops->greeted);
	if (hops->entered)
		hops->greeted = open_tunnel(hops, hop, &greeting->error);
	else
		hops->greeted = open_socket(hops, hop, &greeting->error);
	if (hops->greeted)
		handshake_run(hops->greeted, hop->vm, hop->wanted, greeting);
}

bool hops_log_in(struct hops *hops, const struct ssh_request *hop, struct error *err)
{
	link_begin(hops->greeted, deadline_of(hops, hop));
	if (!login_run(hops->greeted, hop->vm, &hop->credential, err))
		return false;
	hops->entered = hops->greeted;
	hops->greeted = NULL;
	replace_string(&hops->entered_name, hop->vm->name);
	return true;
}

void hops_close(struct hops *hops)
{
	link_free(hops->greeted);
	link_free_route(hops->entered);
	hops->greeted = hops->entered = NULL;
}
