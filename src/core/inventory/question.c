#include "core/inventory/question.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/inventory/chats.h"

bool target_is_box(const char *target)
{
	return text_starts_with(target, BOX_PREFIX) || text_starts_with(target, GROUP_PREFIX);
}

const struct vm *inventory_host(const struct inventory *inventory, const char *target)
{
	const struct kinds *kinds = &inventory->kinds;

	return target_is_box(target)
	               ? kinds->box_targets->find(kinds->state, NULL, target, NULL).host
	               : registry_find(&inventory->registry, target);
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

struct target question_target(const struct gate_question *question)
{
	const struct vm *vm = route_target(&question->route);

	if (question->box_target.host)
		return question->box_target.target;
	if (question->scope)
		return scope_target(question->scope);
	return vm_target(vm);
}

static void find_route(const struct inventory *inventory, struct gate_question *question)
{
	const struct kinds *kinds = &inventory->kinds;
	const struct registry *registry = &inventory->registry;
	const char *target = question->target;
	bool enclosed = target_is_box(target);
	struct error broken;

	if (enclosed)
		question->box_target = kinds->box_targets->find(kinds->state, &question->rights,
		                                                target, &question->nearest);

	const struct vm *vm =
		enclosed ? question->box_target.host : registry_find(registry, target);

	if ((!vm || !registry_route(registry, vm, &question->route, &broken)) && !enclosed)
		question->nearest = registry_nearest(registry, &question->rights, target);
}

struct gate_question inventory_question_by(struct inventory *inventory, const struct actor *actor,
                                           struct order *order, const char *target,
                                           enum membership membership)
{
	const struct config *config = inventory->config;
	struct gate_question question = {
		.rights = accounts_rights_by(inventory, actor, membership),
		.order = order,
		.target = target,
		.chat_stopped = chat_is_stopped(inventory, actor),
		.tools_enabled = config_bool(config, SETTING_TOOLS_ENABLED),
		.auto_install = config_bool(config, SETTING_AUTO_INSTALL),
		.usual_timeout_seconds = (int)config_int(config, SETTING_COMMAND_TIMEOUT),
		.read_timeout_seconds = (int)config_int(config, SETTING_READ_TIMEOUT_MAX),
		.max_timeout_seconds = (int)config_int(config, SETTING_COMMAND_TIMEOUT_MAX),
		.rules = config_site_rules(config),
		.now_ms = clock_wall_ms(),
	};

	if (order->kind->targets_scopes)
		question.scope = scopes_find(&inventory->scopes, target);
	else
		find_route(inventory, &question);
	if (question.rights.agent && question.route.len && !question.box_target.host)
		question.among_workspaces = inventory->kinds.box_targets->has_workspaces(
			inventory->kinds.state, route_target(&question.route));
	return question;
}

struct gate_question inventory_question(struct inventory *inventory, const struct actor *actor,
                                        struct order *order, const char *target)
{
	return inventory_question_by(inventory, actor, order, target, MEMBERSHIP_CONFIRMED);
}
