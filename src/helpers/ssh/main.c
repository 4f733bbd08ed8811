/*
 * sandboxvm-ssh: all that speaks SSH or reads its key files. The first process only forks. Each of
 * the others serves one connection, or one request about keys; see protocol/ssh_messages.h.
 */
#include <malloc.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "helpers/common/start.h"
#include "helpers/ssh/hops.h"
#include "helpers/ssh/key.h"
#include "helpers/ssh/run.h"
#include "helpers/ssh/tunnel.h"
#include "protocol/ssh_job.h"

static struct message_socket service;
static struct sock_fprog offline;
static struct hops hops = {.offline = &offline};
static struct runner runner = {.service = &service};

/* A request's handler fills the first two, or else the error. */
struct answer {
	json_t *fields;
	struct buf data;
	struct error error;
};

static bool tell_library(struct ssh_request *request UNUSED, struct answer *answer)
{
	answer->fields = ssh_library_write(libssh2_version(0), link_library_is_old());
	return true;
}

static bool make_key(struct ssh_request *request, struct answer *answer)
{
	struct credential *credential = &request->credential;
	struct buf public_key = {0};
	bool ok;

	if (request->type == SSH_GENERATE_KEY)
		ok = key_generate(credential, buf_str(&request->text), &public_key, &answer->error);
	else
		ok = key_check(credential, &public_key, &answer->error);
	if (ok)
		answer->fields = ssh_key_write(&credential->secrets[SECRET_KEY], &public_key);
	buf_free(&public_key);
	return ok;
}

static bool find_host(struct ssh_request *request, struct answer *answer)
{
	struct known_host found;

	if (!known_hosts_find(buf_str(&request->text), request->text.len, request->vm->host,
	                      request->vm->port, &found, &answer->error))
		return false;
	answer->fields = ssh_host_key_write(found.type, 0, found.fingerprint);
	return true;
}

static bool look_up(struct ssh_request *request, struct answer *answer)
{
	return hops_look_up(&hops, request->vm, &answer->data, &answer->error);
}

static bool greet(struct ssh_request *request, struct answer *answer)
{
	struct ssh_greeting greeting;

	hops_greet(&hops, request, &greeting);
	answer->fields = ssh_greeting_write(&greeting);
	return true;
}

/* Libraries leave bits of keys in their frames, and this process lives on with the connection. */
static __attribute__((noinline)) void wipe_stack(void)
{
	char used[64 * 1024];

	explicit_bzero(used, sizeof(used));
}

static bool log_in(struct ssh_request *request, struct answer *answer)
{
	bool entered = hops_log_in(&hops, request, &answer->error);

	wipe_stack();
	return entered;
}

static bool claim(struct ssh_request *request, struct answer *answer)
{
	vm_free(runner.vm);
	runner.vm = request->vm;
	request->vm = NULL;
	runner.was_warm = runner.connection != NULL;
	if (!runner.connection) {
		runner.connection = connection_new(hops.entered);
		hops.entered = NULL;
	}
	runner.connection->dialect = request->dialect;
	if (!connection_claim(runner.connection, runner.vm, runner.was_warm, runner.hangup_fd,
	                      &answer->error))
		return false;
	runner.connection->dialect = request->usual_dialect;
	return true;
}

/* Even without spares it needs that one channel, since libssh2 reads only on behalf of one. */
static bool start_shell(struct ssh_request *request, struct answer *answer)
{
	if (!claim(request, answer))
		return false;
	runner.connection->delivery.to_spares = request->wants_guard;
	if (runner.vm->spare_shells)
		runner.connection->claimed = NULL;
	else
		connection_release(runner.connection);
	malloc_trim(0);
	return true;
}

static const struct handler {
	bool (*handle)(struct ssh_request *request, struct answer *answer);
	bool is_offline; /* it needs no connection, so the process gives up the network first */
} handlers[] = {
	[SSH_ASK_LIBRARY] = {tell_library, true}, [SSH_CHECK_KEY] = {make_key, true},
	[SSH_GENERATE_KEY] = {make_key, true},    [SSH_FIND_HOST] = {find_host, true},
	[SSH_LOOK_UP] = {look_up, false},         [SSH_GREET] = {greet, false},
	[SSH_LOG_IN] = {log_in, false},           [SSH_CLAIM] = {claim, false},
	[SSH_START_SHELL] = {start_shell, false},
};

static void handle(const struct handler *handler, const struct message *message)
{
	struct ssh_request request;
	struct answer answer = {0};
	bool ok = true;

	ssh_request_read(message, &request);
	message_forget(&service);
	if (handler->is_offline)
		ok = calls_limit(&offline, &answer.error);
	if (ok)
		ok = handler->handle(&request, &answer);
	ssh_request_clear(&request);
	if (ok)
		helper_send(&service, &(struct message){SSH_DONE, answer.fields, answer.data.data,
		                                        answer.data.len});
	else
		helper_send_failure(&service, &answer.error);
	buf_free(&answer.data);
}

/* Meanwhile it answers an idle connection's server, and brings up its spare shells. */
static bool await_message(struct message *message)
{
	struct connection *connection = runner.connection;
	enum wait_result heard;

	if (!connection || connection->claimed)
		return message_receive(&service, message, NO_DEADLINE) == WAIT_READY;
	while ((heard = message_receive(&service, message, NO_WAIT)) == WAIT_TIMED_OUT) {
		struct pollfd fds[] = {{service.fd, POLLIN, 0},
		                       {connection->link->line->fd, POLLIN, 0}};

		if (!connection_tend(connection))
			return false;
		poll(fds, ARRAY_LEN(fds), -1);
	}
	return heard == WAIT_READY;
}

/* A message about a job that has just ended has no handler, and is passed over. */
static void serve(void)
{
	struct message message;

	while (await_message(&message)) {
		if (message.type == SSH_TUNNEL && hops.entered) {
			tunnel_serve(hops.entered, &service, hops.hangup_fd, &message);
			return;
		}
		if (message.type == SSH_RUN) {
			if (!run_job(&runner, &message))
				return;
		} else if (message.type < ARRAY_LEN(handlers) && handlers[message.type].handle) {
			handle(&handlers[message.type], &message);
		}
	}
}

/* The socket itself won't do for that, since any message makes it readable. */
static int watch_for_hangup(void)
{
	struct epoll_event hangup = {.events = EPOLLRDHUP};
	int fd = epoll_create1(EPOLL_CLOEXEC);

	if (epoll_ctl(fd, EPOLL_CTL_ADD, service.fd, &hangup) < 0)
		_exit(EXIT_FAILED);
	return fd;
}

/* Both fill large tables at their first use. Filled now, those are shared by every connection. */
static void load_libraries(void)
{
	struct mask_rules *rules = mask_rules_new();
	struct buf masked = {0};
	unsigned char byte;

	if (libssh2_init(0) != 0)
		abort();
	RAND_bytes(&byte, 1);
	RAND_priv_bytes(&byte, 1);
	EVP_MD_free(EVP_MD_fetch(NULL, "SHA256", NULL));
	EVP_MAC_free(EVP_MAC_fetch(NULL, "HMAC", NULL));
	EVP_CIPHER_free(EVP_CIPHER_fetch(NULL, "AES-128-CTR", NULL));
	EVP_KEYMGMT_free(EVP_KEYMGMT_fetch(NULL, "X25519", NULL));
	EVP_KEYEXCH_free(EVP_KEYEXCH_fetch(NULL, "X25519", NULL));
	EVP_SIGNATURE_free(EVP_SIGNATURE_fetch(NULL, "ED25519", NULL));
	mask_command(rules, "env name=value", strlen("env name=value"), &masked);
	buf_free(&masked);
	mask_rules_release(rules);
}

int main(int argc, char **argv UNUSED)
{
	struct error err;

	helper_begin(argc, &service);
	load_libraries();
	if (!calls_compile(0, &offline, &err)) {
		helper_send_failure(&service, &err);
		_exit(EXIT_FAILED);
	}
	helper_confine(&service, &(struct confinement){.abilities = CAN_FORK | CAN_LOOK_UP_NAMES |
	                                                            CAN_CONNECT});
	malloc_trim(0);
	helper_fork_on_request(&service);

	/* Every child starts with the parent's generator, and the fork ran no library's handlers.
	 */
	if (RAND_poll() != 1)
		_exit(EXIT_FAILED);
	hops.hangup_fd = runner.hangup_fd = watch_for_hangup();
	serve();
	connection_free(runner.connection);
	hops_close(&hops);
	_exit(EXIT_DONE);
}
