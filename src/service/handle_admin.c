/* The service itself, its settings, and agents' chats. */
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "core/control/control.h"
#include "core/inventory/chats.h"
#include "service/events.h"
#include "service/handlers.h"
#include "service/session.h"
#include "service/upkeep.h"

enum {
	MAX_LABEL_BYTES = 128
};

void handle_status(struct call *call)
{
	call_reply(call, status_to_json(call->session));
}

void handle_stop(struct call *call)
{
	event_base_loopexit(call->service->base, NULL);
	call_reply(call, status_to_json(call->session));
}

json_t *answer_settings_list(struct call *call, struct error *err UNUSED)
{
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		call_item(call, config_describe(call->service->config, setting));
	return json_object();
}

static json_t *value_in_force(const struct config *config, enum setting setting)
{
	json_t *described = config_describe(config, setting);
	json_t *value = json_pack("{sO sO}", "value", json_object_get(described, "value"), "source",
	                          json_object_get(described, "source"));

	json_decref(described);
	return value;
}

/* Returns whether the change is stored; if not, the old value is back in force. */
static bool change_setting(const struct call *call, enum setting setting, const char *text,
                           struct error *err)
{
	struct config *config = call->service->config;
	struct store *store = call->service->store;
	struct rights rights = call_rights(call);
	const char *name = setting_name(setting);
	json_t *stored = store_settings_load(store, err);

	if (!stored)
		return false;

	json_t *old = value_in_force(config, setting);

	config_override(config, setting, text);

	bool is_kill_switch = setting == SETTING_TOOLS_ENABLED && !config_bool(config, setting);
	bool ok = store_begin(store, err);

	if (ok && !is_kill_switch && !(rights_everywhere(&rights) & PERM_ADMIN))
		ok = rights_refuse(&rights, PERM_ADMIN, "that change of a setting", err);
	if (ok)
		ok = store_setting_save(store, name, text, err);
	if (ok)
		ok = store_audit_add(store, call_user(call),
		                     text ? "settings.set" : "settings.unset", name,
		                     json_incref(old), value_in_force(config, setting), err);
	ok = store_end(store, ok, err);
	if (!ok && is_kill_switch)
		/* A full disk must not keep anyone from stopping what runs. */
		error_set(err, err->reason,
		          "Tools are off until the service restarts, but that could not be stored: "
		          "%s",
		          err->message);
	else if (!ok)
		config_override(config, setting, field_text(stored, name));
	json_decref(old);
	json_decref(stored);
	return ok;
}

json_t *answer_settings_change(struct call *call, struct error *err)
{
	struct service *service = call->service;
	const char *text = field_text(call->params, "value");
	enum setting setting;

	if (!setting_find(field_text(call->params, "name"), &setting, err))
		return NULL;
	if (!config_check(service->config, setting, text, err))
		return NULL;

	bool ok = change_setting(call, setting, text, err);

	scheduler_apply_settings(service->scheduler);
	upkeep_settings_changed(service->upkeep);
	events_status(service->events);
	return ok ? config_describe(service->config, setting) : NULL;
}

/* Chat ids and people's names come from other systems, so they need only be short and visible. */
static bool label_check(const char *what, const char *label, struct error *err)
{
	if (!label)
		return true;
	if (text_is_plain(label, MAX_LABEL_BYTES) && !strchr(label, ' '))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" can't be a %s. Use 1 to %d visible characters, without spaces.",
	               clip(label, 80), what, MAX_LABEL_BYTES);
}

static char *new_chat_id(void)
{
	char *random = random_hex(6), *id = xasprintf("c-%s", random);

	free(random);
	return id;
}

static bool check_chat(const json_t *params, struct error *err)
{
	const char *scope = field_text(params, "scope");

	if (!label_check("chat id", field_text(params, "chat"), err))
		return false;
	if (!label_check("person's login", field_text(params, "on_behalf_of"), err))
		return false;
	if (!scope)
		return true;
	return name_check("scope", scope + (scope[0] == '@'), err);
}

void handle_chat_open(struct call *call)
{
	struct actor *actor = &call->session->actor;
	const char *chat = field_text(call->params, "chat");
	struct error err;

	if (actor->chat) {
		call_failf(call, REASON_PERMISSION_DENIED,
		           "This connection's chat is fixed. Open another connection.");
		return;
	}
	if (!check_chat(call->params, &err)) {
		call_fail(call, &err);
		return;
	}
	actor->chat = chat ? xstrdup(chat) : new_chat_id();
	actor->on_behalf_of = xstrdup(field_text(call->params, "on_behalf_of"));
	actor->scope = xstrdup(field_text(call->params, "scope"));
	actor->trigger =
		field_bool(call->params, "investigation") ? TRIGGER_INVESTIGATION : TRIGGER_CHAT;
	actor->read_only = field_bool(call->params, "read_only");
	session_open_chat(call);
}

static json_t *change_chat(struct call *call, bool stopped, struct error *err)
{
	struct chat_change change = {
		.chat = field_text(call->params, "chat"),
		.user = field_text(call->params, "user"),
		.stopped = stopped,
	};

	if (!label_check("chat id", change.chat, err))
		return NULL;
	if (!label_check("login", change.user, err))
		return NULL;
	if (!control_change_chat(call->service->control, &change, call_user(call), err))
		return NULL;
	return json_pack("{ss sb sI sI}", "chat", change.chat, "stopped", change.stopped,
	                 "cancelled", (json_int_t)change.cancelled, "withdrawn",
	                 (json_int_t)change.withdrawn);
}

json_t *answer_chats_stop(struct call *call, struct error *err)
{
	return change_chat(call, true, err);
}

json_t *answer_chats_resume(struct call *call, struct error *err)
{
	return change_chat(call, false, err);
}
