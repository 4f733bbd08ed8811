#include "helpers/ssh/sudo_hint.h"

#include <stdio.h>
#include <string.h>

enum trouble {
	WANTS_PASSWORD,
	WRONG_PASSWORD,
	WANTS_TERMINAL,
	WANTS_SETENV,
	NOT_ALLOWED
};

static const struct {
	const char *words;
	enum trouble trouble;
} complaints[] = {
	{"you must have a tty to run sudo", WANTS_TERMINAL},
	{"not allowed to set the following environment variables", WANTS_SETENV},
	{"is not in the sudoers file", NOT_ALLOWED},
	{"is not allowed to execute", NOT_ALLOWED},
	{"incorrect password attempt", WRONG_PASSWORD},
	{"sudo: a password is required", WANTS_PASSWORD},
	{"sudo: a terminal is required", WANTS_PASSWORD},
	{"sudo: no tty present", WANTS_PASSWORD},
	{"sudo: no password was provided", WANTS_PASSWORD},
};

void sudo_hint(char *hint, size_t size, const struct buf *output, const struct vm *vm,
               bool had_password)
{
	size_t i = 0;

	while (i < ARRAY_LEN(complaints) &&
	       !memmem(buf_str(output), output->len, complaints[i].words,
	               strlen(complaints[i].words)))
		i++;
	if (i == ARRAY_LEN(complaints))
		return;

	enum trouble trouble = complaints[i].trouble;

	if (trouble == WANTS_TERMINAL)
		snprintf(hint, size,
		         "sudo wants a terminal, and commands get none. Add `Defaults:%s "
		         "!requiretty` to the VM's sudoers.",
		         vm->user);
	else if (trouble == WANTS_SETENV)
		snprintf(hint, size,
		         "The VM's sudoers doesn't let %s set variables for this. Add the tag "
		         "SETENV: to its rule.",
		         vm->user);
	else if (trouble == NOT_ALLOWED)
		snprintf(hint, size, "The VM's sudoers doesn't let %s run this. See `sudo -l`.",
		         vm->user);
	else if (trouble == WANTS_PASSWORD && had_password)
		snprintf(hint, size,
		         "sudo didn't ask for the stored password. Run it without -n or -S.");
	else
		snprintf(hint, size,
		         "sudo %s. An administrator can store %s with `sandboxvm vm edit %s "
		         "--sudo-password-stdin`, or allow NOPASSWD in the VM's sudoers.",
		         had_password ? "rejected the stored password" : "wants a password",
		         had_password ? "the right one" : "one", vm->name);
}
