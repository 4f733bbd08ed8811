#include "kinds/ingress/ingress_launch.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "protocol/ingress.h"

enum {
	MOST_PEM_BYTES = 1024 * 1024,
	CONFIGURE_MS = 10 * 1000,
};

struct ingress_launch *ingress_launch_new(struct ingress *ingress)
{
	struct ingress_launch *launch = xmalloc(sizeof(*launch));

	*launch = (struct ingress_launch){
		.ingress = ingress,
		.address = ingress->address,
		.host = ingress->host,
		.certificate = ingress->certificate,
		.key = ingress->key ? ingress->key : ingress->certificate,
	};
	return launch;
}

/*
 * A capability that setcap gave sandboxvmd reaches a program that it starts only as an ambient one.
 * Those belong to a thread, so no other program gets it. Returns whether it must be taken back.
 */
static bool lend_low_ports(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct held[2];
	const unsigned mask = CAP_TO_MASK(CAP_NET_BIND_SERVICE);

	if (geteuid() == 0 || syscall(SYS_capget, &header, held) < 0)
		return false;
	if (!(held[0].permitted & mask))
		return false;
	if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_NET_BIND_SERVICE, 0, 0) != 0)
		return false;
	held[0].inheritable |= mask;
	if (syscall(SYS_capset, &header, held) < 0)
		return false;
	return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_BIND_SERVICE, 0, 0) == 0;
}

static bool start(struct ingress_launch *launch)
{
	bool lent = lend_low_ports();
	bool started = helper_start(&launch->process, HELPER_INGRESS, INGRESS_MOST_MESSAGE,
	                            NO_DEADLINE, &launch->err);

	if (lent)
		prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, CAP_NET_BIND_SERVICE, 0, 0);
	return started;
}

static bool read_pem(const char *setting, const char *path, struct buf *pem, struct error *err)
{
	if (read_file(path, MOST_PEM_BYTES, pem, err))
		return true;
	if (access(path, R_OK) < 0)
		return ingress_pem_failure(setting, path, strerror(errno), err);
	return ingress_pem_failure(setting, path, "it is not a file of at most 1 MiB", err);
}

static bool add_certificate(struct ingress_launch *launch, json_t *fields, struct buf *pem)
{
	set_text(fields, INGRESS_CERTIFICATE, launch->certificate);
	set_text(fields, INGRESS_KEY, launch->key);
	if (!read_pem("ingress_certificate", launch->certificate, pem, &launch->err))
		return false;
	set_int(fields, INGRESS_KEY_OFFSET, (int64_t)pem->len);
	return read_pem("ingress_key", launch->key, pem, &launch->err);
}

static bool configure(struct ingress_launch *launch, json_t *fields, const struct buf *pem)
{
	struct message request = {INGRESS_CONFIGURE, fields, pem->data, pem->len}, reply;

	if (!helper_call(&launch->process, &request, &reply,
	                 deadline_within(NO_DEADLINE, CONFIGURE_MS), &launch->err))
		return false;
	if (reply.type != INGRESS_DONE)
		return helper_failed(&launch->process, WAIT_READY, &launch->err);
	return true;
}

void ingress_launch_run(void *context)
{
	struct ingress_launch *launch = context;
	json_t *fields = json_object();
	struct buf pem = SECRET_BUF;

	set_text(fields, INGRESS_ADDRESS, launch->address);
	set_text(fields, INGRESS_HOST, launch->host);
	if (launch->certificate && !add_certificate(launch, fields, &pem))
		goto out;
	if (!start(launch))
		goto out;
	if (!configure(launch, fields, &pem))
		helper_stop(&launch->process);
out:
	buf_free(&pem);
	json_decref(fields);
}
