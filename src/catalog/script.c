#include "catalog/request.h"
#include "shell/quote.h"

static const char prelude[] =
#include "catalog/scripts/prelude.sh.inc"
	;

/* By the bit of enum script_part. */
static const char *const parts[] = {
#include "catalog/scripts/probes.sh.inc"
	,
#include "catalog/scripts/reach.sh.inc"
	,
#include "catalog/scripts/dns.sh.inc"
	,
#include "catalog/scripts/tls.sh.inc"
	,
#include "catalog/scripts/route.sh.inc"
	,
#include "catalog/scripts/ports.sh.inc"
	,
#include "catalog/scripts/processes.sh.inc"
	,
#include "catalog/scripts/memory.sh.inc"
	,
#include "catalog/scripts/disks.sh.inc"
	,
#include "catalog/scripts/services.sh.inc"
	,
#include "catalog/scripts/log.sh.inc"
	,
};

void request_script(struct buf *out, const struct plan *plan)
{
	const struct operation *operation = plan->operation;

	buf_addf(out, "limit=%d\n", plan->limit);
	for (size_t i = 0; operation->filters[i].name; i++) {
		buf_addf(out, "%s=", operation->filters[i].name);
		shell_quote(out, plan->values[i].text);
		buf_addc(out, '\n');
	}
	buf_adds(out, prelude);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (operation->script & (1U << i))
			buf_adds(out, parts[i]);
	buf_adds(out, "true\n");
}
