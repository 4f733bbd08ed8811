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

/* These two return one of terminals, or -ENXIO. */
static int find_by_number(dev_t device)
{
	for (size_t i = 0; i < terminal_count; i++) {
		struct stat status = status_of(terminals[i]);

		if (status.st_nlink && status.st_rdev == device)
			return terminals[i];
	}
	return -ENXIO;
}

/* A container's terminals have the same numbers, on a file system of their own. */
static int find_by_file(const struct stat *file)
{
	int terminal = find_by_number(file->st_rdev);

	return status_of(terminal).st_dev == file->st_dev ? terminal : -ENXIO;
}

static int open_own(int terminal, unsigned flags)
{
	char path[32];

	FORMAT(path, "/proc/self/fd/%ld", (long)terminal);
	return open_at(AT_FDCWD, path, (int)(flags & OPEN_FLAGS) | O_NOCTTY);
}

/* The guard's descriptor for what the call is about, if that is either end of an own terminal. */
static int borrow_own(const struct call *call)
{
	int fd = socket_borrow(call->task, (int)call->arg[0]);
	struct stat status = status_of(fd);
	unsigned device = 0;

	if (!S_ISCHR(status.st_mode))
		goto foreign;
	if (find_by_file(&status) >= 0)
		return fd;
	if (status.st_rdev != DEV_TTY && status.st_rdev != DEV_PTMX)
		goto foreign;
	sys(ioctl, fd, TIOCGDEV, &device);

	int terminal = find_by_number(device);

	if (terminal < 0)
		goto foreign;
	/* A task can come by no master but one that it made. */
	if (status.st_rdev == DEV_PTMX)
		return fd;
	/* /dev/tty doesn't say on which file system its terminal is. */
	close_fd(fd);
	return open_own(terminal, O_RDWR | O_NONBLOCK);
foreign:
	close_fd(fd);
	return -EPERM;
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

static int open_new_terminal(struct call *call UNUSED, unsigned flags)
{
	int *entry = free_entry(), number = -1;
	char path[32];

	if (!entry)
		return -ENOSPC;

	int master = open_at(AT_FDCWD, "/dev/ptmx", (int)(flags & OPEN_FLAGS) | O_NOCTTY);

	sys(ioctl, master, TIOCGPTN, &number);
	close_fd(*entry);
	*entry = open_at(AT_FDCWD, FORMAT(path, "/dev/pts/%ld", (long)number), O_PATH);
	return master;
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

static int open_noted_device(struct call *call, unsigned flags)
{
	int terminal = find_by_number((dev_t)call->note);

	return terminal < 0 ? terminal : open_own(terminal, flags);
}

bool terminal_open(struct call *call, const struct file_call *file)
{
	const struct stat *status = &file->place.status;

	if (file->place.object < 0 || !S_ISCHR(status->st_mode) || file->flags & O_PATH)
		return false;
	if (status->st_rdev == DEV_PTMX) {
		handover_begin(call, open_new_terminal, file->flags);
		return true;
	}

	int terminal = status->st_rdev == DEV_TTY ? find_by_number(controlling_device(call->task))
	                                          : find_by_file(status);

	if (terminal < 0)
		return false;
	call->note = (long)status_of(terminal).st_rdev;
	handover_begin(call, open_noted_device, file->flags);
	return true;
}

static int open_other_end(struct call *call, unsigned flags)
{
	int master = borrow_own(call);
	long fd = sys(ioctl, master, TIOCGPTPEER, (flags & OPEN_FLAGS) | O_NOCTTY | O_CLOEXEC);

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

	if (fd < 0)
		return fd;
	/* The others send a character, and would have the guard wait for a task's write. */
	if (setting->request == TCXONC && call->arg[2] != TCOOFF && call->arg[2] != TCOON)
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
	/* Any signal ends the wait so, and would not have kept a setting from being made. */
	if (result < 0 && result != -EINTR)
		return;

	int fd = borrow_own(call);

	call_answer(call, apply(call, fd));
	close_fd(fd);
	hints_note_modes();
}

static bool is_about_own(struct call *call)
{
	int fd = borrow_own(call);

	close_fd(fd);
	return fd >= 0;
}

bool terminal_ioctl(struct call *call)
{
	uint32_t request = (uint32_t)call->arg[1];
	bool only_waits = request == TCSBRK && call->arg[2] == 1;

	/* With 1, root could take a terminal from another session. */
	if (request == TIOCSCTTY)
		call_set_arg(call, 2, 0);
	/* The kernel keeps these to the task's own session. */
	if (request == TIOCSPGRP || request == TIOCNOTTY || request == TIOCSCTTY || only_waits ||
	    request == TIOCGPTN) {
		call_proceed(call);
		return true;
	}
	if ((request != TIOCGPTPEER && !find_setting(request)) || !is_about_own(call))
		return false;
	if (request == TIOCGPTPEER) {
		handover_begin(call, open_other_end, (unsigned)call->arg[2]);
		return true;
	}
	/* To wait for its output changes nothing, and stops a background job as a setting would. */
	call_set_arg(call, 1, TCSBRK);
	call_set_arg(call, 2, 1);
	call_proceed_then(call, after_waiting);
	return true;
}
