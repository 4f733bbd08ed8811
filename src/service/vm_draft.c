#include "service/vm_draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "core/ssh/keys.h"
#include "service/params.h"

enum {
	LONGEST_STRICT_OFF_SECONDS = 366 * 86400
};

static void apply_flag(bool *field, const json_t *params, const char *key)
{
	if (field_given(params, key))
		*field = field_bool(params, key);
}

static bool apply_strict(struct vm *vm, const json_t *params, struct error *err)
{
	int64_t seconds = field_int(params, "strict_off_seconds", 0);

	if (field_given(params, "strict")) {
		vm->strict = field_bool(params, "strict");
		vm->strict_off_until = 0;
	}
	if (!field_given(params, "strict_off_seconds"))
		return true;
	if (vm->strict || !field_given(params, "strict"))
		return failure(err, REASON_INVALID,
		               "--for only limits how long strict mode stays off. Leave it out.");
	if (seconds < 1 || seconds > LONGEST_STRICT_OFF_SECONDS)
		return failure(err, REASON_INVALID, "--for takes from 1 second to 366 days.");
	vm->strict_off_until = clock_wall_ms() + seconds * 1000;
	return true;
}

static bool apply_all(struct vm *vm, const json_t *params, struct error *err)
{
	int64_t port = field_int(params, "port", vm->port);
	int64_t approvers = field_int(params, "approvers", vm->approvers);
	int policy = (int)vm->policy;

	if (port < 1 || port > 65535)
		return failure(err, REASON_INVALID, "A port is a number from 1 to 65535.");
	if (approvers < 1 || approvers > 2)
		return failure(err, REASON_INVALID, "A VM needs 1 or 2 approvers.");
	if (!params_choice(params, "policy", vm_policy_names, ARRAY_LEN(vm_policy_names), &policy,
	                   err))
		return false;
	vm->port = (int)port;
	vm->approvers = (int)approvers;
	vm->policy = (enum vm_policy)policy;
	params_apply_text(params, "host", &vm->host);
	params_apply_text(params, "user", &vm->user);
	params_apply_text(params, "via", &vm->via);
	apply_flag(&vm->allow_sudo, params, "allow_sudo");
	apply_flag(&vm->spare_shells, params, "spare_shells");
	if (field_given(params, "tags")) {
		strlist_free(&vm->tags);
		field_list(params, "tags", &vm->tags);
	}
	if (!vm_check(vm, err))
		return false;
	if (vm->via && !name_check("VM name", vm->via, err))
		return false;
	if (!tags_tidy(&vm->tags, err))
		return false;
	return apply_strict(vm, params, err);
}

struct vm *vm_draft_apply(const struct vm *old, const json_t *params, struct error *err)
{
	struct vm *vm = old ? vm_copy(old) : vm_new(field_text(params, "name"));

	if (apply_all(vm, params, err))
		return vm;
	vm_free(vm);
	return NULL;
}

static bool routes_are_sound(const struct rights *rights, const struct registry *registry,
                             const struct vm *vm, struct error *err)
{
	struct route route;

	if (!vm->via)
		return true;
	if (!registry_find(registry, vm->via) && strcmp(vm->via, vm->name) != 0) {
		refuse_no_such_vm(vm->via, registry_nearest(registry, rights, vm->via), err);
		return failure(err, REASON_VM_NOT_FOUND,
		               "%s A jump host must be added as a VM first.", err->message);
	}
	if (!registry_route(registry, vm, &route, err))
		return false;

	const struct vm *jump_host = route.hops[route.len - 2];

	if (rights_on(rights, jump_host) & PERM_ADMIN)
		return true;
	return rights_refuse(rights, PERM_ADMIN, "using that jump host", err);
}

/* A tag puts a VM into other people's fleets, so each new one needs a grant that covers it. */
static bool may_add_tags(const struct rights *rights, const struct vm *old, const struct vm *vm,
                         struct error *err)
{
	for (size_t i = 0; i < vm->tags.len; i++) {
		const char *tag = vm->tags.items[i];
		struct vm tagged = {.name = vm->name, .tags = {vm->tags.items + i, 1}};

		if (!(old && strlist_has(&old->tags, tag)) &&
		    !(rights_on(rights, &tagged) & (old ? PERM_ADMIN : PERM_REGISTER)))
			return failure(err, REASON_PERMISSION_DENIED,
			               "Your grant doesn't cover the tag %s. Leave it out, or ask "
			               "an administrator to add it.",
			               tag);
	}
	return true;
}

bool vm_draft_is_allowed(const struct call *call, const struct registry *registry,
                         const struct vm *old, const struct vm *vm, struct error *err)
{
	struct rights rights = call_rights(call);
	unsigned held = rights_on(&rights, vm);

	if (!old && scopes_find(&call->service->inventory->scopes, vm->name))
		return failure(err, REASON_INVALID,
		               "A cloud scope named %s exists already. Choose another name.",
		               vm->name);
	if (old && !(rights_on(&rights, old) & PERM_ADMIN))
		return rights_refuse(&rights, PERM_ADMIN, old->name, err);
	if (!(held & (old ? PERM_ADMIN : PERM_REGISTER)))
		return failure(err, REASON_PERMISSION_DENIED,
		               "Your grant is limited to tags, and %s would have none of them. "
		               "Give it one with --tag.",
		               vm->name);
	if (!may_add_tags(&rights, old, vm, err))
		return false;
	if (!(held & PERM_ADMIN) && (!vm->strict || vm->allow_sudo || vm->via))
		return rights_refuse(&rights, PERM_ADMIN,
		                     "a VM without the default protections, or behind a jump host",
		                     err);
	if (old && text_equal(old->via, vm->via))
		return true;
	return routes_are_sound(&rights, registry, vm, err);
}

json_t *vm_draft_warnings(const struct service *service, const struct vm *old, const struct vm *vm)
{
	json_t *warnings = json_array();
	struct time_text until = time_format(vm->strict_off_until);

	bool turned_off = !vm->strict &&
	                  (!old || old->strict || old->strict_off_until != vm->strict_off_until);
	bool opened = !vm->strict && old && old->policy != POLICY_OPEN;

	if (turned_off && vm->policy == POLICY_REVIEWED)
		json_array_append_new(
			warnings,
			json_sprintf("Policy reviewed still holds every command on %s that "
		                     "is not read-only. `--policy open` lifts that.",
		                     vm->name));
	if ((turned_off || opened) && vm->policy == POLICY_OPEN)
		json_array_append_new(
			warnings, json_sprintf("Strict mode is off on %s%s%s: destructive commands "
		                               "now run without approval, for AI agents too.",
		                               vm->name, vm->strict_off_until ? " until " : "",
		                               vm->strict_off_until ? until.text : ""));
	if (old && vm->fingerprint && (old->port != vm->port || !text_equal(old->host, vm->host)))
		json_array_append_new(warnings,
		                      json_sprintf("The pinned host key stays. If this is another "
		                                   "machine: sandboxvm vm unpin %s",
		                                   vm->name));
	if (vm->approvers > 1 && (!old || old->approvers == 1) && !service->shared)
		json_array_append_new(warnings,
		                      json_string("A personal service has one person, so no "
		                                  "request for this VM can get two approvals."));
	return warnings;
}

void login_draft_init(struct login_draft *login)
{
	*login = (struct login_draft){0};
	credential_init(&login->credential);
}

void login_draft_clear(struct login_draft *login)
{
	credential_wipe(&login->credential);
	buf_free(&login->public_key);
}

static bool read_secrets(const json_t *params, struct credential *given, struct error *err)
{
	for (enum secret secret = 0; secret < SECRET_COUNT; secret++) {
		struct buf *value = &given->secrets[secret];

		field_bytes(params, secret_names[secret], value);
		if (value->len > MAX_SECRET_BYTES)
			return failure(err, REASON_TOO_LARGE,
			               "The %s is larger than %d bytes, so it can't be one. Check "
			               "the file.",
			               secret_names[secret], MAX_SECRET_BYTES);
		if (secret != SECRET_KEY && secret != SECRET_CERTIFICATE &&
		    strcspn(buf_str(value), "\n") != value->len)
			return failure(err, REASON_INVALID,
			               "The %s has a line break or NUL in it. Give it as one line.",
			               secret_names[secret]);
	}
	if (!field_bool(params, "generate_key"))
		return true;
	if (given->secrets[SECRET_CERTIFICATE].len)
		return failure(err, REASON_INVALID,
		               "A new key has no certificate yet. Have its public half signed, "
		               "then add the certificate with `sandboxvm vm edit`.");
	if (!given->secrets[SECRET_KEY].len)
		return true;
	return failure(err, REASON_INVALID, "Give a key or have one generated, not both.");
}

bool login_draft_merge(struct login_draft *login, const json_t *params, struct error *err)
{
	struct buf *kept = login->credential.secrets;
	struct credential given;

	credential_init(&given);

	bool ok = read_secrets(params, &given, err);

	login->changed = login->generate = field_bool(params, "generate_key");

	bool new_key = login->generate || given.secrets[SECRET_KEY].len;
	bool new_password = given.secrets[SECRET_PASSWORD].len;

	/* A new way to log in replaces the old one. */
	if (new_key && !kept[SECRET_KEY].len)
		buf_free(&kept[SECRET_PASSWORD]);
	if (login->generate || (new_password && !new_key)) {
		buf_free(&kept[SECRET_KEY]);
		buf_free(&kept[SECRET_PASSPHRASE]);
		buf_free(&kept[SECRET_CERTIFICATE]);
	}
	login->optional_certificate = given.secrets[SECRET_CERTIFICATE].len
	                                      ? field_bool(params, "certificate_optional")
	                                      : new_key && kept[SECRET_CERTIFICATE].len;
	for (enum secret secret = 0; secret < SECRET_COUNT; secret++) {
		if (!given.secrets[secret].len)
			continue;
		buf_free(&kept[secret]);
		buf_add(&kept[secret], given.secrets[secret].data, given.secrets[secret].len);
		login->changed = true;
	}
	credential_wipe(&given);
	if (!ok || login->generate || kept[SECRET_KEY].len)
		return ok;
	if (kept[SECRET_PASSPHRASE].len || kept[SECRET_CERTIFICATE].len)
		return failure(
			err, REASON_INVALID,
			"A passphrase or certificate belongs to a key. Give the key file too.");
	if (kept[SECRET_PASSWORD].len)
		return true;
	return failure(err, REASON_INVALID,
	               "A VM needs a credential: a key file, a password that isn't empty, or a "
	               "generated key.");
}

void login_draft_check(struct login_draft *login, const char *vm_name)
{
	struct credential *credential = &login->credential;
	bool ok = true;

	if (login->generate) {
		char *comment = xasprintf("sandboxvm:%s", vm_name);

		ok = ssh_key_generate(credential, comment, &login->public_key, &login->error);
		free(comment);
	} else if (credential->secrets[SECRET_KEY].len) {
		ok = ssh_key_check(credential, &login->public_key, &login->error);
	}
	if (!ok && login->optional_certificate) {
		login->certificate_fault = login->error;
		buf_free(&credential->secrets[SECRET_CERTIFICATE]);
		buf_free(&login->public_key);
		ok = ssh_key_check(credential, &login->public_key, &login->error);
	}
	if (ok)
		login->error.reason = REASON_NONE;
}

void login_draft_warn(const struct login_draft *login, json_t *warnings)
{
	if (login->certificate_fault.reason)
		json_array_append_new(warnings,
		                      json_sprintf("The key is used without its certificate. %s",
		                                   login->certificate_fault.message));
}

void login_draft_describe(const struct login_draft *login, struct vm *vm)
{
	const struct buf *secrets = login->credential.secrets;

	vm->auth = secrets[SECRET_KEY].len ? AUTH_KEY : AUTH_PASSWORD;
	replace_string(&vm->public_key, login->public_key.data);
	vm->has_certificate = secrets[SECRET_CERTIFICATE].len;
	vm->has_sudo_password = secrets[SECRET_SUDO_PASSWORD].len;
}
