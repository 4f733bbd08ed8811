#include "protocol/catalog/request.h"

#include <string.h>

enum {
	LARGEST_GRAPH_PAGE = 999
};

void percent_encode(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~",
		           *text))
			buf_addc(out, *text);
		else
			buf_addf(out, "%%%02X", (unsigned char)*text);
	}
}

void resource_url(struct buf *out, const struct scope *scope, const char *endpoint,
                  const char *path)
{
	buf_addf(out, "%s/subscriptions/", endpoint);
	percent_encode(out, scope->subscription);
	buf_adds(out, "/resourceGroups/");
	percent_encode(out, scope->resource_group);
	buf_addf(out, "/%s", path);
}

/* Adds "before'value'after" to an OData condition, if there is a value. */
static void add_condition(struct buf *condition, const char *before, const char *value,
                          const char *after)
{
	if (!value)
		return;
	buf_addf(condition, "%s%s'", condition->len ? " and " : "", before);
	for (; *value; value++) {
		if (*value == '\'')
			buf_addc(condition, '\'');
		buf_addc(condition, *value);
	}
	buf_addf(condition, "'%s", after);
}

/* Frees the condition. */
static void add_filter(struct buf *url, struct buf *condition)
{
	if (condition->len) {
		buf_adds(url, "&$filter=");
		percent_encode(url, condition->data);
	}
	buf_free(condition);
}

static void graph_query(struct buf *url, const struct plan *plan)
{
	struct buf condition = {0};
	int page = plan->limit < LARGEST_GRAPH_PAGE ? plan->limit : LARGEST_GRAPH_PAGE;

	if (plan->operation->page_size)
		page = plan->operation->page_size;
	buf_addf(url, "&$top=%d", page);
	add_condition(&condition, "startswith(displayName,", plan_text(plan, "name_prefix"), ")");
	add_condition(&condition, "userPrincipalName eq ", plan_text(plan, "principal_name"), "");
	add_condition(&condition, "appId eq ", plan_text(plan, "app_id"), "");
	if (plan_text(plan, "enabled"))
		buf_addf(&condition, "%saccountEnabled eq %s", condition.len ? " and " : "",
		         plan_text(plan, "enabled"));
	add_filter(url, &condition);
}

static void resources_query(struct buf *url, const struct plan *plan)
{
	struct buf condition = {0};

	add_condition(&condition, "resourceType eq ", plan_text(plan, "type"), "");
	add_filter(url, &condition);
}

void request_url(struct buf *out, const struct plan *plan, const struct scope *scope,
                 const char *endpoint)
{
	const struct operation *operation = plan->operation;

	if (operation->origin == ORIGIN_GRAPH) {
		buf_addf(out, "%s/v1.0/%s", endpoint, operation->path);
		graph_query(out, plan);
	} else {
		resource_url(out, scope, endpoint, operation->path);
		resources_query(out, plan);
	}
}
