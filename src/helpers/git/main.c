/*
 * sandboxvm-git: the only place where the service's host runs git on what an agent made. It takes
 * one job, confines itself to that, inspects or pushes, and answers.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "helpers/common/conceal.h"
#include "helpers/common/start.h"
#include "helpers/git/helper.h"

static bool check_names(const struct git_job *job, struct error *err)
{
	if (!commit_check(job->commit, err) || !branch_check(job->base, err) ||
	    !branch_check(job->branch, err) || (job->previous && !commit_check(job->previous, err)))
		return false;
	if (!text_starts_with(job->url, "https://") && !text_starts_with(job->url, "http://"))
		return failure(err, REASON_INVALID, "Only https and http remotes are supported.");
	if (text_equal(job->branch, job->base))
		return failure(err, REASON_INVALID,
		               "%s is the base itself. Put the change on a branch of its own.",
		               job->base);
	return true;
}

static bool enter_confinement(const struct git_job *job, struct confinement *confinement,
                              struct error *err)
{
	/* git opens files as long as it runs, so the filter alone would keep it from none. */
	*confinement = (struct confinement){.abilities = CAN_RUN_PROGRAMS | CAN_CONNECT,
	                                    .needs_landlock = true,
	                                    .reads_certificates = true,
	                                    .port = (int)job->port};
	umask(077);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	if (chdir(job->directory) < 0)
		return failure(err, REASON_FAILED,
		               "%s can't be entered: %s. Check its permissions.", job->directory,
		               strerror(errno));
	if (!repository_create(&confinement->writable, err))
		return false;
	strlist_add(&confinement->readable, ".");
	if (job->ca_file)
		strlist_add(&confinement->readable, job->ca_file);
	return confine(confinement, err);
}

static bool check_secrets(const struct strlist *secrets, struct error *err)
{
	for (size_t i = 0; i < secrets->len; i++)
		if (open(secrets->items[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC) >= 0)
			return failure(
				err, REASON_FAILED,
				"git was not run, because it could read %s, which lies among "
				"the system's programs or certificates. An administrator "
				"should move it.",
				secrets->items[i]);
	return true;
}

/* An older git ignores the settings that it gets through its environment. */
static bool check_git(const struct git_job *job, struct error *err)
{
	static const char oldest[] = "git version 2.32";
	struct git_run run = {0};

	if (job->ca_file && access(job->ca_file, R_OK) < 0)
		return failure(
			err, REASON_FAILED,
			"The ca_file %s can't be read: %s. Put it where the service can read it.",
			job->ca_file, strerror(errno));

	bool ok = GIT(&run, err, "version");

	if (ok && strverscmp(buf_str(&run.out), oldest) < 0)
		ok = failure(err, REASON_TOOL_MISSING,
		             "The service's host has %.*s. An administrator should install %s or "
		             "later.",
		             (int)strcspn(buf_str(&run.out), "\n"), buf_str(&run.out), oldest);
	buf_free(&run.out);
	return ok;
}

static bool serve(const struct git_job *job, const struct strlist *secrets, json_t *reply,
                  struct error *err)
{
	struct confinement confinement;

	if (job->type != GIT_CHECK && !check_names(job, err))
		return false;
	if (!enter_confinement(job, &confinement, err))
		return false;
	if (!check_secrets(secrets, err))
		return false;
	if (!check_git(job, err))
		return false;
	if (job->type == GIT_PUSH)
		return push(job, reply, err);
	if (job->type == GIT_INSPECT && !inspect(job, reply, err))
		return false;
	if (json_dumpb(reply, NULL, 0, 0) <= git_most_answer_bytes(job))
		return true;
	json_object_clear(reply);
	return failure(err, REASON_TOO_LARGE,
	               "The change is too large to show. Propose it in parts.");
}

int main(int argc, UNUSED char **argv)
{
	struct message_socket service;
	struct message request;
	struct strlist secrets = {0};
	struct error err;

	helper_begin(argc, &service);
	helper_ready(&service);
	helper_receive(&service, &request);

	struct git_job job = git_job_read(&request, &secrets);
	json_t *reply = json_object();

	job.bundle = message_take_fd(&service);
	if (!serve(&job, &secrets, reply, &err)) {
		error_conceal(&err, job.token ? job.token : "");
		json_object_set_new(reply, "error", error_to_json(&err));
	}
	helper_send(&service, &(struct message){.type = GIT_ANSWER, .fields = reply});
	_exit(EXIT_DONE);
}
