/* Requests that manage cloud scopes. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/control/access.h"
#include "protocol/catalog/plan.h"
#include "service/handlers.h"
#include "service/params.h"

enum {
	MAX_RESOURCE_GROUP_BYTES = 90,
	MAX_CLIENT_SECRET_BYTES = 1024,
};

const struct scope *scope_of_call(const struct call *call, const char *key, struct error *err)
{
	const struct scopes *scopes = &call->service->inventory->scopes;
	struct nearest nearest = {.typed = field_text(call->params, key)};
	const struct scope *scope = scopes_find(scopes, nearest.typed);
	struct rights rights = call_rights(call);

	if (scope && rights_in(&rights, scope))
		return scope;
	for (size_t i = 0; i < scopes->len; i++)
		if (rights_in(&rights, scopes->items[i]))
			nearest_offer(&nearest, scopes->items[i]->name);
	if (scope)
		error_set(err, REASON_PERMISSION_DENIED,
		          "The scope %s is not granted to you. Ask an administrator.", scope->name);
	else if (nearest.best)
		error_set(err, REASON_NOT_FOUND, "There is no cloud scope %s. Did you mean %s?",
		          clip(nearest.typed, 80), nearest.best);
	else
		error_set(err, REASON_NOT_FOUND,
		          "There is no cloud scope %s. `sandboxvm scope list` shows yours.",
		          clip(nearest.typed, 80));
	return NULL;
}

json_t *answer_scope_list(struct call *call, struct error *err UNUSED)
{
	const struct scopes *scopes = &call->service->inventory->scopes;
	struct rights rights = call_rights(call);

	for (size_t i = 0; i < scopes->len; i++)
		if (rights_in(&rights, scopes->items[i]))
			call_item(call, scope_to_json(scopes->items[i]));
	return json_object();
}

json_t *answer_scope_get(struct call *call, struct error *err)
{
	const struct scope *scope = scope_of_call(call, "name", err);

	return scope ? scope_to_json(scope) : NULL;
}

/* Takes over the scope, and returns the reply. */
static json_t *save(struct call *call, struct scope_change change, struct error *err)
{
	if (!control_save_scope(call->service->control, change, call_user(call), call->method, err))
		return NULL;
	return scope_to_json(change.scope);
}

static bool is_resource_group(const char *name)
{
	size_t len = strlen(name);

	for (const char *at = name; *at; at++)
		if (!(*at & 0x80) && !strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		                             "0123456789-_.()",
		                             *at))
			return false;
	return len <= MAX_RESOURCE_GROUP_BYTES && name[len - 1] != '.';
}

static bool check_binding(const struct scope *scope, struct error *err)
{
	if (!scope->tenant || !(text_is_guid(scope->tenant) ||
	                        (text_is_host(scope->tenant) && strchr(scope->tenant, '.') &&
	                         !strchr(scope->tenant, ':'))))
		return failure(err, REASON_INVALID,
		               "A scope needs a tenant: its GUID, or a domain such as "
		               "example.onmicrosoft.com.");
	if (!scope->subscription != !scope->resource_group)
		return failure(
			err, REASON_INVALID,
			"Give a subscription and a resource group together. Without both, the "
			"scope reads only the directory.");
	if (scope->subscription && !text_is_guid(scope->subscription))
		return failure(err, REASON_INVALID, "The subscription must be given by its GUID.");
	if (!scope->resource_group || is_resource_group(scope->resource_group))
		return true;
	return failure(err, REASON_INVALID,
	               "A resource group's name has up to 90 letters, digits and - _ . ( ), and "
	               "doesn't end with a dot.");
}

static bool take_credential(struct scope *scope, const struct call *call, const struct buf *secret,
                            struct error *err)
{
	const char *helper = field_text(call->params, "helper");
	bool has_secret = secret->len || scope->client_id;

	if (helper && (secret->len || field_given(call->params, "client_id")))
		return failure(err, REASON_INVALID,
		               "A scope has a helper, or a client id and secret. Choose one.");
	if (helper &&
	    !strlist_has(config_list(call->service->config, SETTING_COMMAND_ALLOWLIST), helper))
		return failure(err, REASON_INVALID,
		               "\"%s\" is not on command_allowlist. Add it in sandboxvm.conf, "
		               "spelled the same way, and restart the service.",
		               clip(helper, 80));
	if (helper || secret->len || field_given(call->params, "client_id"))
		replace_string(&scope->helper, helper);
	params_apply_text(call->params, "client_id", &scope->client_id);
	if (scope->helper) {
		replace_string(&scope->client_id, NULL);
		return true;
	}
	if (!scope->client_id || !has_secret)
		return failure(err, REASON_INVALID,
		               "A scope needs a credential: --client-id with --secret-stdin, or "
		               "--helper.");
	if (!text_is_guid(scope->client_id))
		return failure(err, REASON_INVALID, "The client id must be a GUID.");
	if (secret->len <= MAX_CLIENT_SECRET_BYTES && strlen(buf_str(secret)) == secret->len)
		return true;
	return failure(err, REASON_INVALID, "A client secret is text of at most %d bytes.",
	               MAX_CLIENT_SECRET_BYTES);
}

static struct scope *start_draft(const struct call *call, bool editing, struct error *err)
{
	const struct inventory *inventory = call->service->inventory;
	const char *name = field_text(call->params, "name");

	if (editing) {
		const struct scope *old = scope_of_call(call, "name", err);

		return old ? scope_copy(old) : NULL;
	}
	if (!name_check("scope", name, err))
		return NULL;
	if (!scopes_find(&inventory->scopes, name) && !registry_find(&inventory->registry, name))
		return scope_new(name);
	error_set(err, REASON_INVALID,
	          "A VM or scope named %s exists already. Choose another name.", name);
	return NULL;
}

static bool fill_draft(struct scope *scope, const struct call *call, const struct buf *secret,
                       struct error *err)
{
	params_apply_text(call->params, "tenant", &scope->tenant);
	params_apply_text(call->params, "subscription", &scope->subscription);
	params_apply_text(call->params, "resource_group", &scope->resource_group);
	if (!check_binding(scope, err))
		return false;
	return take_credential(scope, call, secret, err);
}

static json_t *upsert(struct call *call, bool editing, struct error *err)
{
	struct scope_change change = {.scope = start_draft(call, editing, err),
	                              .stops_runs = editing};
	struct buf secret = SECRET_BUF;
	json_t *reply = NULL;

	if (!change.scope)
		return NULL;
	field_bytes(call->params, "client_secret", &secret);
	if (secret.len || field_given(call->params, "helper"))
		change.secret = &secret;
	if (fill_draft(change.scope, call, &secret, err))
		reply = save(call, change, err);
	else
		scope_free(change.scope);
	buf_free(&secret);
	return reply;
}

json_t *answer_scope_add(struct call *call, struct error *err)
{
	return upsert(call, false, err);
}

json_t *answer_scope_edit(struct call *call, struct error *err)
{
	return upsert(call, true, err);
}

static json_t *change_grant(struct call *call, bool granting, struct error *err)
{
	const char *subject = field_text(call->params, "subject");
	const struct scope *old = scope_of_call(call, "name", err);

	if (!old)
		return NULL;
	if (granting && !subject_check(subject, err))
		return NULL;
	if (!granting && !strlist_has(&old->granted, subject)) {
		error_set(err, REASON_NOT_FOUND,
		          "%s is not granted to %s. `sandboxvm scope show %s` says who has it.",
		          old->name, clip(subject, 80), old->name);
		return NULL;
	}

	struct scope *scope = scope_copy(old);

	strlist_free(&scope->granted);
	scope->granted = strlist_without(&old->granted, subject);
	if (granting)
		strlist_add(&scope->granted, subject);
	strlist_sort(&scope->granted);
	return save(call, (struct scope_change){.scope = scope}, err);
}

json_t *answer_scope_grant(struct call *call, struct error *err)
{
	return change_grant(call, true, err);
}

json_t *answer_scope_revoke(struct call *call, struct error *err)
{
	return change_grant(call, false, err);
}

json_t *answer_scope_delete(struct call *call, struct error *err)
{
	const struct scope *scope = scope_of_call(call, "name", err);

	if (!scope)
		return NULL;

	json_t *removed = scope_to_json(scope);

	if (control_delete_scope(call->service->control, scope, call_user(call), err))
		return removed;
	json_decref(removed);
	return NULL;
}
