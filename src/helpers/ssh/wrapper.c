#include "helpers/ssh/wrapper.h"

#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/script.h"

#include "remote/run/job.sh.steps"

enum {
	/* Shells read a pipe byte by byte. Beyond this size, starting head is quicker. */
	MAX_LINE_BYTES = 4096,
	RANDOM_NAME_BYTES = 12,
};

static const char wrapper_text[] =
#include "remote/run/wrapper.sh.inc"
	;

static const char filters_text[] =
#include "remote/run/filters.sh.inc"
	;

static const char askpass_text[] =
#include "remote/run/askpass.sh.inc"
	;

static const char pump_text[] =
#include "remote/run/pump.sh.inc"
	;

static const char deliver_text[] =
#include "remote/run/deliver.sh.inc"
	;

static const char terminal_text[] =
#include "remote/run/terminal.sh.inc"
	;

/* Without --norc, bash sees that sshd started it and reads .bashrc once more. */
static const char *shell_of(enum dialect dialect)
{
	return dialect == DIALECT_BASH ? "bash --norc" : "/bin/sh";
}

void wrapper_write_bootstrap(struct buf *out, bool on_terminal)
{
	struct buf line = {0};

	if (on_terminal)
		script_line_add(&line, quiet_terminal_step);
	script_line_add(&line, bootstrap_step);
	script_call(out, "exec", "/bin/sh", "-c", line.data, "sandboxvm", NULL);
	buf_free(&line);
	/* It must be one line, without its end. */
	buf_truncate(out, out->len - 1);
}

void wrapper_write(struct buf *out, const char *mark, enum dialect dialect,
                   const struct buf *password)
{
	char *label = random_hex(RANDOM_NAME_BYTES);

	if (password) {
		char *first_line = xmemdup(password->data, strcspn(password->data, "\n"));

		script_set(out, "sv_password", first_line);
		buf_adds(out, askpass_text);
		free_wiped(first_line);
	}
	script_set(out, "sv_mark", mark);
	script_set(out, "sv_label", label);
	script_set(out, "sv_shell", shell_of(dialect));
	script_set(out, "sv_wait", wait_for_job_step);
	buf_adds(out, filters_text);
	buf_adds(out, wrapper_text);
	buf_adds(out, ".\n");
	free(label);
}

/* Ends line, and moves it to out. */
static void write_line(struct buf *out, struct buf *line)
{
	buf_add(out, line->data, line->len);
	buf_addc(out, '\n');
	buf_free(line);
}

void wrapper_write_restart(struct buf *out)
{
	buf_addf(out, "%s\n", restart_step);
}

static void write_question(struct buf *out, const char *mark, const char *step)
{
	struct buf line = {0};

	script_line_set(&line, "sv_job", mark);
	script_line_add(&line, step);
	write_line(out, &line);
}

void wrapper_write_ping(struct buf *out, const char *mark)
{
	write_question(out, mark, ping_step);
}

void wrapper_write_machine_question(struct buf *out, const char *mark)
{
	write_question(out, mark, tell_machine_step);
}

void wrapper_write_id_question(struct buf *out, const char *mark)
{
	write_question(out, mark, tell_id_step);
}

void wrapper_write_session_question(struct buf *out, const char *mark)
{
	write_question(out, mark, tell_session_step);
	buf_adds(out, ".\n");
}

static bool mentions_any(const char *script, const char *const *signs)
{
	for (; *signs; signs++)
		if (strstr(script, *signs))
			return true;
	return false;
}

bool wrapper_can_fork(const struct ssh_terms *terms)
{
	/* A subshell shares its parent's ids. A joined line may hide their use. */
	static const char *const ids[] = {"$$", "${$", "PPID", "\\\n", NULL};
	/* It shares its group too, and code may be hidden. The guard keeps these apart. */
	static const char *const unproven[] = {"renice", "ionice", "eval", "source", ". ", NULL};

	if (mentions_any(terms->script, ids))
		return false;
	if (!terms->guarded && mentions_any(terms->script, unproven))
		return false;
	return !terms->escalates && !terms->streamed && !terms->stop_script;
}

/*
 * A number by which the wrapper knows the job's daemons, or 0. A job with a stop script works
 * through a container engine, whose daemons are meant to stay.
 */
static unsigned new_tag(const struct ssh_terms *terms)
{
	uint32_t random;

	if (terms->stop_script)
		return 0;
	random_bytes(&random, sizeof(random));
	return 1U << 30 | random >> 2;
}

static void add_tool_check(struct buf *job, const struct strlist *tools)
{
	char *names = strlist_join(tools, " ");

	script_line_set(job, "sv_tools", names);
	script_line_add(job, check_tools_step);
	free(names);
}

static void add_stop_script(struct buf *job, const char *stop_script)
{
	struct buf after = {0};

	script_line_add(&after, begin_after_step);
	script_line_set(&after, "sv_after_text", stop_script);
	script_line_add(&after, run_after_step);
	script_line_set(job, "sv_after", after.data);
	script_line_add(job, send_after_step);
	buf_free(&after);
}

static struct buf begin_job(const struct ssh_terms *terms)
{
	struct buf job = SECRET_BUF;

	script_line_add(&job, define_newline_step);
	script_line_set(&job, "sv_run", terms->script);
	if (terms->tools.len && !terms->streamed)
		add_tool_check(&job, &terms->tools);
	if (terms->stop_script)
		add_stop_script(&job, terms->stop_script);
	return job;
}

/* Frees job. */
static void write_job(struct buf *out, struct buf *job)
{
	struct buf line = SECRET_BUF, size = {0};

	script_line_add_braced(&line, job);
	buf_free(job);
	if (line.len >= MAX_LINE_BYTES) {
		script_line_set_int(&size, "sv_job", (int64_t)line.len + 1);
		script_line_add(&size, read_long_job_step);
		write_line(out, &size);
	}
	write_line(out, &line);
}

void wrapper_write_guard(struct buf *out, const char *mark, enum dialect dialect,
                         const struct guard_image *image, bool proves)
{
	char *digest = guard_image_digest(image);
	char *random = random_hex(RANDOM_NAME_BYTES);
	char *name = xasprintf("sandboxvm.%s", random);
	struct buf job = {0}, code = {0};

	base64_encode(&code, image->code, image->size);
	script_line_add(&job, define_newline_step);
	script_line_set(&job, "sv_mark", mark);
	script_line_set(&job, "sv_shell", shell_of(dialect));
	script_line_set(&job, "sv_wait", wait_for_job_step);
	script_line_set(&job, "sv_code", code.data);
	script_line_set(&job, "sv_digest", digest);
	script_line_set(&job, "sv_name", name);
	script_line_set(&job, "sv_proves", proves ? "yes" : "");
	script_line_set(&job, "sv_delivering", deliver_text);
	script_line_add(&job, deliver_step);
	write_job(out, &job);
	buf_free(&code);
	free(name);
	free(random);
	free(digest);
}

void wrapper_write_stream(struct buf *out, const char *mark, const struct ssh_terms *terms,
                          bool holds_guard)
{
	struct buf job = begin_job(terms), pumping = SECRET_BUF, values = SECRET_BUF;

	script_line_set(&values, "sv_mark", mark);
	script_line_set_bytes(&values, "sv_first", &terms->input);
	buf_adds(&pumping, pump_text);
	write_line(&pumping, &values);
	script_line_set(&job, "sv_pumping", pumping.data);
	script_line_set(&job, "sv_resize", terms->resize_script);
	script_line_set(&job, "sv_last", run_with_pump_step);
	if (holds_guard)
		script_line_add(&job, hide_guard_step);
	script_line_add(&job, announce_stream_step);
	write_job(out, &job);
	buf_free(&pumping);
}

static bool has_sudo_that_never_asks(const char *script)
{
	return strstr(script, "sudo -n") || strstr(script, "sudo --non-interactive");
}

static void add_run(struct buf *run, const struct ssh_terms *terms, unsigned tag, bool holds_guard)
{
	bool has_password = terms->sudo_password.len > 0;
	bool gives_password = has_password && has_sudo_that_never_asks(terms->script);

	if (tag)
		script_line_add(run, set_tag_step);
	if (holds_guard)
		script_line_add(run, terms->guarded ? share_guard_step : hide_guard_step);
	script_line_add(run, hand_over_step);
	if (terms->input.len) {
		script_line_set_bytes(run, "sv_input", &terms->input);
		script_line_set(run, "sv_sudo", gives_password ? "yes" : "");
		script_line_add(run, run_with_input_step);
		return;
	}
	if (gives_password)
		script_line_add(run, give_password_step);
	script_line_add(run, run_step);
}

void wrapper_write_job(struct buf *out, const struct ssh_terms *terms, bool holds_guard,
                       bool forked)
{
	struct buf job = begin_job(terms), run = SECRET_BUF;
	unsigned tag = new_tag(terms);

	if (tag)
		script_line_set_int(&job, "sv_tag", tag);
	else
		script_line_set(&job, "sv_tag", NULL);
	script_line_add(&job,
	                strstr(terms->script, ">(") ? describe_substituting_step : describe_step);
	if (terms->guarded)
		script_line_add(&job, describe_guarded_step);
	if (forked) {
		if (terms->dialect == DIALECT_BASH)
			script_line_set_int(&run, "sv_job", 0);
		else
			script_line_add(&run, find_own_id_step);
		script_line_add(&run, announce_fork_step);
		add_run(&run, terms, tag, holds_guard);
		script_line_add(&job, before_fork_step);
		script_line_add_subshell(&job, &run);
		script_line_add(&job, after_fork_step);
	} else {
		add_run(&run, terms, tag, holds_guard);
		script_line_set(&job, "sv_last", run.data);
		script_line_add(&job,
		                terms->escalates ? announce_escalating_step : announce_last_step);
	}
	write_job(out, &job);
	buf_free(&run);
}

static void write_keeper(struct buf *out, const struct terminal_job *terminal, unsigned tag)
{
	struct buf job = {0};

	script_line_set_int(&job, "sv_tag", tag);
	script_line_add(&job, describe_step);
	script_line_set_int(&job, "sv_job", terminal->session);
	script_line_add(&job, describe_session_step);
	script_line_set(&job, "sv_last", keep_step);
	script_line_add(&job,
	                terminal->terms->escalates ? announce_escalating_step : announce_last_step);
	write_job(out, &job);
}

void wrapper_write_terminal_job(struct buf *to_keeper, struct buf *to_terminal, const char *mark,
                                const struct terminal_job *job)
{
	const struct ssh_terms *terms = job->terms;
	unsigned tag = new_tag(terms);
	struct buf line = SECRET_BUF;

	write_keeper(to_keeper, job, tag);
	/* As one line, since a line of the job's could be the dot that ends the text. */
	script_line_add(&line, define_newline_step);
	script_line_set(&line, "sv_mark", mark);
	script_line_set_int(&line, "sv_tag", tag);
	script_line_set(&line, "sv_run", terms->script);
	script_line_set(&line, "sv_askpass", terms->sudo_password.len ? job->askpass : NULL);
	if (terms->guarded)
		script_line_set_int(&line, "sv_guard", job->keeper);
	else
		script_line_set(&line, "sv_guard", NULL);
	write_line(to_terminal, &line);
	buf_adds(to_terminal, terminal_text);
	buf_adds(to_terminal, ".\n");
}
