#include "ui/term/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <term.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/text.h"

static struct {
	SCREEN *screen;
	struct theme theme;
	bool colour, mouse, cursor_placed;
	int cursor_y, cursor_x;
	/* Neighbouring cells mostly look alike, so the last translation is kept. */
	struct look last_look;
	int last_pair;
} terminal;

static void send_text(const char *text)
{
	write_all(STDOUT_FILENO, text, strlen(text));
}

/* Bracketed paste and mouse reports; a terminal that lacks them ignores the request. */
static void set_modes(bool on)
{
	send_text(on ? "\033[?2004h" : "\033[?2004l");
	if (terminal.mouse)
		send_text(on ? "\033[?1000h\033[?1006h" : "\033[?1006l\033[?1000l");
}

static const char *capability(const char *name)
{
	const char *value = tigetstr(name);

	return value && value != (char *)-1 && *value ? value : NULL;
}

enum support {
	TERMINAL_UNKNOWN,
	TERMINAL_TOO_SIMPLE,
	TERMINAL_USABLE,
};

static enum support look_up(const char *type)
{
	int status;

	if (setupterm(type, STDOUT_FILENO, &status) != OK)
		return status == 1 ? TERMINAL_TOO_SIMPLE : TERMINAL_UNKNOWN;

	bool usable = capability("cup");

	del_curterm(cur_term);
	return usable ? TERMINAL_USABLE : TERMINAL_TOO_SIMPLE;
}

/* A name that this host doesn't know belongs to a terminal newer than it, which emulates these. */
static const char *choose_type(const char *wanted)
{
	const char *const types[] = {wanted, "xterm-256color", "xterm", "vt100"};

	for (size_t i = 0; wanted && *wanted && i < ARRAY_LEN(types); i++) {
		enum support support = look_up(types[i]);

		if (support != TERMINAL_UNKNOWN)
			return support == TERMINAL_USABLE ? types[i] : NULL;
	}
	return NULL;
}

static void take_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
}

bool terminal_open(struct error *err)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return failure(err, REASON_INVALID,
		               "The console needs a terminal. Over SSH, use ssh -t; in a script, "
		               "use the commands that sandboxvm --help lists.");

	const char *wanted = getenv("TERM"), *type = choose_type(wanted);
	const char *no_colour = getenv("NO_COLOR");

	rich_allow_unicode(setlocale(LC_CTYPE, "") && text_equal(nl_langinfo(CODESET), "UTF-8"));
	if (type)
		terminal.screen = newterm(type, stdout, stdin);
	if (!terminal.screen)
		return failure(err, REASON_FAILED,
		               "The console can't draw on a terminal with TERM=%s. Set TERM to "
		               "your terminal's type, such as TERM=xterm-256color.",
		               clip(wanted ? wanted : "", 60));
	/* Until it has been left once, ncurses flushes at each cursor move, which tears frames. */
	endwin();
	refresh();
	raw();
	noecho();
	nonl();
	typeahead(-1);
	idlok(stdscr, TRUE);
	terminal.colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
	if (terminal.colour)
		use_default_colors();
	take_size();
	set_modes(true);
	return true;
}

void terminal_close(void)
{
	set_modes(false);
	endwin();
	delscreen(terminal.screen);
	terminal.screen = NULL;
}

void terminal_suspend(void)
{
	struct sigaction stop = {.sa_handler = SIG_DFL}, ours;

	set_modes(false);
	endwin();
	sigaction(SIGTSTP, &stop, &ours);
	kill(0, SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	terminal_reset();
}

/* Returns an errno. Ctrl-Z stays ignored, since nobody would continue the child. */
static int run_ourselves(const char *const *words, int *status)
{
	posix_spawnattr_t attributes;
	sigset_t usual;
	pid_t child;

	sigemptyset(&usual);
	sigaddset(&usual, SIGINT);
	sigaddset(&usual, SIGQUIT);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &usual);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

	int problem = posix_spawn(&child, "/proc/self/exe", NULL, &attributes, (char *const *)words,
	                          environ);

	posix_spawnattr_destroy(&attributes);
	if (problem)
		return problem;
	return waitpid(child, status, 0) < 0 ? errno : 0;
}

bool terminal_lend_to(bool (*use)(void *context, struct error *err), void *context,
                      struct error *err)
{
	static const int typed[] = {SIGINT, SIGQUIT, SIGTSTP};
	struct sigaction ignore = {.sa_handler = SIG_IGN}, ours[ARRAY_LEN(typed)];

	for (size_t i = 0; i < ARRAY_LEN(typed); i++)
		sigaction(typed[i], &ignore, &ours[i]);
	set_modes(false);
	endwin();

	bool ok = use(context, err);

	terminal_reset();
	for (size_t i = 0; i < ARRAY_LEN(typed); i++)
		sigaction(typed[i], &ours[i], NULL);
	return ok;
}

struct own_command {
	const char *const *words;
	bool linger;
};

static bool run_own_command(void *context, struct error *err)
{
	const struct own_command *command = context;
	int status = 0, problem = run_ourselves(command->words, &status);
	char byte = 0;

	if (problem)
		return failure(err, REASON_FAILED, "sandboxvm could not be started again: %s.",
		               strerror(problem));
	if (command->linger || status) {
		send_text("\nPress Enter to go back to the console. ");
		while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
			continue;
	}
	return true;
}

bool terminal_lend(const char *const *words, bool linger, struct error *err)
{
	return terminal_lend_to(run_own_command, &(struct own_command){words, linger}, err);
}

void terminal_reset(void)
{
	reset_prog_mode();
	take_size();
	set_modes(true);
	clearok(curscr, TRUE);
}

bool terminal_has_colour(void)
{
	return terminal.colour;
}

void terminal_set_theme(const struct theme *theme)
{
	terminal.theme = *theme;
}

void terminal_set_mouse(bool on)
{
	set_modes(false);
	terminal.mouse = on;
	set_modes(true);
}

const char *terminal_backspace(void)
{
	return capability("kbs");
}

void terminal_bell(void)
{
	send_text("\a");
}

void terminal_copy(const char *text, size_t len)
{
	struct buf request = {0};

	buf_adds(&request, "\033]52;c;");
	base64_encode(&request, text, len);
	buf_addc(&request, '\a');
	send_text(request.data);
	buf_free(&request);
}

static int curses_colour(int colour)
{
	int index = colour - 1;

	if (index < 8)
		return index;
	if (COLORS > 256) /* direct colour, where the first eight values still name the palette */
		return palette_rgb(index) ? palette_rgb(index) : COLOR_BLACK;
	if (COLORS == 256)
		return index;
	if (index >= 16)
		index = palette_nearest(palette_rgb(index), 16);
	if (index < COLORS)
		return index;
	return index == 8 ? COLOR_WHITE : index - 8;
}

static int colour_pair(struct look look)
{
	if (!terminal.colour || (!look.foreground && !look.background))
		return 0;
	if (look.foreground != terminal.last_look.foreground ||
	    look.background != terminal.last_look.background) {
		int fore = curses_colour(look.foreground), back = curses_colour(look.background);

		/* With few colours, two that differ may have become one. */
		if (fore == back)
			fore = back == COLOR_BLACK ? COLOR_WHITE : COLOR_BLACK;
		terminal.last_look = look;
		terminal.last_pair = alloc_pair(fore, back);
	}
	return terminal.last_pair < 0 ? 0 : terminal.last_pair;
}

static struct look laid_over(struct look under, struct look over)
{
	return (struct look){under.attributes | over.attributes,
	                     over.foreground ? over.foreground : under.foreground,
	                     over.background ? over.background : under.background};
}

static void make_cell(cchar_t *cell, const wchar_t *text, struct style style)
{
	static const attr_t curses_attributes[] = {A_BOLD, A_DIM, A_ITALIC, A_UNDERLINE, A_REVERSE};
	const struct look *looks = terminal.theme.looks;
	struct look look = laid_over(laid_over(looks[FACE_TEXT], looks[style.face]), style.look);
	int pair = colour_pair(look);
	attr_t attributes = 0;

	for (size_t i = 0; i < ARRAY_LEN(curses_attributes); i++)
		if (look.attributes & 1U << i)
			attributes |= curses_attributes[i];
	setcchar(cell, text, attributes, 0, &pair);
}

struct rect terminal_area(void)
{
	return (struct rect){0, 0, LINES, COLS};
}

struct rect terminal_begin_frame(void)
{
	cchar_t blank;

	make_cell(&blank, L" ", (struct style){0});
	bkgrndset(&blank);
	erase();
	terminal.cursor_placed = false;
	return terminal_area();
}

void terminal_put(int y, int x, const struct glyph *glyph)
{
	wchar_t text[ARRAY_LEN(glyph->codepoints)];
	cchar_t cell;

	for (size_t i = 0; i < ARRAY_LEN(text); i++)
		text[i] = (wchar_t)glyph->codepoints[i];
	make_cell(&cell, text, glyph->style);
	for (int i = 0; i < (text[0] == ' ' ? glyph->width : 1); i++)
		mvadd_wch(y, x + i, &cell);
}

void terminal_place_cursor(int y, int x)
{
	terminal.cursor_placed = y >= 0;
	terminal.cursor_y = y;
	terminal.cursor_x = x;
}

void terminal_end_frame(void)
{
	leaveok(stdscr, !terminal.cursor_placed);
	if (terminal.cursor_placed)
		move(terminal.cursor_y, terminal.cursor_x);
	else
		curs_set(0);
	refresh();
	curs_set(terminal.cursor_placed);
}
