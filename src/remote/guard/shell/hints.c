#include <asm/ioctls.h>
#include <asm/termbits.h>

#include "remote/guard/shell/shell.h"

enum {
	/* For a shell that leaves its terminal's modes alone. */
	AGAIN_AFTER_MS = 2000
};

bool in_shell;

static const char *const verbs[] = {
	[ACTION_CREATE] = "create ",
	[ACTION_CHANGE] = "change ",
	[ACTION_DELETE] = "delete ",
	[ACTION_RENAME] = "rename ",
	[ACTION_METADATA] = "change the metadata of ",
	[ACTION_SIGNAL] = "signal ",
	[ACTION_CONNECT] = "connect to ",
	[ACTION_OTHER] = "",
};

static long quiet_until;
/* What happened while a program had the whole screen. */
static char postponed[MAX_REPORT_TEXT + 256];

static bool takes_lines(void)
{
	struct termios modes = {0};

	sys(ioctl, terminal_fd(), TCGETS, &modes);
	return modes.c_lflag & ICANON;
}

static void show_postponed(void)
{
	if (!*postponed || !takes_lines())
		return;
	write_all(terminal_fd(), postponed, strlen(postponed));
	*postponed = '\0';
}

static void hint(const char *outcome, const char *verb, const char *target, const char *advice)
{
	char plain[MAX_REPORT_TEXT];
	long now = now_ms();

	if (now >= quiet_until && !*postponed) {
		for (char *c = FORMAT(plain, "%s", target); *c; c++)
			if ((unsigned char)*c < ' ' || *c == 0x7f)
				*c = '?';
		FORMAT(postponed, "sandboxvm: %s: it tried to %s%s.\nsandboxvm: %s\n", outcome,
		       verb, plain, advice);
	}
	quiet_until = now + AGAIN_AFTER_MS;
	show_postponed();
}

void hint_refusal(enum action action, const char *target)
{
	const char *advice = "This shell only reads. Ask with `exec`, or open a `shell --write`.";

	if (action == ACTION_CONNECT)
		advice = "This shell reaches no service. Use `exec`, `forward` or `shell --write`.";
	hint("Refused", verbs[action], target, advice);
}

void hint_limit(const char *words, bool emptied_scratch)
{
	const char *advice = "This shell has limits. Ask with `exec`, or use `shell --write`.";

	if (emptied_scratch)
		advice = "$TMPDIR was emptied. For more room, use `shell --write`.";
	quiet_until = 0;
	*postponed = '\0';
	hint("Killed", "", words, advice);
}

void hints_note_modes(void)
{
	quiet_until = 0;
}

void hints_note_end(bool was_last)
{
	show_postponed();
	/* It came from completing a word, and would be taken for the next command's. */
	if (was_last)
		*postponed = '\0';
}
