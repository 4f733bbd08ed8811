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

/* Gives the process that holds the answer, or NULL. */
static struct ssh_connection *ask_once(const struct ssh_request *request, struct message *answer,
                                       struct error *err)
{
	bool is_slow = request->credential.secrets[SECRET_PASSPHRASE].len;
	struct deadline deadline = {clock_steady_ms() + (is_slow ? KEY_MS : ANSWER_MS), cancel_fd};
	struct ssh_connection *process = ssh_connection_new(err);

	if (!process)
		return NULL;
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

static bool ask_for_key(const struct ssh_request *request, struct credential *credential,
                        struct buf *public_key, struct error *err)
{
	struct message answer;
	struct ssh_connection *process = ask_once(request, &answer, err);

	if (!process)
		return false;
	return finish(process,
	              ssh_key_read(answer.fields, &credential->secrets[SECRET_KEY], public_key),
	              err);
}

bool ssh_key_check(struct credential *credential, struct buf *public_key, struct error *err)
{
	struct ssh_request request = {.type = SSH_CHECK_KEY, .credential = *credential};

	request.credential.secrets[SECRET_PASSWORD] = SECRET_BUF;
	return ask_for_key(&request, credential, public_key, err);
}

bool ssh_key_generate(struct credential *credential, const char *comment, struct buf *public_key,
                      struct error *err)
{
	struct ssh_request request = {.type = SSH_GENERATE_KEY,
	                              .text = {.data = (char *)comment, .len = strlen(comment)}};

	return ask_for_key(&request, credential, public_key, err);
}

bool ssh_known_host_find(const struct buf *known_hosts, struct vm *vm, struct known_host *found,
                         struct error *err)
{
	struct ssh_request request = {.type = SSH_FIND_HOST, .vm = vm, .text = *known_hosts};
	struct message answer;
	struct ssh_connection *process = ask_once(&request, &answer, err);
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
	struct ssh_request request = {.type = SSH_ASK_LIBRARY};
	struct message answer;
	struct ssh_connection *process = ask_once(&request, &answer, err);

	if (!process)
		return false;
	return finish(process, ssh_library_read(answer.fields, library), err);
}
