/* Requests about one VM. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/policy/checks.h"
#include "core/ssh/keys.h"
#include "kinds/probe/probe.h"
#include "service/handlers.h"
#include "service/session.h"
#include "service/vm_draft.h"

/* The VM that the call names, if the caller holds one of the permissions on it. */
static struct vm *named_vm(const struct call *call, unsigned permissions, struct error *err)
{
	const struct registry *registry = &call->service->inventory->registry;
	const char *name = field_text(call->params, "name");
	struct rights rights = call_rights(call);
	struct vm *vm = registry_find(registry, name);

	if (!name_check("VM name", name, err))
		return NULL;
	if (!vm)
		refuse_no_such_vm(name, registry_nearest(registry, &rights, name), err);
	else if (!(rights_on(&rights, vm) & permissions))
		rights_refuse(&rights, permissions, name, err);
	else
		return vm;
	return NULL;
}

static bool has_any_tag(const struct vm *vm, const struct strlist *tags)
{
	for (size_t i = 0; i < tags->len; i++)
		if (vm_is_target(vm, tags->items[i]))
			return true;
	return false;
}

json_t *answer_vm_list(struct call *call, struct error *err UNUSED)
{
	const struct registry *registry = &call->service->inventory->registry;
	struct rights rights = call_rights(call);
	struct strlist asked = {0}, tags = {0};
	json_t *warnings = json_array();
	struct error unknown;

	strlist_split(&asked, field_text_or(call->params, "tag", ""), ", ");
	if (!field_given(call->params, "tag"))
		strlist_add(&tags, "@all");
	for (size_t i = 0; i < asked.len; i++) {
		char *tag = xasprintf("@%s", asked.items[i] + (asked.items[i][0] == '@'));

		if (!registry_check_tag(registry, &rights, tag, &unknown))
			json_array_append_new(warnings, json_text(unknown.message));
		strlist_add(&tags, tag);
		free(tag);
	}
	if (!tags.len)
		json_array_append_new(warnings, json_string("The tag is empty. Name one."));
	for (size_t i = 0; i < registry->len; i++)
		if (rights_on(&rights, registry->vms[i]) && has_any_tag(registry->vms[i], &tags))
			call_item(call, vm_to_json(registry->vms[i]));
	strlist_free(&asked);
	strlist_free(&tags);
	return json_pack("{so}", "warnings", warnings);
}

json_t *answer_vm_get(struct call *call, struct error *err)
{
	const struct vm *vm = named_vm(call, PERM_EXEC | PERM_AUDIT, err);

	return vm ? vm_to_json(vm) : NULL;
}

/* Takes over the change's VM and the warnings, and returns the reply. */
static json_t *save(struct call *call, struct vm_change change, const char *action,
                    json_t *warnings, struct error *err)
{
	if (!control_save_vms(call->service->control, &change, 1, call_user(call), action, err)) {
		json_decref(warnings);
		return NULL;
	}

	json_t *result = vm_to_json(change.vm);

	json_object_set_new(result, "warnings", warnings);
	return result;
}

struct upsert {
	struct call *call;
	char *name;
	int64_t id, revision; /* of the VM whose secrets the login starts from; 0 for a new one */
	struct login_draft login;
};

static void upsert_free(struct upsert *upsert)
{
	login_draft_clear(&upsert->login);
	free(upsert->name);
	free(upsert);
}

/* The VM as the call would leave it. */
static struct vm *draft(const struct call *call, bool adding, struct error *err)
{
	const struct registry *registry = &call->service->inventory->registry;
	const char *name = field_text(call->params, "name");
	const struct vm *old = NULL;

	if (!adding) {
		old = named_vm(call, PERM_ADMIN, err);
		if (!old)
			return NULL;
	}
	if (adding && registry_find(registry, name)) {
		error_set(err, REASON_INVALID,
		          "A VM named %s exists already. Choose another name, or change that one: "
		          "sandboxvm vm edit %s",
		          name, name);
		return NULL;
	}

	struct vm *vm = vm_draft_apply(old, call->params, err);

	if (vm && !vm_draft_is_allowed(call, registry, old, vm, err)) {
		vm_free(vm);
		return NULL;
	}
	return vm;
}

static void check_login(void *argument)
{
	struct upsert *upsert = argument;

	login_draft_check(&upsert->login, upsert->name);
}

/* The key check took time, so everything is judged again. */
static json_t *save_upsert(struct upsert *upsert, struct error *err)
{
	struct call *call = upsert->call;
	struct login_draft *login = &upsert->login;
	const struct vm *old = registry_find(&call->service->inventory->registry, upsert->name);
	struct vm_change change = {.vm = draft(call, upsert->id == 0, err)};
	struct vm *vm = change.vm;

	if (!vm)
		return NULL;
	if (login->changed && (vm->id != upsert->id || vm->revision != upsert->revision)) {
		error_set(err, REASON_VM_CHANGED,
		          "Someone else changed %s just now, so nothing was saved. Try again.",
		          vm->name);
		vm_free(vm);
		return NULL;
	}

	json_t *warnings = vm_draft_warnings(call->service, old, vm);

	login_draft_warn(login, warnings);
	if (login->changed) {
		login_draft_describe(login, vm);
		change.credential = &login->credential;
	}
	return save(call, change, "vm.upsert", warnings, err);
}

static void finish_upsert(void *argument)
{
	struct upsert *upsert = argument;
	struct error err = upsert->login.error;

	call_end(upsert->call, err.reason ? NULL : save_upsert(upsert, &err), &err);
	upsert_free(upsert);
}

static void start_upsert(struct call *call, bool adding)
{
	struct error err;
	struct vm *vm = draft(call, adding, &err);

	if (!vm) {
		call_refuse(call, &err);
		return;
	}

	struct upsert *upsert = xmalloc(sizeof(*upsert));
	struct login_draft *login = &upsert->login;

	*upsert = (struct upsert){
		.call = call, .name = xstrdup(vm->name), .id = vm->id, .revision = vm->revision};
	vm_free(vm);
	login_draft_init(login);

	/* Secrets that no longer open can still be replaced, or left alone. */
	struct error unreadable = {0};

	if (upsert->id && !store_credential_load(call->service->store, upsert->id,
	                                         &login->credential, &unreadable))
		credential_wipe(&login->credential);
	if (!login_draft_merge(login, call->params, &err)) {
		call_fail(call, unreadable.reason ? &unreadable : &err);
		upsert_free(upsert);
	} else if (login->changed) {
		work_start(call->service->work, check_login, finish_upsert, upsert);
	} else {
		finish_upsert(upsert);
	}
}

void handle_vm_add(struct call *call)
{
	start_upsert(call, true);
}

void handle_vm_edit(struct call *call)
{
	start_upsert(call, false);
}

static json_t *switch_vm(struct call *call, bool disabling, struct error *err)
{
	const struct vm *old = named_vm(call, disabling ? PERM_APPROVE : PERM_ADMIN, err);

	if (!old)
		return NULL;

	struct vm *vm = vm_copy(old);

	vm->disabled = disabling;
	return save(call, (struct vm_change){.vm = vm}, call->method, json_array(), err);
}

json_t *answer_vm_enable(struct call *call, struct error *err)
{
	return switch_vm(call, false, err);
}

json_t *answer_vm_disable(struct call *call, struct error *err)
{
	return switch_vm(call, true, err);
}

json_t *answer_vm_unpin(struct call *call, struct error *err)
{
	const struct vm *old = named_vm(call, PERM_ADMIN, err);

	if (!old)
		return NULL;

	struct vm *vm = vm_copy(old);

	replace_string(&vm->fingerprint, NULL);
	replace_string(&vm->host_key_type, NULL);
	replace_string(&vm->last_error, NULL);
	vm->health = HEALTH_UNKNOWN;
	return save(
		call, (struct vm_change){.vm = vm}, "vm.unpin",
		json_pack("[o]", json_sprintf("Nothing runs on %s until an administrator tests it "
	                                      "and confirms its host key on the VM itself.",
	                                      vm->name)),
		err);
}

json_t *answer_vm_delete(struct call *call, struct error *err)
{
	struct vm *vm = named_vm(call, PERM_ADMIN, err);

	if (!vm)
		return NULL;

	json_t *result = vm_to_json(vm);

	json_object_set_new(
		result, "warnings",
		json_pack("[o]",
	                  json_sprintf(
				  "The history of %s is kept. Deleting undoes nothing on the host "
				  "and revokes nothing: its %s still works there until you %s it.",
				  vm->name, vm_auth_names[vm->auth],
				  vm->auth == AUTH_KEY ? "remove" : "change")));
	if (control_delete_vm(call->service->control, vm, call_user(call), err))
		return result;
	json_decref(result);
	return NULL;
}

static void on_tested(void *call, json_t *details, const struct error *err)
{
	if (err)
		call_fail_with(call, err, details);
	else
		call_reply(call, details);
}

static void start_test(struct call *call, const struct known_host *confirmed)
{
	struct vm_test test = {
		.name = field_text(call->params, "name"),
		.fingerprint = confirmed->fingerprint[0] ? confirmed->fingerprint : NULL,
		.key_type = confirmed->type[0] ? confirmed->type : NULL,
		.ticket = call_ticket(call),
		.done = on_tested,
		.context = call,
	};

	vm_test_start(call->service->control, &call->session->actor, &test);
}

/* Takes the fingerprint alone, or the whole line that ssh-keygen -l prints. */
static bool parse_fingerprint(const char *text, struct known_host *confirmed, struct error *err)
{
	static const char prefix[] = "SHA256:";
	const size_t digits = 43;
	const char *start = strstr(text, prefix);
	const char *digest = start ? start + strlen(prefix) : text;

	if (strspn(digest, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") !=
	    digits)
		return failure(err, REASON_INVALID,
		               "\"%s\" is not a fingerprint. It reads SHA256: and 43 "
		               "characters, as ssh-keygen -l prints it.",
		               clip(text, 80));
	snprintf(confirmed->fingerprint, sizeof(confirmed->fingerprint), "%s%.*s", prefix,
	         (int)digits, digest);
	return true;
}

struct host_search {
	struct call *call;
	struct vm *vm;
	struct buf known_hosts;
	struct known_host found;
	bool ok;
	struct error error;
};

static void search_known_hosts(void *argument)
{
	struct host_search *search = argument;

	search->ok = ssh_known_host_find(&search->known_hosts, search->vm, &search->found,
	                                 &search->error);
}

static void finish_search(void *argument)
{
	struct host_search *search = argument;

	/* A pinned VM needs no confirmation, so only a revocation or a conflict matters to it. */
	if (search->ok)
		start_test(search->call, &search->found);
	else if (search->vm->fingerprint && search->error.reason == REASON_NOT_FOUND)
		start_test(search->call, &(struct known_host){{0}, {0}});
	else
		call_fail_with(search->call, &search->error,
		               json_pack("{ss}", "name", search->vm->name));
	vm_free(search->vm);
	buf_free(&search->known_hosts);
	free(search);
}

void handle_vm_test(struct call *call)
{
	const char *fingerprint = field_text(call->params, "fingerprint");
	struct known_host confirmed = {{0}, {0}};
	struct error err;
	const struct vm *vm = named_vm(call, PERM_REGISTER, &err);

	if (!vm || (fingerprint && !parse_fingerprint(fingerprint, &confirmed, &err))) {
		call_refuse(call, &err);
	} else if (fingerprint || !field_given(call->params, "known_hosts")) {
		start_test(call, &confirmed);
	} else {
		struct host_search *search = xcalloc(1, sizeof(*search));

		search->call = call;
		search->vm = vm_copy(vm);
		field_bytes(call->params, "known_hosts", &search->known_hosts);
		work_start(call->service->work, search_known_hosts, finish_search, search);
	}
}
