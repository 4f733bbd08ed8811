#include "cli/unread_input.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static bool parent_is_shell(void)
{
	static const char *const shells[] = {"ash", "bash", "dash", "fish", "ksh", "sh", "zsh"};
	char path[64], program[256];

	snprintf(path, sizeof(path), "/proc/%d/exe", (int)getppid());

	ssize_t len = readlink(path, program, sizeof(program) - 1);

	if (len < 0)
		return false;
	program[len] = '\0';
	return text_index(basename(program), shells, ARRAY_LEN(shells)) >= 0;
}

/* As in `... | while read vm`, or in a script that a shell reads from its input. */
static bool belongs_to_shell(const struct stat *input)
{
	char path[64];
	struct stat theirs;

	snprintf(path, sizeof(path), "/proc/%d/fd/0", (int)getppid());
	if (stat(path, &theirs) != 0)
		return false;
	if (theirs.st_dev != input->st_dev || theirs.st_ino != input->st_ino)
		return false;
	return parent_is_shell();
}

bool input_is_still_to_come(void)
{
	struct pollfd pipe = {.fd = STDIN_FILENO, .events = POLLIN};
	struct stat input;

	if (fstat(STDIN_FILENO, &input) != 0 || !S_ISFIFO(input.st_mode))
		return false;
	if (poll(&pipe, 1, 0) != 0)
		return false;
	/* Other programs hand on an open pipe without meaning anything by it. */
	return parent_is_shell() && !belongs_to_shell(&input);
}

bool input_is_unread(void)
{
	struct stat input;
	int waiting = 0;

	if (fstat(STDIN_FILENO, &input) != 0)
		return false;
	/* A file that is partly read is some loop's. */
	if (S_ISREG(input.st_mode))
		return input.st_size > 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
	if (!S_ISFIFO(input.st_mode) && !S_ISSOCK(input.st_mode))
		return false;
	if (ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0 || !waiting)
		return false;
	return !belongs_to_shell(&input);
}
