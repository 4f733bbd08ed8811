#include "kinds/ingress/ingress_record.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "kinds/ingress/ingress.h"

enum {
	HOUR_MS = 3600 * 1000,
	RUNS_AN_HOUR = 20,
	MOST_PEERS = 32,
};

/* Takes over details. */
static bool audit(const struct exposure *exposure, const char *action, json_t *details,
                  struct error *err)
{
	char *target = xasprintf(BOX_PREFIX "%s", exposure->box->name);

	set_int(details, "port", exposure->port);

	bool ok = store_audit_add(exposure->ingress->store, exposure->actor.user, action, target,
	                          NULL, details, err);

	free(target);
	return ok;
}

void ingress_record_flush(struct exposure *exposure)
{
	struct ingress_count *count = &exposure->count;
	struct error ignored; /* the entry that began the count is on record */

	if (!count->timer)
		return;

	json_t *details = json_pack("{sI}", "connections", (json_int_t)count->connections);

	set_list(details, "from", &count->peers);
	audit(exposure, "box.visits", details, &ignored);
	event_free(count->timer);
	strlist_free(&count->peers);
	*count = (struct ingress_count){0};
}

static void on_hour_over(UNUSED int fd, UNUSED short what, void *exposure)
{
	ingress_record_flush(exposure);
}

/* The entry is durable before any connection that it stands for is carried. */
static bool begin_counting(struct exposure *exposure, struct error *err)
{
	struct ingress_count *count = &exposure->count;
	int64_t left = count->hour_ends - clock_steady_ms();
	json_t *details = json_object();

	set_time(details, "until", clock_wall_ms() + left);
	if (!audit(exposure, "box.count_visits", details, err))
		return false;
	count->timer = evtimer_new(exposure->ingress->base, on_hour_over, exposure);
	evtimer_add(count->timer, &(struct timeval){.tv_sec = left > 0 ? left / 1000 : 0});
	return true;
}

bool ingress_record_visit(struct exposure *exposure, const char *peer, bool *is_counted,
                          struct error *err)
{
	struct ingress_count *count = &exposure->count;
	int64_t now = clock_steady_ms();

	if (!count->timer && now >= count->hour_ends)
		*count = (struct ingress_count){.hour_ends = now + HOUR_MS};
	*is_counted = count->runs == RUNS_AN_HOUR;
	if (!*is_counted) {
		count->runs++;
		return true;
	}
	if (!count->timer && !begin_counting(exposure, err))
		return false;
	count->connections++;
	if (count->peers.len < MOST_PEERS)
		strlist_add_once(&count->peers, peer);
	return true;
}
