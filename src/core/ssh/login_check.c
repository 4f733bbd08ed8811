#include "core/ssh/login_check.h"

#include "core/ssh/refusals.h"

/* An account whose shell became nologin still gets in, and can then run nothing. */
static enum login_answer ask_for_shell(struct login_check *check, struct ssh_connection *connection)
{
	struct vm *vm = check->route[check->route_len - 1];
	struct ssh_request request = {.type = SSH_CLAIM, .vm = vm, .dialect = vm_dialect(vm)};

	if (ssh_connection_find_shell(connection, &request, check->cancel_fd, &check->error))
		return LOGIN_ACCEPTED;
	if (connection->helper.pid && check->error.reason == REASON_FAILED)
		return LOGIN_TURNED_DOWN;
	return LOGIN_UNANSWERED;
}

void login_check_run(struct login_check *check)
{
	struct route_request request = {
		.route = check->route,
		.route_len = check->route_len,
		.credentials = check->credentials,
		.cancel_fd = check->cancel_fd,
	};
	struct route_report report;
	struct ssh_connection *connection = route_connect(&request, &report);

	for (size_t i = 0; i < check->route_len; i++)
		credential_wipe(&check->credentials[i]);
	if (!connection) {
		check->error = report.error;
		check->answer = is_refusal(&report.error) ? LOGIN_TURNED_DOWN : LOGIN_UNANSWERED;
		return;
	}
	check->answer = ask_for_shell(check, connection);
	ssh_connection_free(connection);
}
