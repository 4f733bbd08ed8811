/* A catalog operation in a cloud: reads page after page, and prints the rows. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "catalog/readers.h"
#include "helpers/http/token.h"
#include "protocol/catalog/request.h"

struct listing {
	struct client *client;
	const struct scope *scope;
	struct token token;
	struct buf url; /* of the next page; empty after the last */
	struct report report;
	json_t *looked_up;  /* by path: what came, or the words of its failure */
	struct error ended; /* the cancel, time limit or cap that a lookup met */
};

static bool get(struct listing *listing, const char *url, struct https_response *response,
                struct error *err)
{
	struct https_request request = {
		.url = url,
		.token = listing->token.text.data,
		.most_bytes = (size_t)(MAX_READ_BYTES - listing->report.bytes),
	};

	return azure_send(&listing->client->https, &request, response, err);
}

static bool explain_status(const struct listing *listing, long status, const json_t *page,
                           struct error *err)
{
	const json_t *error = json_object_get(page, "error");
	const char *code = field_text_or(error, "code", "no code");
	const char *message = field_text_or(error, "message", "");
	const char *token = listing->token.text.data;
	const char *advice = "Check the scope's tenant, subscription and resource group.";

	if (status == 401 || status == 403)
		advice = "The scope's identity lacks the permission to read this.";
	else if (status >= 500)
		advice = "The fault is Azure's. Try again later.";
	if (strstr(message, token) || strstr(code, token))
		code = message = MASK_MARKER;
	return failure(err, status == 401 ? REASON_AUTH_FAILED : REASON_FAILED,
	               "Azure answered HTTP %ld (%s). %s Its words: \"%.*s\"", status,
	               clip(code, 60), advice, (int)utf8_prefix(message, strlen(message), 200),
	               message);
}

/* A token that is refused may have just expired or been revoked, so a new one gets one try. */
static bool get_signed_in(struct listing *listing, const char *url, struct https_response *response,
                          struct error *err)
{
	struct token *token = &listing->token;

	if (clock_steady_ms() >= token->renew_at_ms && !token_renew(token, listing->client, err))
		return false;
	if (!get(listing, url, response, err))
		return false;
	if (response->status != 401)
		return true;
	if (!token_renew(token, listing->client, err))
		return false;
	return get(listing, url, response, err);
}

static json_t *fetch(struct listing *listing, const char *url, bool is_list, struct error *err)
{
	struct https_response response = {0};
	bool ok = get_signed_in(listing, url, &response, err);
	json_t *page = ok ? json_loadb(buf_str(&response.body), response.body.len, 0, NULL) : NULL;

	listing->report.bytes += (int64_t)response.body.len;
	buf_free(&response.body);
	if (ok && response.status != 200)
		ok = explain_status(listing, response.status, page, err);
	else if (ok &&
	         !(is_list ? json_is_array(json_object_get(page, "value")) : json_is_object(page)))
		ok = failure(err, REASON_FAILED,
		             "The answer is not a %s from Azure. Check the azure_ settings in "
		             "sandboxvm.conf, and any proxy.",
		             is_list ? "list" : "resource");
	if (ok)
		return page;
	json_decref(page);
	return NULL;
}

static bool same_part(CURLU *ours, CURLU *theirs, CURLUPart part, unsigned flags)
{
	char *texts[2] = {NULL, NULL};

	curl_url_get(ours, part, &texts[0], flags);
	curl_url_get(theirs, part, &texts[1], flags);
	if (texts[1] && *texts[1] && texts[1][strlen(texts[1]) - 1] == '/')
		texts[1][strlen(texts[1]) - 1] = '\0';

	bool same =
		texts[0] && texts[1] ? strcasecmp(texts[0], texts[1]) == 0 : texts[0] == texts[1];

	curl_free(texts[0]);
	curl_free(texts[1]);
	return same;
}

static bool is_same_list(CURLU *ours, CURLU *theirs)
{
	return same_part(ours, theirs, CURLUPART_SCHEME, 0) &&
	       same_part(ours, theirs, CURLUPART_USER, 0) &&
	       same_part(ours, theirs, CURLUPART_HOST, 0) &&
	       same_part(ours, theirs, CURLUPART_PORT, CURLU_DEFAULT_PORT) &&
	       same_part(ours, theirs, CURLUPART_PATH, CURLU_URLDECODE);
}

/* Takes only the query from a link, and only if it goes on with the same list on the same host. */
static bool follow(struct buf *url, const char *link)
{
	CURLU *ours = curl_url(), *theirs = curl_url();
	char *query = NULL;

	curl_url_set(ours, CURLUPART_URL, url->data, 0);
	if (curl_url_set(theirs, CURLUPART_URL, link, CURLU_ALLOW_SPACE) == CURLUE_OK &&
	    is_same_list(ours, theirs))
		curl_url_get(theirs, CURLUPART_QUERY, &query, 0);

	bool ok = query != NULL;

	buf_truncate(url, ok ? strcspn(url->data, "?") + 1 : 0);
	for (const char *at = query; ok && *at; at++) {
		if (*at == ' ')
			buf_adds(url, "%20");
		else
			buf_addc(url, *at);
	}
	curl_free(query);
	curl_url_cleanup(ours);
	curl_url_cleanup(theirs);
	return ok;
}

/* All of a list, or NULL. */
static json_t *fetch_list(struct listing *listing, struct buf *url, struct error *err)
{
	json_t *items = json_array();

	for (int pages = 0; pages < MAX_PAGES; pages++) {
		json_t *page = fetch(listing, url->data, true, err);
		const char *link = field_text_or(page, "nextLink", "");
		bool last = !*link, follows = !last && follow(url, link);

		if (!page) {
			json_decref(items);
			return NULL;
		}
		json_array_extend(items, json_object_get(page, "value"));
		json_decref(page);
		if (last)
			return items;
		if (!follows)
			break;
	}
	json_decref(items);
	error_set(err, REASON_FAILED, "The list has too many pages, or leads out of the scope.");
	return NULL;
}

static const json_t *look_up(struct listing *listing, const char *path, bool is_list,
                             struct error *err)
{
	json_t *found = json_object_get(listing->looked_up, path);
	struct buf url = {0};

	if (json_is_string(found)) {
		error_set(err, REASON_FAILED, "%s", json_string_value(found));
		return NULL;
	}
	if (found)
		return found;
	*err = listing->ended;
	if (err->reason)
		return NULL;
	resource_url(&url, listing->scope, listing->client->url, path);
	found = is_list ? fetch_list(listing, &url, err) : fetch(listing, url.data, false, err);
	buf_free(&url);
	json_object_set_new(listing->looked_up, path, found ? found : json_text(err->message));
	if (!found && (err->reason == REASON_CANCELLED || err->reason == REASON_TIMEOUT ||
	               err->reason == REASON_TOO_LARGE))
		listing->ended = *err;
	return found;
}

static const json_t *look_up_list(void *listing, const char *path, struct error *err)
{
	return look_up(listing, path, true, err);
}

static const json_t *look_up_resource(void *listing, const char *path, struct error *err)
{
	return look_up(listing, path, false, err);
}

static void take_item(struct listing *listing, json_t *item)
{
	struct report *report = &listing->report;
	const struct reader *reader = reader_of(report->plan->operation);

	if (reader->add_details && json_array_size(report->rows) < (size_t)report->plan->limit)
		reader->add_details(report, item,
		                    &(struct lookup){look_up_list, look_up_resource, listing});
	reader->take_item(report, item);
}

static void take_page(struct listing *listing, const json_t *page)
{
	struct report *report = &listing->report;
	const struct operation *operation = report->plan->operation;
	const char *link = field_text_or(
		page, operation->origin == ORIGIN_GRAPH ? "@odata.nextLink" : "nextLink", "");
	const json_t *items = json_object_get(page, "value");

	report->pages++;
	for (size_t i = 0; i < json_array_size(items) && !report_is_full(report); i++)
		take_item(listing, json_array_get(items, i));
	if (*link && json_array_size(report->rows) == (size_t)report->plan->limit)
		report->applied[CAP_ROWS] = true;
	else if (*link && report->pages == MAX_PAGES)
		report->applied[CAP_PAGES] = true;
	if (!*link || report_is_full(report) || report->applied[CAP_PAGES])
		buf_truncate(&listing->url, 0);
	else if (!follow(&listing->url, link))
		report_gap(report,
		           "The link to the next page leads out of the scope, so it was not "
		           "followed.");
}

/* As report_read takes it. */
static void print_findings(struct buf *text, const struct report *report)
{
	buf_addf(text, "pages\t%" PRId64 "\nbytes\t%" PRId64 "\n", report->pages, report->bytes);
	for (size_t i = 0; i < CAP_COUNT; i++)
		if (report->applied[i])
			buf_addf(text, "cap\t%s\n", cap_names[i]);
	for (size_t i = 0; i < report->gaps.len; i++) {
		buf_adds(text, "gap\t");
		text_escape(text, report->gaps.items[i], strlen(report->gaps.items[i]), 0);
		buf_addc(text, '\n');
	}
	for (size_t i = 0; i < json_array_size(report->rows); i++) {
		buf_adds(text, "row\t");
		json_append(text, json_array_get(report->rows, i));
		buf_addc(text, '\n');
	}
}

/* What came before a failure is still evidence, if it says where it stopped. */
static bool read_pages(struct listing *listing, struct error *err)
{
	while (listing->url.len && !listing->ended.reason) {
		json_t *page = fetch(listing, listing->url.data, true, err);

		if (!page)
			break;
		take_page(listing, page);
		json_decref(page);
	}
	if (listing->ended.reason)
		*err = listing->ended;
	else if (!listing->url.len)
		return true;
	if (err->reason == REASON_CANCELLED || err->reason == REASON_TIMEOUT)
		return false;
	if (err->reason == REASON_TOO_LARGE)
		listing->report.applied[CAP_BYTES] = true;
	else if (listing->report.pages)
		report_gap(&listing->report, "The later pages are missing. %s", err->message);
	else
		return false;
	return true;
}

bool job_azure(struct client *client, const struct http_job *job, struct http_answer *last)
{
	struct plan plan;

	if (!plan_parse(&plan, job->azure.plan, strlen(job->azure.plan), &last->error))
		return false;

	struct scope scope = {.subscription = xstrdup(job->azure.subscription),
	                      .resource_group = xstrdup(job->azure.resource_group)};
	struct listing listing = {
		.client = client,
		.scope = &scope,
		.token = {.text = SECRET_BUF},
		.looked_up = json_object(),
		.report = report_new(&plan, NULL, clock_wall_ms(), (int)job->azure.seconds),
	};
	bool ok = false;

	if (plan.operation->origin == ORIGIN_GRAPH || scope.subscription) {
		request_url(&listing.url, &plan, &scope, client->url);
		ok = read_pages(&listing, &last->error);
	} else {
		error_set(&last->error, REASON_INVALID, "The scope has no resource group.");
	}
	print_findings(&client->out, &listing.report);
	report_free(&listing.report);
	buf_free(&listing.token.text);
	buf_free(&listing.url);
	json_decref(listing.looked_up);
	free(scope.subscription);
	free(scope.resource_group);
	return ok;
}
