#include "helpers/ssh/wrapper.h"

#include <string.h>

#include "base/io.h"

/*
 * A line that the connection cut short has no newline, so read fails and nothing runs. The shell's
 * last job runs outside the loop, where break and continue mean nothing.
 */
#define WAIT_FOR_JOB \
	"sv_last=; while IFS= read -r sv_job; do eval \"$sv_job\"; done; eval \"$sv_last\""

/* Shells read a pipe byte by byte. Beyond this size, starting head is quicker. */
enum {
	MAX_LINE_BYTES = 4096
};

/* The present, as Linux gives a process's starting time. It is empty elsewhere. */
#define START_TIME "$(cut -d ' ' -f 22 /proc/self/stat 2>/dev/null)"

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

/* Quotes text without a line break, for a shell that has one in sv_nl. */
static void quote_on_one_line(struct buf *out, const char *text, size_t len)
{
	buf_addc(out, '\'');
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '\'')
			buf_adds(out, "'\\''");
		else if (text[i] == '\n')
			buf_adds(out, "'\"$sv_nl\"'");
		else
			buf_addc(out, text[i]);
	}
	buf_addc(out, '\'');
}

/* Quotes any bytes as a format for printf. */
static void quote_as_format(struct buf *out, const struct buf *bytes)
{
	buf_addc(out, '\'');
	for (size_t i = 0; i < bytes->len; i++) {
		unsigned char byte = (unsigned char)bytes->data[i];
		char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
		                (char)('0' + (byte & 7))};

		if (byte == '%')
			buf_adds(out, "%%");
		else if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\' || i == 0)
			buf_add(out, octal, sizeof(octal));
		else
			buf_addc(out, (char)byte);
	}
	buf_addc(out, '\'');
}

void wrapper_write(struct buf *out, const char *mark, enum dialect dialect,
                   const struct buf *password)
{
	if (password) {
		buf_adds(out, "sv_password=");
		quote_on_one_line(out, password->data, strcspn(password->data, "\n"));
		buf_addc(out, '\n');
		buf_adds(out, askpass_text);
	}
	/* Without --norc, bash sees that sshd started it and reads .bashrc once more. */
	buf_addf(out, "sv_mark=%s sv_shell='%s' sv_wait='" WAIT_FOR_JOB "'\n", mark,
	         dialect == DIALECT_BASH ? "bash --norc" : "/bin/sh");
	buf_adds(out, filters_text);
	buf_adds(out, wrapper_text);
	buf_adds(out, ".\n");
}

void wrapper_write_restart(struct buf *out)
{
	buf_adds(out, "echo again >&5; exit\n");
}

void wrapper_write_ping(struct buf *out, const char *mark)
{
	buf_addf(out, "printf '\\036%%s alive\\n' %s >&3\n", mark);
}

static void write_tool_check(struct buf *job, const struct strlist *tools)
{
	buf_adds(job, "sv_job=; for sv_tool in");
	for (size_t i = 0; i < tools->len; i++) {
		buf_addc(job, ' ');
		quote_on_one_line(job, tools->items[i], strlen(tools->items[i]));
	}
	buf_adds(job, "; do command -v \"$sv_tool\" || sv_job=\"$sv_job $sv_tool\"; done; "
	              "[ -z \"$sv_job\" ] || { echo missing $sv_job >&5; exit; }; hash -r; ");
}

/* sudo -n never asks for a password, but honours one that the same shell just gave. */
static bool has_sudo_that_never_asks(const char *script)
{
	return strstr(script, "sudo -n") || strstr(script, "sudo --non-interactive");
}

bool wrapper_can_fork(const struct ssh_terms *terms)
{
	/* A subshell shares its parent's ids and process group. From eval on, a use may be hidden.
	 */
	static const char *const signs[] = {"$$",   "${$",    "PPID", "renice", "ionice",
	                                    "eval", "source", ". ",   "\\\n"};

	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		if (strstr(terms->script, signs[i]))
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

static void write_description(struct buf *job, const struct ssh_terms *terms, unsigned tag)
{
	buf_addf(job, "echo job -%.0u %s >&5; ", tag,
	         strstr(terms->script, ">(") ? "substitutes" : "");
}

static void write_run(struct buf *out, const struct ssh_terms *terms, bool has_password,
                      unsigned tag)
{
	/*
	 * Linux ignores the limit on file locks, but hands it down and shows it to everyone. Unlike
	 * a variable, it outlasts env -i and a new process title. dash calls it -w.
	 */
	if (tag)
		buf_addf(out,
		         "[ ! -e /proc/self/limits ] || "
		         "{ ulimit -S -x %u || ulimit -S -w %u; } 2>/dev/null; ",
		         tag, tag);
	buf_adds(out, "unset sv_job sv_last sv_nl sv_tool; "
	              "exec </dev/null >&3 2>&4 3>&- 4>&- 5>&-; ");
	if (terms->input.len) {
		buf_adds(out, "printf ");
		quote_as_format(out, &terms->input);
		buf_adds(out, " 2>/dev/null | ");
	}
	buf_adds(out, "{ ");
	if (has_password && has_sudo_that_never_asks(terms->script))
		buf_adds(out, "sudo -A -v </dev/null >/dev/null 2>&1; ");
	buf_adds(out, "eval \"$sv_run\"; }");
}

/* Tells the supervisor, on one line, what it must run after stopping the job. */
static void write_stop_script(struct buf *job, const struct ssh_terms *terms)
{
	struct buf line = {0};

	if (!terms->stop_script)
		return;
	buf_adds(&line, "after - sv_nl=$(echo; echo .); sv_nl=${sv_nl%.}; eval ");
	quote_on_one_line(&line, terms->stop_script, strlen(terms->stop_script));
	buf_adds(job, "printf '%s\\n' ");
	quote_on_one_line(job, line.data, line.len);
	buf_adds(job, " >&5; ");
	buf_free(&line);
}

static void write_line(struct buf *out, const struct buf *job)
{
	if (job->len > MAX_LINE_BYTES)
		buf_addf(out, "sv_job=$(head -c %zu) && eval \"$sv_job\"\n", job->len);
	buf_add(out, job->data, job->len);
}

void wrapper_write_stream(struct buf *out, const char *mark, const struct ssh_terms *terms)
{
	const char *resize = terms->resize_script ? terms->resize_script : "";
	struct buf job = SECRET_BUF;
	struct buf run = SECRET_BUF;

	buf_addf(&run, "{\n%ssv_mark=%s sv_first=", pump_text, mark);
	quote_as_format(&run, &terms->input);
	buf_adds(&run, "\nexec 6<&0; sv_pump <&6 6<&- 2>/dev/null 4>&- &\n} | "
	               "{ exec >&3 2>&4 3>&- 4>&- 5>&-; eval \"$sv_run\"; }");
	buf_adds(&job, "{ sv_nl=${IFS#??}; sv_run=");
	quote_on_one_line(&job, terms->script, strlen(terms->script));
	buf_adds(&job, " sv_resize=");
	quote_on_one_line(&job, resize, strlen(resize));
	buf_adds(&job, " sv_last=");
	quote_on_one_line(&job, run.data, run.len);
	buf_adds(&job, "; ");
	write_stop_script(&job, terms);
	buf_adds(&job, "echo stream $$ >&5; break; }\n");
	write_line(out, &job);
	buf_free(&job);
	buf_free(&run);
}

void wrapper_write_job(struct buf *out, const struct ssh_terms *terms, bool has_password,
                       bool forked)
{
	struct buf job = SECRET_BUF;
	struct buf run = SECRET_BUF;
	unsigned tag = new_tag(terms);

	write_run(&run, terms, has_password, tag);
	/* The braces make a job that was cut short a syntax error. */
	buf_adds(&job, "{ sv_nl=${IFS#??}; sv_run=");
	quote_on_one_line(&job, terms->script, strlen(terms->script));
	buf_adds(&job, "; ");
	if (terms->tools.len)
		write_tool_check(&job, &terms->tools);
	write_stop_script(&job, terms);
	write_description(&job, terms, tag);
	if (forked) {
		buf_addf(&job,
		         "exec 2>&5; (%secho fork $$ \"${BASHPID:-${sv_job%%%% *}}\" >&5; %s); ",
		         terms->dialect == DIALECT_BASH
		                 ? "sv_job=0; "
		                 : "read -r sv_job 2>/dev/null </proc/self/stat || sv_job=0; ",
		         run.data);
		buf_adds(&job, "echo child $? >&5; unset sv_run; }\n");
	} else {
		buf_adds(&job, "sv_last=");
		quote_on_one_line(&job, run.data, run.len);
		buf_addf(&job, "; echo run $$ %s >&5; break; }\n",
		         terms->escalates ? "escalates" START_TIME : "");
	}
	write_line(out, &job);
	buf_free(&job);
	buf_free(&run);
}
