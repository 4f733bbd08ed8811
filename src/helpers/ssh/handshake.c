#include "helpers/ssh/handshake.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "helpers/ssh/dial.h"

enum {
	SSH_MSG_KEXINIT = 20,
	COOKIE_BYTES = 16,
	MAX_QUOTED_BYTES = 60
};

/* Fastest in libssh2 first. */
#define CIPHERS \
	"aes128-ctr,aes256-ctr,aes192-ctr,chacha20-poly1305@openssh.com,aes128-gcm@openssh.com," \
	"aes256-gcm@openssh.com"
#define MACS \
	"hmac-sha2-256-etm@openssh.com,hmac-sha2-256,hmac-sha2-512-etm@openssh.com,hmac-sha2-512," \
	"hmac-sha1-etm@openssh.com,hmac-sha1"

enum choice {
	CHOICE_KEX,
	CHOICE_HOST_KEY,
	CHOICE_CIPHER,
	CHOICE_MAC,
	CHOICE_COUNT
};

static const struct {
	int method;
	const char *noun;
	const char *allowed; /* or NULL for all that the library has */
	const char *newer;   /* what libssh2 1.11 adds */
	const char *remedy;  /* for sshd_config */
} choices[CHOICE_COUNT] = {
	{LIBSSH2_METHOD_KEX, "key exchange", NULL, "", "add curve25519-sha256 to KexAlgorithms"},
	{LIBSSH2_METHOD_HOSTKEY, "host key", NULL, "rsa-sha2-512,rsa-sha2-256",
         "add an ed25519 HostKey (ssh-keygen -A makes one)"},
	{LIBSSH2_METHOD_CRYPT_CS, "cipher", CIPHERS, CIPHERS, "add aes256-ctr to Ciphers"},
	{LIBSSH2_METHOD_MAC_CS, "MAC", MACS, MACS, "add hmac-sha2-256 to MACs"},
};

/* What the server sent in the clear. */
struct offer {
	bool is_ssh;
	bool complete;
	struct strlist names[CHOICE_COUNT];
};

static void offer_read(struct offer *offer, const struct buf *greeting)
{
	const char *line = buf_str(greeting);

	/* Other lines may come before the version. */
	while (line && !text_starts_with(line, "SSH-")) {
		line = strchr(line, '\n');
		line = line ? line + 1 : NULL;
	}
	offer->is_ssh = line != NULL;
	if (line)
		line = strchr(line, '\n');
	if (!line)
		return;

	struct wire rest = wire_of(line + 1, greeting->len - (size_t)(line + 1 - greeting->data));
	struct wire packet = wire_string(&rest);
	struct wire head = wire_take(&packet, 2 + COOKIE_BYTES);

	if (head.bad || head.data[1] != SSH_MSG_KEXINIT)
		return;
	for (int i = 0; i < CHOICE_COUNT; i++) {
		wire_names(&packet, &offer->names[i]);
		if (i >= CHOICE_CIPHER)
			wire_string(&packet); /* the same for the other direction */
	}
	offer->complete = !packet.bad;
}

static bool names_include(const struct strlist *names, const char *list)
{
	struct strlist wanted = {0};

	strlist_split(&wanted, list, ",");

	bool found = strlist_overlap(names, &wanted);

	strlist_free(&wanted);
	return found;
}

/* Those of the allowed names that the library has, in their order. NULL allows any. */
static struct strlist usable_names(LIBSSH2_SESSION *session, int method, const char *allowed)
{
	const char **names = NULL;
	int count = libssh2_session_supported_algs(session, method, &names);
	struct strlist known = {0};
	struct strlist wanted = {0};
	struct strlist usable = {0};

	for (int i = 0; i < count; i++)
		strlist_add(&known, names[i]);
	if (count > 0)
		libssh2_free(session, (void *)names);
	if (!allowed)
		return known;
	strlist_split(&wanted, allowed, ",");
	for (size_t i = 0; i < wanted.len; i++)
		if (strlist_has(&known, wanted.items[i]))
			strlist_add(&usable, wanted.items[i]);
	strlist_free(&known);
	strlist_free(&wanted);
	return usable;
}

static bool in_common(struct link *link, const struct offer *offer, enum choice choice,
                      const char *allowed)
{
	struct strlist usable = usable_names(link->session, choices[choice].method, allowed);
	bool found = strlist_overlap(&offer->names[choice], &usable);

	strlist_free(&usable);
	return found;
}

/* libssh2 1.10 would drop unknown names itself, but with an overlapping memcpy. */
static void prefer(LIBSSH2_SESSION *session, int method, const char *names)
{
	struct strlist usable = usable_names(session, method, names);
	char *list = strlist_join(&usable, ",");

	libssh2_session_method_pref(session, method, list);
	free(list);
	strlist_free(&usable);
}

static void explain_choice(const struct offer *offer, enum choice choice, const struct vm *vm,
                           struct error *err)
{
	char *offered = strlist_join(&offer->names[choice], ",");
	bool newer_helps = link_library_is_old() &&
	                   names_include(&offer->names[choice], choices[choice].newer);

	dial_failure(err, vm,
	             "no %s algorithm in common. The server offers %s, and libssh2 %s can use "
	             "none of that. %s%s in the VM's sshd_config.",
	             choices[choice].noun, clip(offered, 400), libssh2_version(0),
	             newer_helps ? "Either " LIBRARY_REMEDY ", or " : "To connect, ",
	             choices[choice].remedy);
	free(offered);
}

static enum handshake_result explain_greeting(struct link *link, const struct vm *vm,
                                              struct error *err)
{
	const char *text = buf_str(&link->greeting);
	size_t len = strcspn(text, "\r\n");

	if (text_starts_with(text, "Exceeded MaxStartups") ||
	    text_starts_with(text, "Not allowed at this time")) {
		dial_failure(
			err, vm,
			"the server turns new connections away. Try later, or check MaxStartups "
			"and PerSourcePenalties in its sshd_config.");
		return HANDSHAKE_BUSY;
	}
	if (link->greeting.len) {
		dial_failure(err, vm,
		             "this is not an SSH server: it said \"%.*s\". Check the port.",
		             len < MAX_QUOTED_BYTES ? (int)len : MAX_QUOTED_BYTES, text);
		return HANDSHAKE_FAILED;
	}
	if (link->why == WAIT_TIMED_OUT) {
		dial_failure(err, vm,
		             "timed out after %d s: the port is open but silent. Check that it is "
		             "SSH's, and that the VM is not overloaded.",
		             CONNECT_TIMEOUT_SECONDS);
		return HANDSHAKE_FAILED;
	}
	dial_failure(err, vm,
	             "the connection was closed before any SSH greeting. Check the port, and "
	             "whether the server blocks this machine.");
	return HANDSHAKE_DROPPED;
}

static enum handshake_result explain(struct link *link, const struct offer *offer,
                                     const struct vm *vm, struct error *err)
{
	char *detail = link->goodbye;

	if (!offer->is_ssh)
		return explain_greeting(link, vm, err);
	for (enum choice i = 0; offer->complete && i < CHOICE_COUNT; i++) {
		if (!in_common(link, offer, i, choices[i].allowed)) {
			explain_choice(offer, i, vm, err);
			return HANDSHAKE_FAILED;
		}
	}
	if (!*detail && !link->lost)
		libssh2_session_last_error(link->session, &detail, NULL, 0);
	if (link->why == WAIT_TIMED_OUT)
		dial_failure(
			err, vm,
			"timed out after %d s in the SSH handshake. Check the VM's load, and the "
			"network's MTU.",
			CONNECT_TIMEOUT_SECONDS);
	else
		dial_failure(err, vm, "the SSH handshake failed (%s). See the server's log.",
		             *detail ? detail : "the connection was closed");
	return HANDSHAKE_FAILED;
}

static void set_preferences(LIBSSH2_SESSION *session, const struct key_type *wanted)
{
	struct buf host_keys = {0};

	if (!wanted)
		wanted = key_types;
	buf_adds(&host_keys, wanted->algorithms);
	for (const struct key_type *type = key_types; type < key_types + KEY_TYPE_COUNT; type++)
		if (type != wanted)
			buf_addf(&host_keys, ",%s", type->algorithms);
	prefer(session, LIBSSH2_METHOD_HOSTKEY, host_keys.data);
	prefer(session, LIBSSH2_METHOD_CRYPT_CS, CIPHERS);
	prefer(session, LIBSSH2_METHOD_CRYPT_SC, CIPHERS);
	prefer(session, LIBSSH2_METHOD_MAC_CS, MACS);
	prefer(session, LIBSSH2_METHOD_MAC_SC, MACS);
	buf_free(&host_keys);
}

static bool take_host_key(struct link *link, const struct offer *offer, const struct vm *vm,
                          const struct key_type *wanted, struct ssh_greeting *greeting)
{
	struct error *err = &greeting->error;
	size_t len = 0;
	const char *blob = libssh2_session_hostkey(link->session, &len, NULL);

	if (!blob || !key_summarize(wire_of(blob, len), &greeting->host_key))
		return dial_failure(err, vm, "its host key is of an unknown type. To connect, %s.",
		                    choices[CHOICE_HOST_KEY].remedy);
	if (wanted && greeting->host_key.type != wanted &&
	    names_include(&offer->names[CHOICE_HOST_KEY], wanted->algorithms))
		return dial_failure(
			err, vm,
			"libssh2 %s can't verify its pinned %s host key. Either " LIBRARY_REMEDY
			", or have the VM pinned again.",
			libssh2_version(0), wanted->label);
	for (size_t i = 0; i < KEY_TYPE_COUNT; i++)
		greeting->offered[i] =
			in_common(link, offer, CHOICE_HOST_KEY, key_types[i].algorithms);
	return true;
}

void handshake_run(struct link *link, const struct vm *vm, const struct key_type *wanted,
                   struct ssh_greeting *greeting)
{
	struct offer offer = {0};
	int status;

	set_preferences(link->session, wanted);
	do
		status = libssh2_session_handshake(link->session, link->line->fd);
	while (status == LIBSSH2_ERROR_EAGAIN && link_retry(link));
	offer_read(&offer, &link->greeting);
	if (status != 0) {
		greeting->result = explain(link, &offer, vm, &greeting->error);
	} else {
		link->keeping_greeting = false;
		buf_free(&link->greeting);
		greeting->result = HANDSHAKE_DONE;
		if (!take_host_key(link, &offer, vm, wanted, greeting))
			greeting->result = HANDSHAKE_FAILED;
	}
	for (int i = 0; i < CHOICE_COUNT; i++)
		strlist_free(&offer.names[i]);
}
