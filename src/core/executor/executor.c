#include "core/executor/executor.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/control/revocation.h"
#include "core/inventory/accounts.h"
#include "core/inventory/chats.h"
#include "core/inventory/vms.h"
#include "core/scheduler/queue.h"
#include "core/ssh/ssh.h"

/* Also bounds how late a jump of the wall clock or a change of Unix groups is noticed. */
enum {
	LONGEST_TICK_MS = 2000
};

/* Deadlines are moments on the wall clock, and setting it back must not extend them. */
static void follow_clock(struct executor *executor, int64_t now_ms)
{
	int64_t offset = now_ms - clock_steady_ms(), setback = executor->clock_offset - offset;

	if (executor->has_deadlines && setback > LONGEST_TICK_MS) {
		approvals_hasten(executor, setback);
		inventory_hasten(executor, setback);
	}
	executor->clock_offset = offset;
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct executor *executor = argument;
	int64_t now = clock_wall_ms(), latest = now + LONGEST_TICK_MS;

	follow_clock(executor, now);
	if (executor->access_changed) {
		executor->access_changed = false;
		revocation_stop_runs(executor);
	}

	int64_t next = clock_earlier(approvals_expire(executor, now),
	                             inventory_restore_strict(executor, now));

	executor->has_deadlines = next != 0;
	if (!job_save_unsaved(executor))
		next = clock_earlier(next, latest);
	if (accounts_watch_groups(executor))
		next = clock_earlier(next, latest);
	if (!next || executor->access_changed)
		return;

	/* A moment that has passed is a write that failed: try again, but not at once. */
	int64_t wait_ms = next <= now ? LONGEST_TICK_MS : clock_earlier(next, latest) - now;

	evtimer_add(executor->tick, (&(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000}));
}

void executor_review_timers(struct executor *executor)
{
	if (!executor->stopping)
		evtimer_add(executor->tick, &(struct timeval){0});
}

static void on_pump(evutil_socket_t fd UNUSED, short what UNUSED, void *executor)
{
	queue_pump(executor);
}

static void take_vm(void *registry, struct vm *vm)
{
	vm_free(registry_put(registry, vm));
}

/* A stored value that this service can't use, say after it became shared, is passed over. */
static bool load_settings(struct executor *executor, struct error *err)
{
	json_t *stored = store_settings_load(executor->store, err), *value;
	const char *name;

	if (!stored)
		return false;
	json_object_foreach (stored, name, value) {
		struct error unusable;
		enum setting setting;

		if (setting_find(name, &setting, &unusable) &&
		    config_check(executor->config, setting, json_string_value(value), &unusable))
			config_override(executor->config, setting, json_string_value(value));
	}
	json_decref(stored);
	return true;
}

bool executor_start(struct executor *executor, struct error *err)
{
	struct store *store = executor->store;

	TAILQ_INIT(&executor->jobs);
	TAILQ_INIT(&executor->batches);
	for (enum lane lane = 0; lane < LANE_COUNT; lane++)
		TAILQ_INIT(&executor->lanes[lane].holders);
	executor->pool = ssh_pool_new();
	executor->masks = masks_new(store, executor->config, &executor->scopes);
	executor->pump = evtimer_new(executor->base, on_pump, executor);
	executor->tick = evtimer_new(executor->base, on_tick, executor);
	executor->stopped_chats = store_stopped_chats_load(store, err);
	if (!executor->stopped_chats || !load_settings(executor, err) ||
	    !store_vms_load(store, take_vm, &executor->registry, err) ||
	    !store_scopes_load(store, &executor->scopes, err) ||
	    !store_grants_load(store, &executor->grants, err) || !approvals_load(executor, err))
		return false;
	executor_settings_changed(executor);
	on_tick(-1, 0, executor);
	return true;
}

void executor_stop(struct executor *executor)
{
	struct error why;

	executor->stopping = true;
	error_set(&why, REASON_INTERRUPTED, "The service was stopped during this run.");
	queue_stop_matching(executor, NULL, NULL, &why);
}

void executor_clear(struct executor *executor)
{
	job_save_unsaved(executor);
	job_drop_unsaved(executor);
	ssh_pool_free(executor->pool);
	approvals_clear(executor);
	accounts_clear(executor);
	for (size_t i = 0; i < executor->registry.len; i++)
		vm_free(executor->registry.vms[i]);
	free(executor->registry.vms);
	scopes_free(&executor->scopes);
	grants_free(&executor->grants);
	json_decref(executor->stopped_chats);
	masks_free(executor->masks);
	event_free(executor->pump);
	event_free(executor->tick);
}

bool executor_is_idle(const struct executor *executor)
{
	return TAILQ_EMPTY(&executor->jobs) && !evtimer_pending(executor->tick, NULL);
}

void executor_settings_changed(struct executor *executor)
{
	ssh_pool_set_idle_seconds(executor->pool,
	                          (int)config_int(executor->config, SETTING_IDLE_CONNECTION));
	if (!config_bool(executor->config, SETTING_TOOLS_ENABLED)) {
		struct error why;

		error_set(&why, REASON_TOOLS_DISABLED,
		          "Stopped by the kill switch: sandbox_tools_enabled was set to false.");
		queue_stop_matching(executor, NULL, NULL, &why);
		ssh_pool_close_all(executor->pool);
	}
	queue_wake(executor);
}

void executor_rights_changed(struct executor *executor)
{
	executor->doubts_name_service = true;
	approvals_void_outdated(executor);
	executor->hooks.rights_changed(executor->hooks.context);
	executor->doubts_name_service = false;
	executor_review_access(executor);
}

void executor_review_access(struct executor *executor)
{
	executor->access_changed = true;
	executor_review_timers(executor);
}

bool target_is_box(const char *target)
{
	return text_starts_with(target, BOX_PREFIX) || text_starts_with(target, GROUP_PREFIX);
}

const struct vm *executor_host(const struct executor *executor, const char *target)
{
	const struct box_target_hooks *hooks = &executor->box_targets;

	return target_is_box(target) ? hooks->find(hooks->context, NULL, target, NULL).host
	                             : registry_find(&executor->registry, target);
}

char *question_binding(const struct gate_question *question)
{
	const struct box_target *box_target = &question->box_target;
	char *route = route_binding(&question->route);

	if (!box_target->host)
		return route;

	char *binding = xasprintf("%s:%lld.%lld", route, (long long)box_target->id,
	                          (long long)box_target->revision);

	free(route);
	return binding;
}

int64_t question_target_id(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);

	if (question->box_target.host)
		return question->box_target.audience;
	return question->scope ? scope_target_id(question->scope) : vm ? vm->id : 0;
}

static void find_route(const struct executor *executor, struct gate_question *question)
{
	const struct box_target_hooks *hooks = &executor->box_targets;
	const struct registry *registry = &executor->registry;
	const char *target = question->target;
	bool enclosed = target_is_box(target);
	struct error broken;

	if (enclosed)
		question->box_target =
			hooks->find(hooks->context, &question->rights, target, &question->nearest);

	const struct vm *vm =
		enclosed ? question->box_target.host : registry_find(registry, target);

	if ((!vm || !registry_route(registry, vm, &question->route, &broken)) && !enclosed)
		question->nearest = registry_nearest(registry, &question->rights, target);
}

struct gate_question executor_question(struct executor *executor, const struct actor *actor,
                                       struct order *order, const char *target)
{
	const struct config *config = executor->config;
	struct gate_question question = {
		.rights = accounts_rights(executor, actor),
		.order = order,
		.target = target,
		.chat_stopped = chat_is_stopped(executor, actor),
		.tools_enabled = config_bool(config, SETTING_TOOLS_ENABLED),
		.auto_install = config_bool(config, SETTING_AUTO_INSTALL),
		.usual_timeout_seconds = (int)config_int(config, SETTING_COMMAND_TIMEOUT),
		.max_timeout_seconds = (int)config_int(config, SETTING_COMMAND_TIMEOUT_MAX),
		.rules = config_site_rules(config),
		.now_ms = clock_wall_ms(),
	};

	if (order->on_cloud)
		question.scope = scopes_find(&executor->scopes, target);
	else
		find_route(executor, &question);
	if (question.rights.agent && question.route.len && !question.box_target.host)
		question.among_workspaces = executor->workspaces.are_on(
			executor->workspaces.context, route_target(&question.route));
	return question;
}

struct mask_rules *executor_masks(struct executor *executor, struct mask_spec *run)
{
	struct mask_rules *site = mask_rules_from_spec(masks_site(executor->masks), NULL);

	if (!run)
		return site;

	struct mask_rules *rules = mask_rules_from_spec(run, site);

	mask_rules_release(site);
	mask_spec_release(run);
	return rules;
}

char *executor_mask(struct executor *executor, const char *text, int64_t *count)
{
	struct buf masked = {0};

	if (!text)
		return NULL;

	struct mask_rules *rules = executor_masks(executor, NULL);
	unsigned found = mask_command(rules, text, strlen(text), &masked);

	mask_rules_release(rules);
	if (count)
		*count += found;
	return buf_take(&masked);
}
