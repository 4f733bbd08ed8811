#include "remote/guard/calls.h"

#include "remote/guard/descriptors.h"
#include "remote/guard/file_call.h"
#include "remote/guard/files.h"
#include "remote/guard/hidden.h"
#include "remote/guard/machine.h"
#include "remote/guard/numbers.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/processes.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/signals.h"
#include "remote/guard/sockets.h"

static const struct {
	long number;
	call_handler *handle;
} handlers[] = {
	{__NR_readlinkat, on_readlink},
#if defined(__x86_64__)
	{__NR_readlink, on_readlink},
#endif
	{__NR_openat2, on_openat2},
	{__NR_memfd_create, on_memfd_create},
	{__NR_ioctl, on_ioctl},
	{__NR_fcntl, on_fcntl},
	{__NR_flock, on_flock},
	{__NR_fallocate, on_fallocate},
	{__NR_kill, on_kill},
	{__NR_tkill, on_kill},
	{__NR_rt_sigqueueinfo, on_kill},
	{__NR_tgkill, on_tgkill},
	{__NR_rt_tgsigqueueinfo, on_tgkill},
	{__NR_pidfd_send_signal, on_pidfd_send_signal},
	{__NR_ptrace, on_trace},
	{__NR_process_vm_readv, on_trace},
	{__NR_process_vm_writev, on_trace},
	{__NR_prlimit64, on_prlimit},
	{__NR_setrlimit, on_setrlimit},
	{__NR_setpriority, on_priority},
	{__NR_ioprio_set, on_priority},
	{__NR_sched_setaffinity, on_scheduling},
	{__NR_sched_setscheduler, on_scheduling},
	{__NR_sched_setparam, on_scheduling},
	{__NR_sched_setattr, on_scheduling},
	{__NR_prctl, on_prctl},
	{__NR_setuid, on_set_id},
	{__NR_setreuid, on_set_id},
	{__NR_setresuid, on_set_id},
	{__NR_setfsuid, on_set_id},
	{__NR_setgid, on_set_id},
	{__NR_setregid, on_set_id},
	{__NR_setresgid, on_set_id},
	{__NR_setfsgid, on_set_id},
	{__NR_syslog, on_syslog},
	{__NR_adjtimex, on_adjtime},
	{__NR_clock_adjtime, on_adjtime},
	{__NR_shmget, on_ipc},
	{__NR_semget, on_ipc},
	{__NR_msgget, on_ipc},
	{__NR_shmctl, on_ipc},
	{__NR_semctl, on_ipc},
	{__NR_msgctl, on_ipc},
};

/* Each list ends with 0, which is no call that can be here. */
static const struct {
	const char *words;
	short numbers[12];
} forbidden[] = {
	{"change what is mounted",
         {__NR_mount, __NR_umount2, __NR_pivot_root, __NR_move_mount, __NR_fsopen, __NR_fsconfig,
          __NR_fsmount, __NR_fspick, __NR_mount_setattr, __NR_swapon, __NR_swapoff}},
	{"enter another namespace or root directory",
         {__NR_clone, __NR_unshare, __NR_setns, __NR_chroot}},
	{"restart or replace the kernel", {__NR_reboot, __NR_kexec_load, __NR_kexec_file_load}},
	{"load or unload a kernel module",
         {__NR_init_module, __NR_finit_module, __NR_delete_module}},
	{"set the clock", {__NR_settimeofday, __NR_clock_settime}},
	{"rename the machine", {__NR_sethostname, __NR_setdomainname}},
	{"change its groups", {__NR_setgroups}},
	{"use System V IPC", {__NR_shmat, __NR_semop, __NR_semtimedop, __NR_msgsnd, __NR_msgrcv}},
	{"use a message queue",
         {__NR_mq_open, __NR_mq_unlink, __NR_mq_timedsend, __NR_mq_timedreceive, __NR_mq_notify,
          __NR_mq_getsetattr}},
	{"use the kernel's keyrings", {__NR_add_key, __NR_request_key, __NR_keyctl}},
	{"trace the kernel or other processes",
         {__NR_bpf, __NR_perf_event_open, __NR_fanotify_init, __NR_acct}},
	{"reach into another process",
         {__NR_pidfd_getfd, __NR_process_madvise, __NR_process_mrelease, __NR_migrate_pages}},
	{"use disk quotas", {__NR_quotactl, __NR_quotactl_fd}},
	{"open a file by its handle", {__NR_open_by_handle_at}},
	{"hang up a terminal", {__NR_vhangup}},
#if defined(__x86_64__)
	{"use the machine's I/O ports", {__NR_iopl, __NR_ioperm}},
#endif
};

static const char *forbidden_words(long number)
{
	for (size_t i = 0; i < ARRAY_LEN(forbidden); i++)
		for (const short *listed = forbidden[i].numbers; *listed; listed++)
			if (*listed == number)
				return forbidden[i].words;
	return NULL;
}

static call_handler *find_handler(long number)
{
	if (previewing && preview_handler(number))
		return preview_handler(number);
	if (file_call_is(number))
		return on_file_call;
	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (handlers[i].number == number)
			return handlers[i].handle;
	return socket_handler(number);
}

void calls_handle(struct call *call, uint32_t arch)
{
	if (arch != NATIVE_ARCH || (call->number > 0 && call->number & OTHER_ABI_BIT)) {
		call_attempt(call, ACTION_OTHER, "run 32-bit code, which the guard can't follow");
		return;
	}
	if (in_shell && handover_continues(call))
		return;

	call_handler *handle = find_handler(call->number);
	const char *words = forbidden_words(call->number);

	/*
	 * Programs do without the rest, as on an older kernel. Among them are io_uring and clone3,
	 * whose requests a filter can't see, and seccomp, which could overrule ours.
	 */
	if (handle)
		handle(call);
	else if (words)
		call_attempt(call, ACTION_OTHER, words);
	else
		call_answer(call, -ENOSYS);
}
