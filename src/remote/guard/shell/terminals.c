/*
 * A shell may use the person's terminal, and new ones of its own. The account may own other
 * people's too, so the kernel lets a task do none of this, and the guard does it for the task.
 */
#include <asm/ioctls.h>
#include <asm/termbits.h>

#include "remote/guard/address.h"
#include "remote/guard/shell/shell.h"

enum {
	MAX_TERMINALS = 16,
	DEV_TTY = 5 << 8,
	DEV_PTMX = 5 << 8 | 2,
	PTS_MAJOR = 136,
	WINDOW_SIZE_BYTES = 8,
	OPEN_FLAGS = O_ACCMODE | O_NONBLOCK | O_APPEND,
};

/* A size of 0 means that the argument is no pointer. */
static const struct setting {
	uint32_t request, made_as;
	size_t size;
} settings[] = {
	/* The task has waited for its output already, which the guard must never do. */
	{TCSETS, TCSETS, sizeof(struct termios)},
	{TCSETSW, TCSETS, sizeof(struct termios)},
	{TCSETSF, TCSETS, sizeof(struct termios)},
	{TCSETS2, TCSETS2, sizeof(struct termios2)},
	{TCSETSW2, TCSETS2, sizeof(struct termios2)},
	{TCSETSF2, TCSETS2, sizeof(struct termios2)},
	{TCFLSH, TCFLSH, 0},
	{TCXONC, TCXONC, 0},
	{TIOCSWINSZ, TIOCSWINSZ, WINDOW_SIZE_BYTES},
	{TIOCSPTLCK, TIOCSPTLCK, sizeof(int)},
	{TIOCPKT, TIOCPKT, sizeof(int)},
};

/* The first is the person's. A closed one has no links, even once its number is used again. */
static int terminals[MAX_TERMINALS];
static size_t terminal_count;

static struct stat status_of(int fd)
{
	struct stat status = {0};

	sys(fstat, fd, &status);
	return status;
}

static bool is_own_device(dev_t device)
{
	for (size_t i = 0; i < terminal_count; i++) {
		struct stat status = status_of(terminals[i]);

		if (status.st_nlink && status.st_rdev == device)
			return true;
	}
	return false;
}

/* Either end of a terminal, also when it was opened as /dev/tty. */
static bool is_own(int fd)
{
	struct stat status = status_of(fd);
	unsigned device = (unsigned)status.st_rdev;

	if (!S_ISCHR(status.st_mode))
		return false;
	if (device == DEV_TTY || device == DEV_PTMX)
		sys(ioctl, fd, TIOCGDEV, &device);
	return is_own_device(device);
}

static int open_own(int terminal, unsigned flags)
{
	char path[32];

	FORMAT(path, "/proc/self/fd/%ld", (long)terminal);
	return open_at(AT_FDCWD, path, (int)(flags & OPEN_FLAGS) | O_NOCTTY);
}

bool terminals_begin(void)
{
	if ((status_of(0).st_rdev >> 8 & 0xfff) != PTS_MAJOR)
		return report_unable("the shell was given no terminal", 0);
	terminals[terminal_count++] = open_own(0, O_RDWR | O_NONBLOCK);
	if (terminals[0] < 0)
		return report_unable("the guard could not open the shell's terminal", terminals[0]);
	return true;
}

int terminal_fd(void)
{
	return terminals[0];
}

static unsigned open_flags(const struct call *call)
{
	return (unsigned)call->arg[call->number == __NR_openat ? 2 : 1];
}

static int *free_entry(void)
{
	for (size_t i = 1; i < terminal_count; i++)
		if (!status_of(terminals[i]).st_nlink)
			return &terminals[i];
	if (terminal_count == MAX_TERMINALS)
		return NULL;
	terminals[terminal_count] = -1;
	return &terminals[terminal_count++];
}

static int open_new_terminal(struct call *call)
{
	int *entry = free_entry(), number = -1;
	char path[32];

	if (!entry)
		return -ENOSPC;

	int master =
		open_at(AT_FDCWD, "/dev/ptmx", (int)(open_flags(call) & OPEN_FLAGS) | O_NOCTTY);

	sys(ioctl, master, TIOCGPTN, &number);
	close_fd(*entry);
	*entry = open_at(AT_FDCWD, FORMAT(path, "/dev/pts/%ld", (long)number), O_PATH);
	return master;
}

static int open_device(dev_t device, unsigned flags)
{
	for (size_t i = 0; i < terminal_count; i++) {
		struct stat status = status_of(terminals[i]);

		if (status.st_nlink && status.st_rdev == device)
			return open_own(terminals[i], flags);
	}
	return -ENXIO;
}

static dev_t controlling_device(const struct task *task)
{
	char text[512];
	const char *field = text;

	process_read(task->id, "stat", text, sizeof(text));
	/* Its name may hold anything. The state, parent, group and session follow it. */
	while (strchr(field, ')'))
		field = strchr(field, ')') + 1;
	for (int i = 0; i < 5 && strchr(field, ' '); i++)
		field = strchr(field, ' ') + 1;
	return (dev_t)text_number(field);
}

static int open_noted_device(struct call *call)
{
	return open_device((dev_t)call->note, open_flags(call));
}

bool terminal_open(struct call *call, const struct file_call *file)
{
	const struct stat *status = &file->place.status;
	dev_t device = status->st_rdev;

	if (file->place.object < 0 || !S_ISCHR(status->st_mode) || file->flags & O_PATH)
		return false;
	if (device == DEV_TTY)
		device = controlling_device(call->task);
	if (device != DEV_PTMX && !is_own_device(device))
		return false;
	call->note = (long)device;
	handover_begin(call, device == DEV_PTMX ? open_new_terminal : open_noted_device,
	               file->flags & O_CLOEXEC);
	return true;
}

static int open_other_end(struct call *call)
{
	int master = socket_borrow(call->task, (int)call->arg[0]);
	unsigned long flags = (call->arg[2] & OPEN_FLAGS) | O_NOCTTY | O_CLOEXEC;
	long fd = is_own(master) ? sys(ioctl, master, TIOCGPTPEER, flags) : -ENOTTY;

	close_fd(master);
	return (int)fd;
}

static const struct setting *find_setting(uint32_t request)
{
	for (size_t i = 0; i < ARRAY_LEN(settings); i++)
		if (settings[i].request == request)
			return &settings[i];
	return NULL;
}

static long apply(const struct call *call, int fd)
{
	const struct setting *setting = find_setting((uint32_t)call->arg[1]);
	struct termios2 value;

	if (!is_own(fd))
		return -EPERM;
	if (!setting->size)
		return sys(ioctl, fd, setting->request, call->arg[2]);
	if (!task_read(call->task, call->arg[2], &value, setting->size))
		return -EFAULT;
	if (setting->request == TCSETSF || setting->request == TCSETSF2)
		sys(ioctl, fd, TCFLSH, TCIFLUSH);
	return sys(ioctl, fd, setting->made_as, &value);
}

static void after_waiting(struct call *call, long result)
{
	if (result < 0)
		return;

	int fd = socket_borrow(call->task, (int)call->arg[0]);

	call_answer(call, apply(call, fd));
	close_fd(fd);
	hints_note_modes();
}

static bool is_about_own(struct call *call)
{
	int fd = socket_borrow(call->task, (int)call->arg[0]);
	bool own = is_own(fd);

	close_fd(fd);
	return own;
}

bool terminal_ioctl(struct call *call)
{
	uint32_t request = (uint32_t)call->arg[1];
	bool only_waits = request == TCSBRK && call->arg[2] == 1;
	bool takes_free_one = request == TIOCSCTTY && !(int)call->arg[2];

	/* The kernel keeps these to the task's own session. */
	if (request == TIOCSPGRP || request == TIOCNOTTY || takes_free_one || only_waits ||
	    request == TIOCGPTN) {
		call_proceed(call);
		return true;
	}
	if ((request != TIOCGPTPEER && !find_setting(request)) || !is_about_own(call))
		return false;
	if (request == TIOCGPTPEER) {
		handover_begin(call, open_other_end, call->arg[2] & O_CLOEXEC);
		return true;
	}
	/* To wait for its output changes nothing, and stops a background job as a setting would. */
	call_set_arg(call, 1, TCSBRK);
	call_set_arg(call, 2, 1);
	call_proceed_then(call, after_waiting);
	return true;
}
