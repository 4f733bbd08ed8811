#include "kinds/pull/git.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	CHECK_MS = 30000,
	REMOVE_TRIES = 20,
};

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk)
{
	remove(path);
	return 0;
}

/* A git that has just been killed may still finish making a file. */
void git_sweep(const char *scratch)
{
	for (int tries = 0; tries < REMOVE_TRIES && access(scratch, F_OK) == 0; tries++)
		nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static char *make_directory(const char *scratch, struct error *err)
{
	char *path = xasprintf("%s/git-XXXXXX", scratch);

	if ((mkdir(scratch, 0700) == 0 || errno == EEXIST) && mkdtemp(path))
		return path;
	error_set(err, REASON_FAILED,
	          "No directory can be made in %s: %s. An administrator should check that disk.",
	          scratch, strerror(errno));
	free(path);
	return NULL;
}

static bool lose(struct helper *helper, enum wait_result result,
                 const struct forge_session *session, struct error *err)
{
	helper_failed(helper, result, err);
	if (result == WAIT_TIMED_OUT)
		error_set(err, REASON_TIMEOUT,
		          "git took too long with %s on the forge %s. Try again when it answers.",
		          session->repository, session->forge->name);
	else if (result != WAIT_CANCELLED)
		error_set(err, err->reason, "%s Try again.", err->message);
	return false;
}

/* Once the helper may have the job, *reply becomes its answer, or NULL if it gave none. */
static bool run_helper(const struct forge_session *session, const struct git_job *job,
                       const struct strlist *secrets, json_t **reply, struct error *err)
{
	struct deadline deadline = {session->deadline_ms, session->cancel_fd};
	struct helper helper;

	if (!helper_start(&helper, HELPER_GIT, git_most_answer_bytes(job), deadline, err))
		return false;
	json_decref(*reply);
	*reply = NULL;

	struct message message = git_job_message(job, secrets);
	enum wait_result result = message_send_fd(&helper.socket, &message, job->bundle, deadline);

	json_decref(message.fields);
	if (result == WAIT_READY)
		result = message_receive(&helper.socket, &message, deadline);
	if (result != WAIT_READY || !git_answer_read(job, &message, err))
		return lose(&helper, result, session, err);
	*reply = json_incref(message.fields);
	helper_stop(&helper);
	return err->reason == REASON_NONE;
}

static bool ask_helper(const struct forge_session *session, const struct git_place *place,
                       struct git_job job, json_t **reply, struct error *err)
{
	const struct forge *forge = session->forge;
	char *directory = make_directory(place->scratch, err);

	if (!directory)
		return false;

	char *url = xasprintf("%s/%s.git", forge->url, session->repository);

	job.directory = directory;
	job.url = url;
	job.port = forge->proxy ? forge->proxy_port : forge->port;
	job.proxy = forge->proxy;
	job.ca_file = forge->ca_file;
	job.token = session->token.data;

	bool ok = run_helper(session, &job, place->secrets, reply, err);

	git_sweep(directory);
	free(directory);
	free(url);
	return ok;
}

static bool ask_about_change(const struct forge_session *session, const struct git_place *place,
                             const struct git_change *change, struct git_job job, json_t **reply,
                             struct error *err)
{
	job.commit = change->commit;
	job.base = change->base;
	job.branch = change->branch;
	job.previous = change->previous;
	job.resumed = change->resumed;
	job.bundle = open(change->bundle, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	if (job.bundle < 0)
		return failure(err, REASON_NOT_FOUND,
		               "The bundle %s can't be read: %s. Propose the change again.",
		               change->bundle, strerror(errno));

	bool ok = ask_helper(session, place, job, reply, err);

	close(job.bundle);
	return ok;
}

bool git_check(const struct forge *forge, const struct git_place *place, struct error *err)
{
	struct forge_session session = {
		.forge = forge,
		.repository = "a check",
		.deadline_ms = deadline_within(NO_DEADLINE, CHECK_MS).at_ms,
		.cancel_fd = -1,
	};
	struct git_job job = {.type = GIT_CHECK, .bundle = -1};
	json_t *reply = NULL;
	bool ok = ask_helper(&session, place, job, &reply, err);

	json_decref(reply);
	return ok;
}

json_t *git_inspect(struct forge_session *session, const struct git_place *place,
                    const struct git_change *change, size_t most_bytes, struct error *err)
{
	struct git_job job = {.type = GIT_INSPECT, .most_bytes = (int64_t)most_bytes};
	json_t *reply = NULL;

	if (ask_about_change(session, place, change, job, &reply, err))
		return reply;
	json_decref(reply);
	return NULL;
}

bool git_push(struct forge_session *session, const struct git_place *place,
              const struct git_change *change, const char *base_commit, struct git_pushed *pushed,
              struct error *err)
{
	struct git_job job = {.type = GIT_PUSH, .base_commit = base_commit};

	*pushed = (struct git_pushed){.untried = true};
	if (!forge_admits(session->forge, session->repository, err))
		return false;

	json_t *reply = json_object(); /* as from a helper that tried nothing */
	bool ok = ask_about_change(session, place, change, job, &reply, err);

	pushed->untried = reply && !field_bool(reply, "tried");
	pushed->known = field_text(reply, "remote") != NULL;
	pushed->already = field_bool(reply, "already");
	snprintf(pushed->remote, sizeof(pushed->remote), "%s", field_text_or(reply, "remote", ""));
	json_decref(reply);
	return ok;
}
