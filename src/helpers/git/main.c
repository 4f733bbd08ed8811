/*
 * sandboxvm-git: the only place where the service's host runs git on what an agent made. It reads
 * one line of JSON, confines itself, inspects or pushes, and prints one JSON object.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "helpers/git/confine.h"
#include "helpers/git/helper.h"

static bool close_inherited(struct error *err)
{
	DIR *open_files = opendir("/proc/self/fd");

	if (!open_files)
		return failure(
			err, REASON_FAILED,
			"git was not run, because /proc/self/fd can't be read: %s. Mount /proc.",
			strerror(errno));
	for (const struct dirent *entry; (entry = readdir(open_files));) {
		int64_t fd;

		if (text_to_int(entry->d_name, STDERR_FILENO + 1, INT32_MAX, &fd) &&
		    fd != dirfd(open_files))
			close((int)fd);
	}
	closedir(open_files);
	return true;
}

static bool check_names(const struct job *job, struct error *err)
{
	if (!commit_check(job->commit, err) || !branch_check(job->base, err) ||
	    !branch_check(job->branch, err) || (job->previous && !commit_check(job->previous, err)))
		return false;
	if (!text_starts_with(job->url, "https://") && !text_starts_with(job->url, "http://"))
		return failure(err, REASON_INVALID, "Only https and http remotes are supported.");
	return !text_equal(job->branch, job->base) ||
	       failure(err, REASON_INVALID,
	               "%s is the base itself. Put the change on a branch of its own.", job->base);
}

static bool read_job(const json_t *request, struct job *job, struct error *err)
{
	const char *bundle = field_text_or(request, "bundle", "");

	*job = (struct job){
		.url = field_text_or(request, "url", ""),
		.token = field_text(request, "token"),
		.ca_file = field_text(request, "ca_file"),
		.proxy = field_text(request, "proxy"),
		.commit = field_text_or(request, "commit", ""),
		.base = field_text_or(request, "base", ""),
		.branch = field_text_or(request, "branch", ""),
		.previous = field_text(request, "previous"),
		.resumed = field_bool(request, "resumed"),
		.bundle = open(bundle, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC),
	};
	if (job->bundle < 0)
		return failure(err, REASON_NOT_FOUND,
		               "The bundle %s can't be read: %s. Propose the change again.", bundle,
		               strerror(errno));
	return check_names(job, err);
}

static bool settle(const json_t *request, const struct job *job, struct error *err)
{
	const char *directory = field_text_or(request, "directory", "");
	struct strlist writable = {0}, secrets = {0};
	struct confinement confinement = {
		.writable = &writable,
		.readable = ".",
		.ca_file = job->ca_file,
		.port = (int)field_int(request, "port", 0),
		.secrets = &secrets,
	};

	umask(077);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	field_list(request, "secrets", &secrets);

	bool ok = (chdir(directory) == 0 ||
	           failure(err, REASON_FAILED, "%s can't be entered: %s. Check its permissions.",
	                   directory, strerror(errno))) &&
	          repository_create(&writable, err) && git_confine(&confinement, err);

	strlist_free(&writable);
	strlist_free(&secrets);
	return ok;
}

/* An older git ignores the settings that it gets through its environment. */
static bool check_git(const struct job *job, struct error *err)
{
	static const char oldest[] = "git version 2.32";
	struct git_run run = {0};
	bool ok =
		(!job->ca_file || access(job->ca_file, R_OK) == 0 ||
	         failure(err, REASON_FAILED,
	                 "The ca_file %s can't be read: %s. Put it where the service can read it.",
	                 job->ca_file, strerror(errno))) &&
		GIT(&run, err, "version") &&
		(strverscmp(buf_str(&run.out), oldest) >= 0 ||
	         failure(err, REASON_TOOL_MISSING,
	                 "The service's host has %.*s. An administrator should install %s or "
	                 "later.",
	                 (int)strcspn(buf_str(&run.out), "\n"), buf_str(&run.out), oldest));

	buf_free(&run.out);
	return ok;
}

static bool serve(json_t *reply, struct error *err)
{
	/* The input stays open after the request, for as long as the service lives. */
	json_t *request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
	bool pushes = field_is(request, "operation", "push");
	struct job job = {.ca_file = field_text(request, "ca_file")};

	if (field_is(request, "operation", "check"))
		return close_inherited(err) && settle(request, &job, err) && check_git(&job, err);
	if (!pushes && !field_is(request, "operation", "inspect"))
		return failure(err, REASON_INVALID, "The request was not understood.");
	if (!close_inherited(err) || !read_job(request, &job, err) || !settle(request, &job, err) ||
	    !check_git(&job, err))
		return false;
	return pushes ? push(&job, field_text_or(request, "base_commit", ""), reply, err)
	              : inspect(&job, (size_t)field_int(request, "most_bytes", 0), reply, err);
}

int main(int argc, UNUSED char **argv)
{
	struct buf line = {0};
	struct error err;

	/* It may have to end its whole process group, which must then be its own. */
	if (argc > 1 || isatty(STDIN_FILENO) || getsid(0) != getpid()) {
		fputs("sandboxvm-git is started by sandboxvmd, not by hand. See sandboxvmd(8).\n",
		      stderr);
		return EXIT_USAGE;
	}
	json_wipe_on_free();

	json_t *reply = json_object();
	bool ok = serve(reply, &err);

	if (!ok)
		json_object_set_new(reply, "error", error_to_json(&err));
	json_append(&line, reply);
	/* Without exit handlers: a sanitizer's would need what confinement took away. */
	_exit(write_all(STDOUT_FILENO, line.data, line.len) && ok ? EXIT_DONE : EXIT_FAILED);
}
