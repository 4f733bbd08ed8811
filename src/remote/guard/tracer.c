#include "remote/guard/tracer.h"

#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "remote/guard/call.h"
#include "remote/guard/confine.h"
#include "remote/guard/filter.h"
#include "remote/guard/incidental.h"
#include "remote/guard/memory.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/processes.h"
#include "remote/guard/relay.h"
#include "remote/guard/scratch.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/shells.h"
#include "remote/guard/watch.h"

#define SIGNAL_BIT(number) (1UL << ((number)-1))

enum {
	CHECK_EVERY_MS = 10,
	AT_PROMPT_CHECK_EVERY_MS = 100,
	/* For what the program started to end after it. */
	GRACE_MS = 1000,
	AT_CALL = SIGTRAP | 0x80,
	TRACE_OPTIONS = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK |
	                PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
	                PTRACE_O_EXITKILL,
};

/* Each of these but SIGCHLD would end the guard before it had cleaned up. */
static const unsigned long taken_signals = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGTERM) |
                                           SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) |
                                           SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGPIPE);
/* In a shell, these are meant for what runs on the terminal. */
static const unsigned long terminal_signals = SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) |
                                              SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) |
                                              SIGNAL_BIT(SIGTTOU);

static struct {
	unsigned long inherited_mask;
	int signals;
	long program;
	int programs_started;         /* in its process */
	struct report *start_failure; /* shared with the program's process until it starts */
	int status;
	long grace_ends; /* 0 while the program runs */
	int ending_signal;
	bool killed_newcomer; /* for which there was no room among the tasks */
} run;

static _Noreturn void become_program(const int *go, guarded_code *code, char **words)
{
	char byte;

	close_fd(go[1]);

	bool confined = confine();

	/* If it ended before the tracer had seized it, the report would blame ptrace. */
	if (sys(read, go[0], &byte, 1) == 1 && confined) {
		long error = filter_install();

		sys(rt_sigprocmask, SIG_SETMASK, &run.inherited_mask, NULL, sizeof(long));
		if (!error)
			code(words);
		report_unable("its kernel refused a seccomp filter", error);
	}
	*run.start_failure = report;
	leave(EXIT_REPORTED);
}

static void start(guarded_code *code, char **words)
{
	int go[2] = {-1, -1};
	long shared = sys(mmap, NULL, sizeof(report), PROT_READ | PROT_WRITE,
	                  MAP_SHARED | MAP_ANONYMOUS, -1);
	long result = shared < 0 ? shared : run.signals;

	run.start_failure = (struct report *)shared;
	if (result >= 0)
		result = sys(pipe2, go, O_CLOEXEC);
	if (result >= 0)
		result = run.program = fork_process();
	if (result < 0) {
		report_unable("the guard could not start a process", result);
		return;
	}
	if (!run.program)
		become_program(go, code, words);
	task_add(run.program);
	result = sys(ptrace, PTRACE_SEIZE, run.program, NULL, TRACE_OPTIONS);
	if (result)
		report_unable("the account may not trace its own processes, as with "
		              "kernel.yama.ptrace_scope 2 or 3",
		              result);
	else
		write_all(go[1], "", 1);
	close_fd(go[0]);
	close_fd(go[1]);
}

/* A shell may have threads of its own, as fish does. */
static bool is_job(struct task *task)
{
	return task_is_live(task) && task->id != run.program && task_process(task) != run.program;
}

static bool has_jobs(void)
{
	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
		if (is_job(task))
			return true;
	return false;
}

/* The shell that we started is alone, and hasn't replaced itself with another program. */
static bool is_at_prompt(void)
{
	return in_shell && run.programs_started <= 1 && !has_jobs();
}

/* A limit ends a shell only if it has neither jobs nor temporary files to give up. */
static void spare_shell(void)
{
	if (!in_shell || report.kind != REPORT_STOPPED)
		return;

	bool had_jobs = has_jobs() || run.killed_newcomer;

	run.killed_newcomer = false;
	/* The files would be taken from a program that is using them. */
	if (!had_jobs && !is_at_prompt())
		return;
	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
		if (is_job(task))
			sys(kill, task->id, SIGKILL);

	bool had_files = scratch_empty_if_crowded();

	if (!had_jobs && !had_files)
		return;
	hint_limit(report.text, had_files);
	report.kind = REPORT_NONE;
}

static void on_end(long id, int status)
{
	struct task *task = task_find(id);

	if (task)
		task->ended = true;
	if (WIFEXITED(status) && WEXITSTATUS(status))
		incidental_note_failure(id);
	if (in_shell)
		hints_note_end(is_at_prompt());
	if (id != run.program || run.grace_ends)
		return;
	if (report.kind == REPORT_NONE && run.start_failure->kind != REPORT_NONE)
		report = *run.start_failure;
	run.status = status;
	run.grace_ends = now_ms() + GRACE_MS;
}

static long event_message(long id)
{
	long message = 0;

	sys(ptrace, PTRACE_GETEVENTMSG, id, NULL, &message);
	return message;
}

static struct task *adopt(long id)
{
	struct task *task = task_add(id);

	if (!task) {
		sys(kill, id, SIGKILL);
		run.killed_newcomer = true;
		return NULL;
	}
	watch_new_task(task);
	return task;
}

/* Its parent may signal it before its first stop has reached us. Or it has come and gone already.
 */
static void on_new_task(long id)
{
	siginfo_t unused;

	if (id > 0 && !task_find(id) &&
	    sys(waitid, P_PID, id, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
		adopt(id);
}

/* A thread that calls exec takes its process's id, and its own is never reported as ended. */
static void on_exec(struct task *task)
{
	struct task *former = task_find(event_message(task->id));

	if (former && former != task)
		former->id = 0;
	run.programs_started += task->id == run.program;
	task->room = 0;
	process_check_program(task);
	task->call = (struct call){.task = task};
	watch_new_program(task);
}

static void on_stop(struct task *task, int status)
{
	int number = WSTOPSIG(status), event = status >> 16;
	long resume = PTRACE_CONT, pass_on = 0;

	if (event == PTRACE_EVENT_SECCOMP)
		resume = call_begin(task) ? PTRACE_SYSCALL : PTRACE_CONT;
	else if (event == PTRACE_EVENT_EXEC)
		on_exec(task);
	else if (event == PTRACE_EVENT_STOP)
		resume = number == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN;
	else if (event)
		on_new_task(event_message(task->id));
	else if (number == AT_CALL)
		call_step(task);
	else if (number == SIGXFSZ)
		scratch_admits(scratch.limit + 1);
	else
		pass_on = number;
	if (resume == PTRACE_CONT && task->watched)
		resume = PTRACE_SYSCALL;
	spare_shell();
	/* A task that is killed in its stop never makes the call. */
	if (report.kind == REPORT_NONE)
		sys(ptrace, resume, task->id, NULL, pass_on);
}

static void on_change(long id, int status)
{
	if (!WIFSTOPPED(status)) {
		on_end(id, status);
		return;
	}

	struct task *task = task_find(id);

	if (!task)
		task = adopt(id);
	if (task)
		on_stop(task, status);
}

static void await_news(long ms)
{
	struct pollfd watched[] = {
		{.fd = run.signals, .events = POLLIN},
		{.fd = REPORT_FD},
		{.fd = relay_news_fd(), .events = POLLIN},
	};
	struct timespec timeout = {.tv_nsec = ms * 1000000};
	struct signalfd_siginfo taken = {0};

	sys(ppoll, watched, ARRAY_LEN(watched), &timeout);
	if (watched[0].revents)
		sys(read, run.signals, &taken, sizeof(taken));
	if (taken.ssi_signo && taken.ssi_signo != SIGCHLD && taken.ssi_signo != SIGPIPE)
		run.ending_signal = (int)taken.ssi_signo;
	/* Nobody is left to hear a report, so the run is over. */
	if (watched[1].revents)
		run.ending_signal = SIGHUP;
}

static void stop_for_leftover(void)
{
	char words[160];

	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
		if (task_is_live(task))
			report_stop(ACTION_OTHER,
			            FORMAT(words, "leave %s running in the background",
			                   process_title(task->id)));
}

/* Returns when to do so again. */
static long check_limits(long now)
{
	bool at_prompt = is_at_prompt();

	/* What the VM has lost so far is none of a waiting shell's doing. */
	if (at_prompt) {
		memory_start_afresh();
		scratch_start_afresh();
	}
	memory_check();
	shells_check();
	scratch_check();
	if (run.grace_ends && now > run.grace_ends)
		stop_for_leftover();
	return now_ms() + (at_prompt ? AT_PROMPT_CHECK_EVERY_MS : CHECK_EVERY_MS);
}

static bool goes_on(void)
{
	if (in_shell && run.grace_ends)
		return false;
	spare_shell();
	return report.kind == REPORT_NONE && !run.ending_signal;
}

static void follow(void)
{
	long next_check = now_ms() + CHECK_EVERY_MS;

	while (goes_on()) {
		int status = 0;
		long id = sys(wait4, -1, &status, WNOHANG | __WALL), now = now_ms();

		/* What a task sent before this change counts first, even if it has ended. */
		relay_serve();
		if (id < 0)
			return;
		if (id)
			on_change(id, status);
		else if (now < next_check)
			await_news(next_check - now);
		if (next_check > now + CHECK_EVERY_MS && !is_at_prompt())
			next_check = now + CHECK_EVERY_MS;
		if (now < next_check)
			continue;
		await_news(0);
		next_check = check_limits(now);
	}
}

/* A task that we have not heard of yet is stopped at its start, and is killed when we do. */
static void end_tasks(void)
{
	int status = 0;

	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
		if (task_is_live(task))
			sys(kill, task->id, SIGKILL);
	for (long id; (id = sys(wait4, -1, &status, __WALL)) > 0;)
		if (WIFSTOPPED(status))
			sys(kill, id, SIGKILL);
}

int tracer_run(guarded_code *code, char **words)
{
	const unsigned long default_action[4] = {0};
	const unsigned long ignored = in_shell ? terminal_signals : 0;
	const unsigned long blocked = taken_signals | ignored, taken = taken_signals & ~ignored;

	/* Stops raise no SIGCHLD if it was inherited as ignored. */
	sys(rt_sigaction, SIGCHLD, default_action, NULL, sizeof(long));
	sys(rt_sigprocmask, SIG_BLOCK, &blocked, &run.inherited_mask, sizeof(long));
	run.signals = (int)sys(signalfd4, -1, &taken, sizeof(long), SFD_CLOEXEC);
	/* Yama lets us read the memory only of our descendants. */
	sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
	scratch_make(&scratch);
	if (!previewing || preview_begin())
		start(code, words);
	follow();
	if (!run.ending_signal && !in_shell)
		scratch_check();
	end_tasks();
	if (previewing)
		preview_end(run.grace_ends ? &run.status : NULL, run.ending_signal);
	scratch_remove(&scratch);
	run.inherited_mask |= ignored;
	sys(rt_sigprocmask, SIG_SETMASK, &run.inherited_mask, NULL, sizeof(long));
	return run.ending_signal ? run.ending_signal : run.status;
}
