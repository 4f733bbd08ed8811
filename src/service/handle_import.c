/* Adding many VMs at once: all of them, or none. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/control/control.h"
#include "service/handlers.h"
#include "service/params.h"
#include "service/vm_draft.h"

enum outcome {
	ADDED,
	UPDATED,
	UNCHANGED,
	REFUSED,
	OUTCOME_COUNT
};

struct row {
	const json_t *params;
	struct vm *vm;
	const struct vm *old;
	struct credential *credential; /* NULL keeps the stored one */
	enum outcome outcome;
	char *message;
};

struct import {
	struct call *call;
	struct login_draft *logins;
	size_t login_count;
	struct row *rows;
	size_t row_count;
	struct registry planned; /* the registry as it would be; it owns no VM */
	enum reason reason;
};

static void refuse_row(struct import *import, struct row *row, const struct error *err)
{
	row->outcome = REFUSED;
	row->message = xstrdup(err->message);
	if (err->reason == REASON_PERMISSION_DENIED)
		import->reason = err->reason;
}

static bool same_secret(const struct credential *a, const struct credential *b, enum secret secret)
{
	return text_equal(buf_str(&a->secrets[secret]), buf_str(&b->secrets[secret]));
}

/* Fills stored with the VM's present secrets, if they can be read. */
static bool logs_in_alike(const struct import *import, const struct row *row,
                          const struct login_draft *login, struct credential *stored)
{
	struct error unreadable;

	if (!row->old)
		return false;
	if (!store_credential_load(import->call->service->store, row->old->id, stored, &unreadable))
		return false;
	if (!text_equal(row->old->public_key, login->public_key.data))
		return false;
	if (!same_secret(stored, &login->credential, SECRET_CERTIFICATE))
		return false;
	return login->public_key.len || same_secret(stored, &login->credential, SECRET_PASSWORD);
}

/* Leaves row->credential NULL if the VM logs in that way already. */
static bool take_login(struct import *import, struct row *row, struct error *err)
{
	int64_t index = field_int(row->params, "credential", -1);

	if (index < 0 || (size_t)index >= import->login_count) {
		if (row->old)
			return true;
		return failure(err, REASON_INVALID, "%s has no credential. Name a key file for it.",
		               row->vm->name);
	}

	struct login_draft *login = &import->logins[index];
	struct credential stored;

	if (login->error.reason) {
		*err = login->error;
		return false;
	}
	credential_init(&stored);
	if (!logs_in_alike(import, row, login, &stored)) {
		const struct buf *sudo = &stored.secrets[SECRET_SUDO_PASSWORD];

		/* A secret left out is kept, so each VM needs a credential of its own. */
		row->credential = xmalloc(sizeof(*row->credential));
		credential_init(row->credential);
		for (enum secret secret = 0; secret < SECRET_COUNT; secret++) {
			const struct buf *given = &login->credential.secrets[secret];

			if (secret == SECRET_SUDO_PASSWORD && !given->len)
				given = sudo;
			buf_add(&row->credential->secrets[secret], given->data, given->len);
		}
		login_draft_describe(login, row->vm);
		row->vm->has_sudo_password |= sudo->len > 0;
	}
	credential_wipe(&stored);
	return true;
}

static bool plan_row(struct import *import, struct row *row, struct error *err)
{
	const struct call *call = import->call;
	struct rights rights = call_rights(call);

	if (!params_check(VM_PARAMS " credential:i source:s", row->params, err))
		return false;

	const char *name = field_text(row->params, "name");

	row->old = registry_find(&call->service->inventory->registry, name);
	if (registry_find(&import->planned, name) != row->old)
		return failure(err, REASON_INVALID,
		               "%s is listed twice. Give each VM its own name.", name);
	if (row->old && !rights_on(&rights, row->old))
		return rights_refuse(&rights, PERM_ADMIN, name, err);
	row->vm = vm_draft_apply(row->old, row->params, err);
	if (!row->vm)
		return false;
	registry_put(&import->planned, row->vm);
	if (!take_login(import, row, err))
		return false;
	if (!row->old)
		row->outcome = ADDED;
	else if (row->credential || inventory_differs(row->old, row->vm))
		row->outcome = UPDATED;
	else
		row->outcome = UNCHANGED;
	if (row->outcome == UPDATED && !field_bool(call->params, "update"))
		return failure(err, REASON_INVALID,
		               "%s is registered with another address, credential or tags. Use "
		               "--update to change it, or leave it out.",
		               name);
	return true;
}

static void plan(struct import *import)
{
	const struct registry *registry = &import->call->service->inventory->registry;
	struct error err;

	for (size_t i = 0; i < registry->len; i++)
		registry_put(&import->planned, registry->vms[i]);
	for (size_t i = 0; i < import->row_count; i++)
		if (!plan_row(import, &import->rows[i], &err))
			refuse_row(import, &import->rows[i], &err);
	/* A jump host may come later in the list than the VMs behind it. */
	for (size_t i = 0; i < import->row_count; i++) {
		struct row *row = &import->rows[i];

		if (row->outcome <= UPDATED &&
		    !vm_draft_is_allowed(import->call, &import->planned, row->old, row->vm, &err))
			refuse_row(import, row, &err);
	}
}

static void report(struct import *import, size_t counts[OUTCOME_COUNT])
{
	static const char *const actions[OUTCOME_COUNT] = {"add", "update", "unchanged", "error"};

	for (size_t i = 0; i < import->row_count; i++) {
		const struct row *row = &import->rows[i];
		json_t *item = json_object();

		set_text(item, "name", field_text(row->params, "name"));
		set_text(item, "source", field_text(row->params, "source"));
		set_text(item, "action", actions[row->outcome]);
		set_text(item, "message", row->message);
		call_item(import->call, item);
		counts[row->outcome]++;
	}
}

static bool save(struct import *import, struct error *err)
{
	struct vm_change *changes = xcalloc(import->row_count, sizeof(*changes));
	size_t count = 0;

	for (size_t i = 0; i < import->row_count; i++) {
		struct row *row = &import->rows[i];

		if (row->outcome == UNCHANGED)
			continue;
		changes[count++] = (struct vm_change){row->vm, row->credential};
		row->vm = NULL;
	}

	bool ok = control_save_vms(import->call->service->control, changes, count,
	                           call_user(import->call), "vm.upsert", err);

	free(changes);
	return ok;
}

static void import_free(struct import *import)
{
	for (size_t i = 0; i < import->login_count; i++)
		login_draft_clear(&import->logins[i]);
	for (size_t i = 0; i < import->row_count; i++) {
		if (import->rows[i].credential)
			credential_wipe(import->rows[i].credential);
		free(import->rows[i].credential);
		vm_free(import->rows[i].vm);
		free(import->rows[i].message);
	}
	free(import->planned.vms);
	free(import->logins);
	free(import->rows);
	free(import);
}

static void check_logins(void *argument)
{
	struct import *import = argument;

	for (size_t i = 0; i < import->login_count; i++)
		if (!import->logins[i].error.reason)
			login_draft_check(&import->logins[i], NULL);
}

static json_t *warnings_of(const struct import *import)
{
	json_t *warnings = json_array();

	for (size_t i = 0; i < import->login_count; i++)
		login_draft_warn(&import->logins[i], warnings);
	return warnings;
}

static void finish(void *argument)
{
	struct import *import = argument;
	struct call *call = import->call;
	size_t counts[OUTCOME_COUNT] = {0};
	struct error err;

	plan(import);
	report(import, counts);
	if (counts[REFUSED]) {
		error_set(&err, import->reason,
		          "Nothing was imported: %zu of %zu VMs %s a problem. Correct %s and "
		          "import again.",
		          counts[REFUSED], import->row_count, counts[REFUSED] == 1 ? "has" : "have",
		          counts[REFUSED] == 1 ? "it" : "them");
		call_refuse(call, &err);
	} else if (!field_bool(call->params, "dry_run") && !save(import, &err)) {
		call_fail(call, &err);
	} else {
		call_reply(call, json_pack("{sI sI sI so}", "added", (json_int_t)counts[ADDED],
		                           "updated", (json_int_t)counts[UPDATED], "unchanged",
		                           (json_int_t)counts[UNCHANGED], "warnings",
		                           warnings_of(import)));
	}
	import_free(import);
}

void handle_vm_import(struct call *call)
{
	const json_t *credentials = json_object_get(call->params, "credentials");
	const json_t *vms = json_object_get(call->params, "vms");
	struct import *import = xmalloc(sizeof(*import));

	*import = (struct import){
		.call = call,
		.login_count = json_array_size(credentials),
		.row_count = json_array_size(vms),
		.reason = REASON_INVALID,
	};
	import->logins = xcalloc(import->login_count, sizeof(*import->logins));
	import->rows = xcalloc(import->row_count, sizeof(*import->rows));
	for (size_t i = 0; i < import->row_count; i++)
		import->rows[i].params = json_array_get(vms, i);
	for (size_t i = 0; i < import->login_count; i++) {
		struct login_draft *login = &import->logins[i];
		const json_t *secrets = json_array_get(credentials, i);

		login_draft_init(login);
		if (params_check(SECRET_PARAMS, secrets, &login->error))
			login_draft_merge(login, secrets, &login->error);
	}
	work_start(call->service->work, check_logins, finish, import);
}
