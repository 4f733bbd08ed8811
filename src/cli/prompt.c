#include "cli/prompt.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/decode.h"
#include "cli/output.h"

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
static volatile sig_atomic_t caught;

bool prompt_is_possible(void)
{
	return isatty(STDIN_FILENO) && output_is_terminal(STREAM_ERR);
}

/* A byte at a time, so that the next line stays unread. True if a newline ended it. */
static bool read_line(struct buf *line)
{
	while (!caught && line->len <= MAX_SECRET_BYTES) {
		char byte;
		ssize_t got = read(STDIN_FILENO, &byte, 1);

		if (got == 1 && byte == '\n')
			return true;
		if (got == 1)
			buf_addc(line, byte);
		else if (got < 0 && errno == EAGAIN)
			poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
		else if (got == 0 || errno != EINTR)
			break;
	}
	return false;
}

/* The newline that was echoed, or not, went past our own account of the cursor. */
static void end_question(bool echoed)
{
	if (echoed)
		output_note_line_start();
	else
		print(STREAM_ERR, TONE_PLAIN, "\n");
}

bool prompt_line(const char *question, struct buf *answer)
{
	tcflush(STDIN_FILENO, TCIFLUSH);
	print(STREAM_ERR, TONE_STRONG, "%s ", question);

	bool answered = read_line(answer);

	end_question(answered);
	while (answer->len && strchr(" \t\r", answer->data[answer->len - 1]))
		buf_truncate(answer, answer->len - 1);
	if (answer->len)
		buf_drop_front(answer, strspn(answer->data, " \t"));
	return answered;
}

bool prompt_confirm(const char *question)
{
	struct buf answer = {0}, full = {0};

	buf_addf(&full, "%s [y/N]", question);

	bool answered = prompt_line(full.data, &answer);
	bool yes = answered && (strcasecmp(buf_str(&answer), "y") == 0 ||
	                        strcasecmp(buf_str(&answer), "yes") == 0);

	buf_free(&answer);
	buf_free(&full);
	return yes;
}

static void note_signal(int number)
{
	caught = number;
}

/* Echo comes back on even if a signal ends the program here. */
static bool read_without_echo(const char *what, const struct termios *normal, struct buf *secret)
{
	struct sigaction noting = {.sa_handler = note_signal}, before[ARRAY_LEN(fatal_signals)];
	struct termios quiet = *normal;

	for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++)
		sigaction(fatal_signals[i], &noting, &before[i]);
	quiet.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
	/* After a suspension the shell would have turned echo on again. */
	quiet.c_cc[VSUSP] = _POSIX_VDISABLE;
	tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
	print(STREAM_ERR, TONE_STRONG, "%s: ", what);

	bool answered = read_line(secret);

	tcsetattr(STDIN_FILENO, TCSANOW, normal);
	end_question(false);
	for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++)
		sigaction(fatal_signals[i], &before[i], NULL);
	if (caught)
		raise(caught);
	return answered;
}

bool prompt_secret(const char *what, struct buf *secret, struct error *err)
{
	struct termios normal;

	if (tcgetattr(STDIN_FILENO, &normal) != 0)
		read_line(secret);
	else if (!read_without_echo(what, &normal, secret))
		return failure(err, REASON_CANCELLED, "Nothing was entered, and nothing changed.");
	if (secret->len > MAX_SECRET_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "%s: it is longer than the limit of %d bytes.", what,
		               MAX_SECRET_BYTES);
	if (secret->len && secret->data[secret->len - 1] == '\r')
		buf_truncate(secret, secret->len - 1);
	text_drop_mark(secret);
	return true;
}
