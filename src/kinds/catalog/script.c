#include "kinds/catalog/script.h"

#include "base/script.h"

static const char prelude[] =
#include "remote/catalog/prelude.sh.inc"
	;

/* By the bit of enum script_part. */
static const char *const parts[] = {
#include "remote/catalog/probes.sh.inc"
	,
#include "remote/catalog/reach.sh.inc"
	,
#include "remote/catalog/dns.sh.inc"
	,
#include "remote/catalog/tls.sh.inc"
	,
#include "remote/catalog/route.sh.inc"
	,
#include "remote/catalog/ports.sh.inc"
	,
#include "remote/catalog/processes.sh.inc"
	,
#include "remote/catalog/memory.sh.inc"
	,
#include "remote/catalog/disks.sh.inc"
	,
#include "remote/catalog/services.sh.inc"
	,
#include "remote/catalog/log.sh.inc"
	,
};

void request_script(struct buf *out, const struct plan *plan)
{
	const struct operation *operation = plan->operation;

	script_set_int(out, "limit", plan->limit);
	for (size_t i = 0; operation->filters[i].name; i++)
		script_set(out, operation->filters[i].name, plan->values[i].text);
	buf_adds(out, prelude);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (operation->script & (1U << i))
			buf_adds(out, parts[i]);
	script_call(out, "true", NULL);
}
