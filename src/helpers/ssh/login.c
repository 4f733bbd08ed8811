#include "helpers/ssh/login.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/text.h"
#include "helpers/ssh/certificate.h"
#include "helpers/ssh/dial.h"
#include "helpers/ssh/key_file.h"

struct login {
	struct link *link;
	const struct vm *vm;
	const struct buf *password;
	struct private_key key;
	struct certificate certificate;
	struct strlist methods; /* that the server would take next */
	bool key_signed;        /* the server knew the key, and asked for a signature */
	bool password_sent;
	bool password_expired;
	char *unanswered_question; /* of keyboard-interactive */
};

static bool logged_in(const struct login *login)
{
	return libssh2_userauth_authenticated(login->link->session);
}

static bool may_try(const struct login *login)
{
	return !logged_in(login) && !login->link->lost && !login->link->abandoned;
}

static void *copy_for_library(const struct login *login, const struct buf *bytes)
{
	return memcpy(link_allocate(login->link, bytes->len), bytes->data, bytes->len);
}

/* libssh2 1.11 chooses RSA's hash itself, so the request is the one place that tells. */
static struct wire requested_algorithm(struct wire request)
{
	wire_string(&request);  /* the session's id */
	wire_take(&request, 1); /* the message's number */
	wire_string(&request);  /* the account */
	wire_string(&request);  /* the service */
	wire_string(&request);  /* the method */
	wire_take(&request, 1); /* whether a signature follows */
	return wire_string(&request);
}

static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(sign_request)
{
	struct login *login = *abstract;
	struct wire request = wire_of(data, data_len);
	struct buf signature = {0};

	(void)session;
	if (!private_key_sign(&login->key, requested_algorithm(request), request, &signature)) {
		buf_free(&signature);
		return -1;
	}
	login->key_signed = true;
	*sig_len = signature.len;
	*sig = copy_for_library(login, &signature);
	buf_free(&signature);
	return 0;
}

static void offer_blob(struct login *login, const struct buf *blob)
{
	void *context = login;

	if (!may_try(login))
		return;
	while (libssh2_userauth_publickey(login->link->session, login->vm->user,
	                                  (const unsigned char *)blob->data, blob->len,
	                                  sign_request, &context) == LIBSSH2_ERROR_EAGAIN &&
	       link_retry(login->link))
		continue;
}

static void offer_key_as(struct login *login, const char *name)
{
	struct buf blob = {0};

	private_key_write_blob(&login->key, name, &blob);
	if (!login->key_signed)
		offer_blob(login, &blob);
	buf_free(&blob);
}

/* libssh2 1.10 labels a signature with the certificate's type, unless that is ECDSA. */
static bool library_can_use_certificate(const struct login *login)
{
	return !link_library_is_old() || login->key.type->family == KEY_ECDSA;
}

static void try_key(struct login *login)
{
	if (login->certificate.blob.len && library_can_use_certificate(login))
		offer_blob(login, &login->certificate.blob);
	if (login->key.type->family != KEY_RSA || link_is_to_dropbear(login->link)) {
		offer_key_as(login, login->key.type->name);
		return;
	}
	/*
	 * libssh2 takes the algorithm from the name in the key. ssh-rsa means SHA-1 to 1.10, and
	 * to 1.11 the best hash that the server announces. OpenSSH refuses SHA-1, but reads a key
	 * that is named after a better hash.
	 */
	offer_key_as(login, link_library_is_old() ? "rsa-sha2-512" : "ssh-rsa");
	offer_key_as(login, "rsa-sha2-256");
	if (link_library_is_old())
		offer_key_as(login, "ssh-rsa");
}

static void list_methods(struct login *login)
{
	const char *user = login->vm->user;
	const char *list;

	if (!may_try(login))
		return;
	do
		list = libssh2_userauth_list(login->link->session, user, (unsigned)strlen(user));
	while (!list && !logged_in(login) && link_would_block(login->link) &&
	       link_retry(login->link));
	if (list)
		strlist_split(&login->methods, list, ",");
}

/* The password answers one hidden prompt. Anything else that is asked gets an empty answer. */
static LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(answer_prompts)
{
	struct login *login = ((struct link *)*abstract)->context;

	(void)name, (void)name_len, (void)instruction, (void)instruction_len;
	for (int i = 0; i < num_prompts; i++) {
		if (!prompts[i].echo && !login->password_sent) {
			responses[i].text = copy_for_library(login, login->password);
			responses[i].length = (unsigned)login->password->len;
			login->password_sent = true;
		} else if (!login->unanswered_question) {
			login->unanswered_question =
				xmemdup(prompts[i].length ? (char *)prompts[i].text : "",
			                prompts[i].length);
		}
	}
}

static int send_password(const struct login *login, bool plain)
{
	LIBSSH2_SESSION *session = login->link->session;
	const char *user = login->vm->user;
	unsigned user_len = (unsigned)strlen(user);

	if (plain)
		return libssh2_userauth_password_ex(session, user, user_len, login->password->data,
		                                    (unsigned)login->password->len, NULL);
	return libssh2_userauth_keyboard_interactive_ex(session, user, user_len, answer_prompts);
}

static void try_password(struct login *login)
{
	bool plain = strlist_has(&login->methods, "password");
	int status;

	if (!may_try(login) || (!plain && !strlist_has(&login->methods, "keyboard-interactive")))
		return;
	login->password_sent = plain;
	login->link->context = login;
	do
		status = send_password(login, plain);
	while (status == LIBSSH2_ERROR_EAGAIN && link_retry(login->link));
	login->link->context = NULL;
	login->password_expired = status == LIBSSH2_ERROR_PASSWORD_EXPIRED;
}

static void explain_certificate(const struct login *login, struct buf *why)
{
	const struct certificate *certificate = &login->certificate;
	char *principals = strlist_join(&certificate->principals, ", ");
	struct error expiry;

	if (!certificate_check_expiry(certificate, &expiry))
		buf_addf(why, "it rejected the key. %s", expiry.message);
	else if (!library_can_use_certificate(login))
		buf_addf(why,
		         "libssh2 %s can't present an %s certificate, and the key alone was "
		         "rejected. Either " LIBRARY_REMEDY ", or have an ECDSA key certified.",
		         libssh2_version(0), login->key.type->label);
	else if (clock_wall_ms() < certificate->valid_from_ms)
		buf_addf(why, "the certificate is not valid before %s. Try again then.",
		         time_format(certificate->valid_from_ms).text);
	else
		buf_addf(why,
		         "it rejected the certificate (principals: %s). Check TrustedUserCAKeys "
		         "in its sshd_config, and that the account is a principal.",
		         clip(principals, 200));
	free(principals);
}

static void explain_key(const struct login *login, struct buf *why)
{
	if (login->certificate.blob.len) {
		explain_certificate(login, why);
		return;
	}
	buf_addf(why,
	         "it rejected the key. Check the account's name, and that its "
	         "~/.ssh/authorized_keys has the public key from `sandboxvm vm show %s`.",
	         login->vm->name);
	if (login->key.type->family == KEY_RSA && link_library_is_old() &&
	    link_is_to_dropbear(login->link))
		buf_addf(why,
		         " For Dropbear, libssh2 %s signs RSA with SHA-1, which newer servers "
		         "refuse: "
		         "use an ed25519 key, or " LIBRARY_REMEDY ".",
		         libssh2_version(0));
}

static void explain_refusal(const struct login *login, struct buf *why)
{
	char *methods = strlist_join(&login->methods, ", ");
	bool takes_keys = strlist_has(&login->methods, "publickey");

	if (login->unanswered_question)
		buf_addf(why,
		         "it asked \"%s\", and the stored password answers one hidden prompt "
		         "only. Use a key, or an account without a second question.",
		         clip(login->unanswered_question, 100));
	else if (login->password_expired)
		buf_adds(why,
		         "the password has expired. Change it on the VM, then store the new one.");
	else if (login->password_sent)
		buf_addf(why,
		         "it rejected the password. Check the account's name, or store the right "
		         "password with `sandboxvm vm edit %s --password-stdin`.",
		         login->vm->name);
	else if (login->key.pair && (takes_keys || !login->methods.len))
		explain_key(login, why);
	else if (login->key_signed)
		buf_addf(why,
		         "it wants %s as well as the key. Exempt this account in "
		         "AuthenticationMethods in its sshd_config.",
		         clip(methods, 100));
	else
		buf_addf(why,
		         "it doesn't take a %s, only: %s. Change the credential with `sandboxvm "
		         "vm edit %s`.",
		         login->key.pair ? "key" : "password", clip(methods, 100), login->vm->name);
	if (*login->link->goodbye)
		buf_addf(why, " The server said: %s", login->link->goodbye);
	free(methods);
}

static bool explain(const struct login *login, struct error *err)
{
	const struct link *link = login->link;
	struct buf why = {0};

	if (link->why == WAIT_TIMED_OUT)
		return dial_failure(
			err, login->vm,
			"timed out after %d s while logging in. Check the VM's load, and "
			"its directory service if it has one.",
			CONNECT_TIMEOUT_SECONDS);
	if (link->lost && !*link->goodbye && !login->methods.len)
		return dial_failure(
			err, login->vm,
			"the connection was closed while logging in. See the server's log.");
	if (link->lost && !*link->goodbye && link->abandoned)
		return dial_failure(err, login->vm,
		                    "the connection was closed before the password was judged. See "
		                    "the server's log.");
	explain_refusal(login, &why);
	error_set(err, REASON_AUTH_FAILED, "Authentication failed for %s on %s: %s",
	          login->vm->user, login->vm->name, why.data);
	buf_free(&why);
	return false;
}

static bool load_key(struct login *login, const struct buf *secrets, struct error *err)
{
	const struct buf *certificate = &secrets[SECRET_CERTIFICATE];
	bool ok =
		key_file_read(&login->key, &secrets[SECRET_KEY], &secrets[SECRET_PASSPHRASE], err);

	if (ok && certificate->len)
		ok = certificate_read(&login->certificate, certificate, &login->key, err);
	if (ok)
		return true;
	return failure(err, REASON_AUTH_FAILED, "The stored key of %s can't be used. %s",
	               login->vm->name, err->message);
}

bool login_run(struct link *link, const struct vm *vm, const struct credential *credential,
               struct error *err)
{
	struct login login = {
		.link = link,
		.vm = vm,
		.password = &credential->secrets[SECRET_PASSWORD],
	};
	bool ok = false;

	if (vm->auth == AUTH_KEY) {
		if (!load_key(&login, credential->secrets, err))
			goto out;
		try_key(&login);
	}
	list_methods(&login);
	/* Beside a key, a password is only a second factor. */
	if (login.password->len && (!login.key.pair || login.key_signed))
		try_password(&login);
	ok = logged_in(&login);
	if (!ok)
		explain(&login, err);
out:
	private_key_free(&login.key);
	certificate_free(&login.certificate);
	strlist_free(&login.methods);
	free(login.unanswered_question);
	return ok;
}
