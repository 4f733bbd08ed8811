#include "remote/guard/call.h"

#include <elf.h>
#include <linux/ptrace.h>
#include <signal.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "remote/guard/calls.h"
#include "remote/guard/numbers.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/watch.h"

enum {
	/* Below the stack pointer, these bytes are the running function's. */
	RED_ZONE = 128
};

void call_proceed(struct call *call)
{
	call->proceeds = true;
}

void call_proceed_then(struct call *call, call_sequel *sequel)
{
	call->proceeds = true;
	call->sequel = sequel;
}

void call_set_arg(struct call *call, int index, unsigned long value)
{
	call->new_arg[index] = value;
	call->rewritten = true;
}

unsigned long call_stack_room(const struct call *call, size_t size)
{
	return (call->stack - RED_ZONE - size) & -sizeof(long);
}

bool call_set_path(struct call *call, int index, const char *path)
{
	size_t size = strlen(path) + 1;
	unsigned long address = call_stack_room(call, size);

	if (!task_write(call->task, address, path, size))
		return false;
	call_set_arg(call, index, address);
	return true;
}

void call_replace(struct call *call, long number)
{
	call->new_number = number;
	call->rewritten = true;
}

void call_repeat(struct call *call)
{
	call->repeats = call->rewritten = true;
}

void call_answer(struct call *call, long result)
{
	call->answered = true;
	call->answer = result;
}

void note_attempt(enum action action, const char *target)
{
	if (previewing)
		preview_attempt(action, target);
	else if (in_shell)
		hint_refusal(action, target);
	else
		report_stop(action, target);
}

void call_attempt(struct call *call, enum action action, const char *target)
{
	note_attempt(action, target);
	call_answer(call, -EPERM);
}

/* A task that runs 32-bit code has a smaller set, and gives -ENOEXEC. */
static long move_registers(long request, const struct task *task, long set, void *data, size_t len)
{
	struct iovec registers = {data, len};
	long error = sys(ptrace, request, task->id, set, &registers);

	return !error && registers.iov_len != len ? -ENOEXEC : error;
}

/* If it went on, as tasks do in a shell or a preview, the kernel would make its call unchecked. */
static void lose_task(const struct task *task, long error, const char *words)
{
	if (error == -ESRCH)
		return;
	sys(kill, task->id, SIGKILL);
	/* To run 32-bit code has been noted as an attempt. */
	if (error != -ENOEXEC)
		report_stop(ACTION_OTHER, words);
}

/* With a result, the call is skipped if it has not been made yet. */
static void write_registers(const struct task *task, const unsigned long *arg, const long *result)
{
	const struct call *call = &task->call;
	long number = result ? call->number : call->new_number;
	struct user_regs_struct registers = {0};
	long error =
		move_registers(PTRACE_GETREGSET, task, NT_PRSTATUS, &registers, sizeof(registers));

#if defined(__x86_64__)
	registers.rdi = arg[0];
	registers.rsi = arg[1];
	registers.rdx = arg[2];
	registers.r10 = arg[3];
	registers.r8 = arg[4];
	registers.r9 = arg[5];
	if (result)
		registers.rax = (unsigned long)*result;
	registers.orig_rax = call->answered ? -1UL : (unsigned long)number;
	if (call->repeats) {
		registers.rax = (unsigned long)number;
		registers.rip -= 2;
	}
#elif defined(__aarch64__)
	int made = call->answered ? -1 : (int)number;

	memcpy(registers.regs, arg, CALL_ARGUMENTS * sizeof(*arg));
	if (call->repeats)
		registers.pc -= 4;
	else if (result)
		registers.regs[0] = (unsigned long)*result;
	if (made != call->number && !error)
		error = move_registers(PTRACE_SETREGSET, task, NT_ARM_SYSTEM_CALL, &made,
		                       sizeof(made));
#endif
	if (!error)
		error = move_registers(PTRACE_SETREGSET, task, NT_PRSTATUS, &registers,
		                       sizeof(registers));
	if (error)
		lose_task(task, error, "make a system call that the guard could not answer");
}

/* False if the task was killed meanwhile. */
static bool read_call(const struct task *task, struct ptrace_syscall_info *info)
{
	long len = sys(ptrace, PTRACE_GET_SYSCALL_INFO, task->id, sizeof(*info), info);

	if (len < 0)
		lose_task(task, len, "make a system call that the guard could not read");
	return len > 0;
}

/* A stop before a call describes it as one in the filter does. */
static void take_call(struct task *task, const struct ptrace_syscall_info *info)
{
	struct call *call = &task->call;

	*call = (struct call){task, (long)info->entry.nr, .stack = info->stack_pointer};
	memcpy(call->arg, info->entry.args, sizeof(call->arg));
	memcpy(call->new_arg, call->arg, sizeof(call->arg));
	call->new_number = call->number;
}

bool call_begin(struct task *task)
{
	struct ptrace_syscall_info info = {0};
	struct call *call = &task->call;

	if (!read_call(task, &info))
		return false;
	take_call(task, &info);
	calls_handle(call, info.arch);
	if (!call->proceeds && !call->answered)
		call_answer(call, -EPERM);
	if (call->answered) {
		write_registers(task, call->arg, &call->answer);
		*call = (struct call){.task = task};
		return false;
	}
	if (call->rewritten)
		write_registers(task, call->new_arg, NULL);
	return call->rewritten || call->sequel;
}

static void end_call(struct task *task, long result)
{
	struct call *call = &task->call;

	if (task->watched)
		task->watched--;
	call->answer = result;
	if (call->sequel)
		call->sequel(call, result);
	if (call->answered || call->rewritten)
		write_registers(task, call->arg, &call->answer);
}

void call_step(struct task *task)
{
	struct ptrace_syscall_info info = {0};
	struct call *call = &task->call;

	if (!read_call(task, &info))
		return;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		end_call(task, info.exit.rval);
		return;
	}
	take_call(task, &info);
	if (info.arch == NATIVE_ARCH)
		on_watched_call(call);
	if (call->rewritten)
		write_registers(task, call->new_arg, NULL);
}
