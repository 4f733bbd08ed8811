#include <string.h>

#include "base/text.h"
#include "ui/app.h"

/* Contexts whose actions take a key even from the line that is being edited. */
enum {
	WHILE_TYPING = IN_INPUT | IN_FORM | IN_QUERY | IN_PROMPT
};

static bool parse_keys(struct binding *binding, const char *keys, struct error *err)
{
	struct strlist names = {0};
	bool ok = true;

	*binding = (struct binding){0};
	strlist_split(&names, keys, " \t");
	if (names.len > MAX_ACTION_KEYS)
		ok = failure(err, REASON_INVALID, "an action takes at most %d keys.",
		             MAX_ACTION_KEYS);
	for (size_t i = 0; ok && i < names.len; i++)
		if (!(binding->keys[i] = key_parse(names.items[i])))
			ok = failure(err, REASON_INVALID,
			             "\"%s\" is not a key. Write keys like \"x Ctrl-X Alt-x F5 "
			             "PgUp\", with spaces between them.",
			             clip(names.items[i], 40));
	strlist_free(&names);
	return ok;
}

struct binding *bindings_new(void)
{
	struct binding *bindings = xcalloc(action_count, sizeof(*bindings));
	struct error unused;

	for (size_t i = 0; i < action_count; i++)
		parse_keys(&bindings[i], actions[i].keys, &unused);
	return bindings;
}

const struct action *action_named(const char *name)
{
	for (size_t i = 0; i < action_count; i++)
		if (text_equal(actions[i].name, name))
			return &actions[i];
	return NULL;
}

bool bindings_change(struct binding *bindings, const char *action, const char *keys,
                     struct error *err)
{
	const struct action *found = action_named(action);
	struct nearest nearest = {.typed = action};
	struct binding binding;

	if (!found) {
		for (size_t i = 0; i < action_count; i++)
			nearest_offer(&nearest, actions[i].name);
		if (nearest.best)
			return failure(err, REASON_INVALID,
			               "there is no action \"%s\". Try \"%s\".", clip(action, 60),
			               nearest.best);
		return failure(err, REASON_INVALID,
		               "there is no action \"%s\". The help screen names them all.",
		               clip(action, 60));
	}
	if (found->contexts & IN_CONFIRM)
		return failure(err, REASON_INVALID,
		               "the answers to a question can't be rebound, so that No stays the "
		               "default. Remove this line.");
	if (!parse_keys(&binding, keys, err))
		return false;
	binding.chosen = true;
	bindings[found - actions] = binding;
	return true;
}

bool action_is_permitted(const struct action *action, const struct view *view)
{
	return !action->needs || console_may(view->console, action->needs);
}

bool action_is_available(const struct action *action, struct view *view)
{
	return (action->contexts & view_contexts(view)) && action_is_permitted(action, view) &&
	       (!action->applies || action->applies(view));
}

static const struct binding *binding_of(const struct action *action, const struct view *view)
{
	return &view->console->preferences.bindings[action - actions];
}

static bool has_key(const struct binding *binding, uint32_t code)
{
	for (const uint32_t *key = binding->keys; *key; key++)
		if (*key == code)
			return true;
	return false;
}

const struct action *action_for_key(struct view *view, uint32_t code)
{
	const struct action *found = NULL;
	bool edits = view_input(view) && editor_takes(code);

	if (edits && key_is_printable(code))
		return NULL;
	for (const struct action *action = actions; action < actions + action_count; action++) {
		const struct binding *binding = binding_of(action, view);

		if (!has_key(binding, code) || !action_is_available(action, view) ||
		    (edits && !(action->contexts & view_contexts(view) & WHILE_TYPING)))
			continue;
		if (binding->chosen)
			return action;
		if (!found)
			found = action;
	}
	return found;
}

uint32_t action_working_key(const struct action *action, struct view *view)
{
	for (const uint32_t *key = binding_of(action, view)->keys; *key; key++)
		if (action_for_key(view, *key) == action)
			return *key;
	return 0;
}

void action_key_names(const struct action *action, const struct view *view, struct buf *out)
{
	const uint32_t *keys = binding_of(action, view)->keys;

	for (size_t i = 0; keys[i]; i++)
		buf_addf(out, "%s%s", i ? " " : "", key_name(keys[i]).text);
}
