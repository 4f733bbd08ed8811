#include "core/ssh/keys.h"

#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "core/ssh/connection.h"

enum {
	ANSWER_MS = 20 * 1000,
	/* A passphrase may ask for 2000 rounds of bcrypt. */
	KEY_MS = 5 * 60 * 1000,
};

static int cancel_fd = -1;

void ssh_keys_start(void)
{
	cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void ssh_keys_stop(void)
{
	eventfd_write(cancel_fd, 1);
}

/* Gives the process that holds the answer, or NULL. It releases the request's fields. */
static struct ssh_connection *ask_once(struct message request, int64_t ms, struct message *answer,
                                       struct error *err)
{
	struct deadline deadline = {clock_steady_ms() + ms, cancel_fd};
	struct ssh_connection *process = ssh_connection_new(err);

	if (!process) {
		json_decref(request.fields);
		return NULL;
	}
	if (ssh_connection_ask(process, request, deadline, answer, err))
		return process;
	ssh_connection_free(process);
	return NULL;
}

static bool finish(struct ssh_connection *process, bool understood, struct error *err)
{
	if (!understood)
		ssh_connection_lose(process, WAIT_READY, err);
	ssh_connection_free(process);
	return understood;
}

static bool ask_for_key(struct message request, int64_t ms, struct credential *credential,
                        struct buf *public_key, struct error *err)
{
	struct message answer;
	struct ssh_connection *process = ask_once(request, ms, &answer, err);

	if (!process)
		return false;
	return finish(process,
	              ssh_key_read(answer.fields, &credential->secrets[SECRET_KEY], public_key),
	              err);
}

bool ssh_key_check(struct credential *credential, struct buf *public_key, struct error *err)
{
	struct message request = {.type = SSH_CHECK_KEY, .fields = json_object()};
	struct credential of_key = *credential;

	of_key.secrets[SECRET_PASSWORD] = SECRET_BUF;
	ssh_credential_add(request.fields, &of_key);
	return ask_for_key(request, credential->secrets[SECRET_PASSPHRASE].len ? KEY_MS : ANSWER_MS,
	                   credential, public_key, err);
}

bool ssh_key_generate(struct credential *credential, const char *comment, struct buf *public_key,
                      struct error *err)
{
	struct message request = {SSH_GENERATE_KEY, NULL, comment, strlen(comment)};

	return ask_for_key(request, ANSWER_MS, credential, public_key, err);
}

bool ssh_known_host_find(const struct buf *known_hosts, const struct vm *vm,
                         struct known_host *found, struct error *err)
{
	struct message answer, request = {SSH_FIND_HOST, ssh_hop_write(vm, NULL, 0),
	                                  known_hosts->data, known_hosts->len};
	struct ssh_connection *process = ask_once(request, ANSWER_MS, &answer, err);
	struct key_summary key;

	if (!process)
		return false;
	if (!finish(process, ssh_host_key_read(answer.fields, &key), err))
		return false;
	snprintf(found->type, sizeof(found->type), "%s", key.type->name);
	snprintf(found->fingerprint, sizeof(found->fingerprint), "%s", key.fingerprint);
	return true;
}

bool ssh_library_ask(struct ssh_library *library, struct error *err)
{
	struct message answer, request = {.type = SSH_ASK_LIBRARY};
	struct ssh_connection *process = ask_once(request, ANSWER_MS, &answer, err);

	if (!process)
		return false;
	return finish(process, ssh_library_read(answer.fields, library), err);
}
