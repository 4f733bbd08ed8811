/*
 * The guard: runs a program on a VM so that it can read, and can change nothing. doc/dev/guard.md
 * describes it.
 */
#include <linux/prctl.h>
#include <signal.h>
#include <sys/wait.h>

#include "remote/guard/preview/preview.h"
#include "remote/guard/program.h"
#include "remote/guard/scratch.h"
#include "remote/guard/seal.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/tracer.h"
#include "remote/guard/trials.h"

/* The shell that started us is to see the program's own end. */
static int end_like(int status)
{
	const unsigned long default_action[4] = {0}, none = 0;
	long self = sys(getpid);

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	sys(prctl, PR_SET_DUMPABLE, 0);
	sys(rt_sigaction, WTERMSIG(status), default_action, NULL, sizeof(long));
	sys(rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof(long));
	sys(kill, self, WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

int guard_main(char **arguments)
{
	static const char usage[] = "usage: guard run PROGRAM [ARGUMENT...] 9>REPORT\n"
				    "       guard shell PROGRAM [ARGUMENT...] 9>REPORT\n"
				    "       guard preview PROGRAM [ARGUMENT...] 9>REPORT\n"
				    "       guard test 9>REPORT\n"
				    "       guard seal SHELL [ARGUMENT...] 8<GUARD\n";
	const char *mode = arguments[0] && arguments[1] ? arguments[1] : "";
	bool can_report = sys(fcntl, REPORT_FD, F_GETFD) >= 0;
	int status = 0;

	/* Otherwise a descriptor of ours could get this number, and be closed with it. */
	if (sys(fcntl, OWN_FILE_FD, F_GETFD) < 0)
		sys(dup3, REPORT_FD, OWN_FILE_FD, 0);
	sys(prctl, PR_SET_NAME, "sandboxvm-guard");
	if (can_report && text_equal(mode, "run") && arguments[2]) {
		status = tracer_run(program_start, arguments + 2);
	} else if (can_report && text_equal(mode, "shell") && arguments[2]) {
		in_shell = true;
		if (terminals_begin())
			status = tracer_run(program_start, arguments + 2);
	} else if (can_report && text_equal(mode, "preview") && arguments[2]) {
		previewing = true;
		status = tracer_run(preview_program, arguments + 2);
	} else if (can_report && text_equal(mode, "test")) {
		trials_run();
	} else if (text_equal(mode, "seal") && arguments[2]) {
		seal_own_file();
		scratch.fd = -1;
		program_start(arguments + 2);
	} else {
		write_all(2, usage, sizeof(usage) - 1);
		return EXIT_REPORTED;
	}
	if (report.kind == REPORT_NONE)
		return end_like(status);
	report_send();
	return EXIT_REPORTED;
}
