/* Any bytes as a plan, as what a VM printed, and as an item from Azure, for every operation. */
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "catalog/readers.h"
#include "client/evidence.h"
#include "kinds/catalog/script.h"
#include "protocol/catalog/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void try_plan(const char *text, size_t len)
{
	struct plan plan, again;
	struct buf request = {0};
	struct error err;

	if (!plan_parse(&plan, text, len, &err))
		return;

	char *serialised = plan_serialise(&plan);

	if (!plan_parse(&again, serialised, strlen(serialised), &err) ||
	    again.operation != plan.operation || again.limit != plan.limit)
		abort();
	for (size_t i = 0; i < MAX_FILTERS; i++)
		if (strcmp(plan.values[i].text, again.values[i].text) != 0)
			abort();
	if (plan.operation->origin == ORIGIN_VM) {
		request_script(&request, &plan);
	} else {
		request_url(&request, &plan,
		            &(struct scope){.subscription = "s", .resource_group = "g"}, "");
		if (strpbrk(request.data, " #'\r\n"))
			abort();
	}
	buf_free(&request);
	free(serialised);
}

static void try_answer(const struct operation *operation, struct mask_rules *masks,
                       const char *text, size_t len)
{
	struct plan plan = {.operation = operation, .limit = MAX_ROWS};
	struct report report = report_new(&plan, masks, 1767600000000, MAX_SECONDS);
	const struct reader *reader = reader_of(operation);
	json_t *item = reader->take_item ? json_loadb(text, len, 0, NULL) : NULL;
	struct buf out = {0};

	if (item)
		reader->take_item(&report, item);
	else if (reader->parse)
		report_read(&report, text, len);

	json_t *reports = json_pack("[o]", report_to_json(&report, "web1", 1));

	json_append(&out, reports);

	json_t *again = json_loads(out.data, 0, NULL);

	if (!again || out.len >= MAX_STORED_STDOUT)
		abort();
	evidence_csv(&out, again);
	evidence_markdown(&out, again);
	json_decref(evidence_matrix(again));
	json_decref(again);
	json_decref(reports);
	json_decref(item);
	buf_free(&out);
	report_free(&report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct mask_rules *masks;

	if (!masks)
		masks = mask_rules_new();
	try_plan((const char *)data, len);
	for (size_t i = 0; operation_at(i); i++)
		try_answer(operation_at(i), masks, (const char *)data, len);
	return 0;
}
