#include "kinds/catalog/token.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "core/helpers/http.h"

static bool ask_entra(const struct mission *mission, const struct scope *scope,
                      const struct buf *secret, struct deadline deadline, struct buf *said,
                      struct error *err)
{
	struct http_server server = {.url = mission->login_url, .ca_file = mission->ca_file};
	struct http_job job = {
		.type = HTTP_ENTRA,
		.azure = {.api_url = mission->api_url,
	                  .scope = scope->name,
	                  .tenant = scope->tenant,
	                  .client_id = scope->client_id},
		.data = secret->data,
		.len = secret->len,
	};

	return http_once(&server, &job, deadline, said, err);
}

/* Every helper but azd is called as the Azure CLI is. */
static struct strlist helper_words(const struct mission *mission, const struct scope *scope)
{
	const char *slash = strrchr(scope->helper, '/');
	char *arguments =
		text_equal(slash ? slash + 1 : scope->helper, "azd")
			? xasprintf("auth token --tenant-id %s --scope %s/.default --output json",
	                            scope->tenant, mission->api_url)
			: xasprintf("account get-access-token --tenant %s --resource %s --output "
	                            "json",
	                            scope->tenant, mission->api_url);
	struct strlist words = {0};

	strlist_add(&words, scope->helper);
	strlist_split(&words, arguments, " ");
	free(arguments);
	return words;
}

static bool run_helper(const struct strlist *words, struct deadline deadline, struct buf *said,
                       struct error *err)
{
	struct process_run run = {.words = words->items,
	                          .stream = STDOUT_FILENO,
	                          .said = said,
	                          .most = MOST_SIGN_IN_BYTES,
	                          .ends_when_full = true};
	int cause = process_run(&run, deadline);

	if (cause)
		return failure(
			err, REASON_AUTH_FAILED,
			"The helper %s can't be started: %s. Install it on the service's host.",
			words->items[0], strerror(cause));
	if (said->len == MOST_SIGN_IN_BYTES)
		return failure(err, REASON_AUTH_FAILED, "The scope's helper printed too much.");
	if (deadline_cancelled(deadline))
		return failure(err, REASON_CANCELLED, "Cancelled.");
	if (deadline_ended(deadline))
		return failure(err, REASON_TIMEOUT, "Timed out.");
	if (run.status != 0)
		return failure(err, REASON_AUTH_FAILED,
		               "The scope's helper failed with status %d. Sign it in again, as the "
		               "service's account.",
		               WIFEXITED(run.status) ? WEXITSTATUS(run.status)
		                                     : 128 + WTERMSIG(run.status));
	return true;
}

bool sign_in_to_azure(const struct mission *mission, const struct scope *scope,
                      const struct buf *secret, struct deadline deadline, struct buf *said,
                      struct error *err)
{
	if (!scope->helper)
		return ask_entra(mission, scope, secret, deadline, said, err);
	if (!strlist_has(mission->allowed_helpers, scope->helper))
		return failure(err, REASON_FORBIDDEN,
		               "The helper %s is no longer on command_allowlist. An administrator "
		               "can add it in sandboxvm.conf.",
		               scope->helper);

	struct strlist words = helper_words(mission, scope);
	bool ok = run_helper(&words, deadline, said, err);

	strlist_free(&words);
	return ok;
}
