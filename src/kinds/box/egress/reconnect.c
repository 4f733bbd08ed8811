#include "kinds/box/egress/reconnect.h"

#include "base/clock.h"
#include "kinds/box/describe.h"
#include "kinds/box/egress/network.h"

enum {
	FIRST_WAIT_MS = 15 * 1000,
	LONGEST_WAIT_MS = 15 * 60 * 1000,
};

static const json_t *plan_of(const struct box *box)
{
	return json_object_get(box->options, "reconnect");
}

/* Takes over plan, which is NULL for none. If the store refuses it, memory still has it. */
static void note(struct sandboxes *sandboxes, struct box *box, json_t *plan)
{
	struct error ignored;

	if (plan)
		json_object_set_new(box->options, "reconnect", plan);
	else
		json_object_del(box->options, "reconnect");
	box_save(sandboxes, box, NULL, &ignored);
}

static json_t *due_after(int64_t wait_ms)
{
	json_int_t due = clock_wall_ms() + wait_ms;

	return json_pack("{sI sI}", "due", due, "wait_ms", (json_int_t)wait_ms);
}

void reconnect_schedule(struct sandboxes *sandboxes, struct box *box)
{
	if (network_may_be_connected(box))
		note(sandboxes, box, due_after(0));
}

int64_t reconnect_time(const struct box *box)
{
	if (box->state == BOX_DELETING || !network_may_be_connected(box))
		return 0;
	return field_int(plan_of(box), "due", 0);
}

static void settle(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);

	if (box && failed) {
		int64_t wait_ms = field_int(plan_of(box), "wait_ms", 0) * 2;

		wait_ms = wait_ms ? clock_earlier(wait_ms, LONGEST_WAIT_MS) : FIRST_WAIT_MS;
		note(task->sandboxes, box, due_after(wait_ms));
	} else if (box && network_stamp(box) == json_integer_value(task->notes)) {
		note(task->sandboxes, box, NULL);
	}
	task_answer(task, failed);
}

void reconnect_start(struct sandboxes *sandboxes, const struct asker *asker, struct box *box)
{
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "apply the egress policy");
	struct engine_network network = network_for_engine(box);

	task->group_id = box->group->id;
	task->box_id = box->id;
	task->notes = json_integer(network_stamp(box));
	task->settle = settle;
	task_engine(task)->renew_network(&task->script, group_for_engine(box->group), &network);
	engine_network_free(&network);
	task_start(task);
}
