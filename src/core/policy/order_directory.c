#include "core/policy/order_directory.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "protocol/directory.h"

void order_settle_directories(struct order *order, const struct strlist *targets)
{
	if (!order->cwds || !targets->len)
		return;

	char *first = xstrdup(order_cwd(order, targets->items[0]));
	json_t *own = json_object();
	bool differ = false;

	for (size_t i = 0; i < targets->len; i++) {
		const char *directory = order_cwd(order, targets->items[i]);

		differ |= !text_equal(directory, first);
		set_text(own, targets->items[i], directory);
	}
	json_decref(order->cwds);
	order->cwds = differ ? json_incref(own) : NULL;
	replace_string(&order->cwd, differ ? NULL : first);
	json_decref(own);
	free(first);
}

static void add_resolved(struct strlist *directories, const char *directory)
{
	char *resolved = directory_resolve(directory, ".");

	strlist_add_once(directories, resolved);
	free(resolved);
}

void order_list_directories(const struct order *order, struct strlist *directories)
{
	const char *target;
	json_t *directory;

	if (order->cwd)
		add_resolved(directories, order->cwd);
	json_object_foreach (order->cwds, target, directory)
		add_resolved(directories, json_string_value(directory));
}

void order_inherit(struct order *order, const struct order *from)
{
	order->cwd = xstrdup(from->cwd);
	order->cwds = json_deep_copy(from->cwds);
	order->ticket = xstrdup(from->ticket);
}
