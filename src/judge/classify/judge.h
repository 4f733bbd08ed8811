/* The state of one verdict, and what the classifier's files share. */
#pragma once

#include "judge/classify.h"
#include "shell/syntax.h"

/* What a computed value may hold. With none of these it is one number. */
enum value {
	VALUE_TEXT = 1,       /* text, though no word of it starts with a dash */
	VALUE_SEVERAL = 2,    /* no word, or many */
	VALUE_PATH = 4,       /* the path of an existing file, which may hold spaces */
	VALUE_FILE_NAME = 8,  /* the name of an existing file, which may start with a dash */
	VALUE_INHERITED = 16, /* whatever the VM's environment holds */
	VALUE_CHOSEN = 32,    /* whatever the line's author likes */
	VALUE_SCHEME = 64,    /* may be, or help to spell, a URL that is not for the web */
	VALUE_ANY = VALUE_TEXT | VALUE_SEVERAL | VALUE_CHOSEN,
};

/* Stands for each computed piece in the text of an argument. */
#define HOLE "\1"

/* A word after expansion. Each verdict is what that possibility costs, where it matters. */
struct arg {
	const char *text;
	struct span span;
	bool computed;
	unsigned value;
	enum verdict is_option;    /* it may start with a dash that text doesn't show */
	enum verdict splits;       /* it may become no word, or many */
	enum verdict adds_options; /* one of those may start with a dash */
};

struct args {
	struct arg *items;
	size_t len;
};

/* What flows through a pipe. */
struct flow {
	bool present;
	unsigned value;
	const struct arg *text; /* if the line spells it out */
	const struct arg *file; /* if it is all of one file */
	unsigned first_column; /* what the first word of each line holds, or 0 if that is unknown */
};

#define UNKNOWN_FLOW ((struct flow){.present = true, .value = VALUE_ANY})

/* Where a piece of shell code comes from: the line itself, or one of its words. */
struct source {
	const char *text;
	enum dialect dialect;
	struct span span; /* in the line */
	bool verbatim;    /* text stands there byte for byte */
	unsigned serial;
};

/* One program with its arguments. */
struct call {
	struct judge *judge;
	struct args args; /* with the program first */
	const char *name; /* without its directory */
	struct flow input;
	bool vouched;    /* a site rule declares it read-only */
	bool unreadable; /* its words don't show what it does, so no finding in them holds it */
};

/* What a finding means for the line. The first of the gravest is its reason. */
enum gravity {
	GRAVITY_NONE,
	GRAVITY_DOUBT,      /* a known reader with a value from the VM, which runs as it is */
	GRAVITY_UNKNOWN,    /* for the guard, and unrecognized */
	GRAVITY_UNREADABLE, /* for the guard, and destructive */
	GRAVITY_ELSEWHERE,  /* unrecognized, where the guard can't follow */
	GRAVITY_HELD,
};

/* A file or a directory on the VM. */
struct vm_path {
	enum script_place place;
	const char *path;
};

#define NOWHERE ((struct vm_path){SCRIPT_UNKNOWN, ""})

/* Hears of each program, outermost first, and of each text that another shell will read. */
struct observer {
	void (*call)(void *context, const struct judge *j, struct args args);
	void (*code)(void *context, const char *code, bool is_computed);
	void *context;
};

/* The directories in which a line may be, each as directory_resolve gives it. */
struct places {
	const struct strlist *starts; /* NULL or empty for the home alone */
	struct strlist visited;
	bool has_moved;
	bool is_complete;     /* visited has those of the whole line */
	bool is_lost;         /* some cd leads where the text doesn't show */
	bool may_have_stayed; /* the line goes on here even if a cd failed */
	bool wanders;         /* a loop has a cd */
};

enum {
	VARIABLE_BUCKETS = 64,
	MAX_VARIABLES = 1024,
	MAX_FUNCTIONS = 32,
};

struct judge {
	struct arena arena;
	const char *line;
	size_t len;
	const struct site_rules *site;
	struct judgement *out;
	const struct observer *observer; /* optional */
	struct source source;
	unsigned sources, depth;
	size_t fuel; /* bytes that expansion and nested code may still produce */

	struct variable *variables[VARIABLE_BUCKETS];
	size_t variable_count;
	bool stale;      /* a variable took a new kind of value after it was used */
	bool last_round; /* so trust no variable that the line sets */

	enum gravity gravity;
	bool deferred; /* some finding is for the guard */
	struct steps *steps;
	struct strlist functions;
	struct vm_path directory;
	struct places places;

	unsigned escalated; /* inside sudo */
	unsigned elsewhere; /* on another host, or in a container */
	unsigned optional;  /* inside a condition, a fallback or another host */
	bool installs, line_searched, vouched;
	bool reads_high_fd, copies_high_fd;
	struct strlist probed;
	const char *only_program;
	size_t calls;
};

/* classify.c: reads a line as bash would. False if it gave up before the end. */
bool classify_observed(const char *line, const struct observer *observer, struct judgement *out);

/* findings.c. What is flagged as destructive holds the line, and what is unrecognized runs. */
void judge_flag(struct judge *j, enum verdict verdict, struct span span, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* Flags the line's words at span as destructive: "`words` what". */
void judge_blame(struct judge *j, struct span span, const char *what);
/* The same as judge_flag, unless a site rule vouches for the call. */
void call_flag(struct call *call, enum verdict verdict, struct span span, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* These three leave to the guard what judge_flag, judge_blame and call_flag would record. */
void judge_defer(struct judge *j, enum verdict verdict, struct span span, const char *format, ...)
	PRINTF_LIKE(4, 5);
void judge_suspect(struct judge *j, struct span span, const char *what);
void call_defer(struct call *call, enum verdict verdict, struct span span, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* "`arg` makes PROGRAM effect". */
void call_blame(struct call *call, const struct arg *arg, const char *effect);
/* Flags arg, at the cost of verdict, for what it might turn out to be. */
void call_doubt(struct call *call, const struct arg *arg, enum verdict verdict);
/* Text for a reason, shortened if it is long. */
const char *judge_excerpt(struct judge *j, const char *text, size_t len);
const char *arg_shown(struct judge *j, const struct arg *arg);
/* Turns a span of the current source into one of the line. */
struct span judge_span(const struct judge *j, struct span span);
/* Takes from the fuel, or flags the line as too complex. */
bool judge_spend(struct judge *j, size_t bytes);
bool judge_descend(struct judge *j, struct span span);

/* hidden.c: where code can't be followed, its words are searched for sudo and for site rules. */
bool name_escalates(const char *name);
void search_line(struct judge *j);
void search_call(struct call *call);
/* For a program that runs its first operand as a script, or else its input. */
void note_interpreter(struct call *call, struct args operands);

/* scripts.c */
void note_executed(struct judge *j, const struct arg *program);
void note_sourced(struct judge *j, const struct arg *file);
/* With NULL for the file, the program runs its input. */
void note_script(struct call *call, const struct arg *file);
/* Makes the places of the scripts from first on unknown. */
void doubt_scripts(struct judge *j, size_t first);
/* Follows a cd; NULL is the home directory. */
void note_directory(struct judge *j, const struct arg *directory);

/* places.c */
void places_begin_round(struct places *places);
/* Call it before j->directory changes. NULL is a directory that is not known. */
void places_note_move(struct judge *j, const struct arg *target);
/* Adds each directory in which the command in hand may run. */
void places_list(const struct judge *j, struct strlist *directories);
/* Whether it may run in yet another. */
bool places_are_unknown(const struct judge *j);
bool places_include_other_start(const struct judge *j);

/* interpreters.c */
void judge_interpreter(struct call *call);

/* walk.c */
struct flow judge_script(struct judge *j, const char *text, size_t len, struct flow input);
struct flow judge_node(struct judge *j, const struct node *node, struct flow input);
/* Judges an argument that a shell will run. */
void judge_shell_code(struct call *call, const struct arg *code, enum dialect dialect);

/* redirects.c: judges one of node's, and returns what the node's input is after it. */
struct flow judge_redirect(struct judge *j, const struct node *node,
                           const struct redirect *redirect, struct flow input);
bool path_discards(const char *path);

/* expand.c. Each judges the substitutions in the word. */
void expand_word(struct judge *j, const struct word *word, struct flow input, struct args *out);
/* As in an assignment: no braces, splitting or globs. */
struct arg expand_whole(struct judge *j, const struct word *word, struct flow input);

/* args.c */
void args_add(struct judge *j, struct args *args, struct arg arg);
struct args args_from(struct args args, size_t first);
struct arg args_join(struct judge *j, struct args args, char separator);
/* The end of arg, from text on. */
struct arg arg_tail(const struct arg *arg, const char *text);
/* arg with a computed value in place of each marker. */
struct arg arg_fill(struct judge *j, const struct arg *arg, const char *marker, unsigned value);
bool arg_is(const struct arg *arg, const char *text);
/* What a variable holds once it is given arg. */
unsigned arg_value(const struct arg *arg);
/* What it costs not to know the computed pieces of arg. */
enum verdict arg_doubt(const struct arg *arg);
enum verdict value_as_option(unsigned value);
/* The text of code, with stand_in for each computed piece, which is flagged as it deserves. */
const char *call_code(struct call *call, const struct arg *code, const char *stand_in);

/* variables.c */
unsigned variable_value(struct judge *j, const char *name, size_t len);
void variable_assign(struct judge *j, const char *name, size_t len, unsigned value,
                     struct span span);
bool variable_is_assigned(struct judge *j, const char *name);
/* Whether neither the shell nor a program that we know gives the name a meaning. */
bool variable_is_plain(const char *name, size_t len);
/* Notes what $0, $1 and so on may hold. */
void variable_set_arguments(struct judge *j, struct args args);
/* Judges NAME=value. exported says that a program will see it. */
void judge_assignment(struct judge *j, const struct arg *assignment, bool exported);
void variable_export(struct judge *j, const char *name, size_t len, struct span span);
/* Says whether the variable is sure to be set from here on, and returns what was said before. */
unsigned variable_pin(struct judge *j, const char *name, size_t len, unsigned serial);
void judge_arithmetic(struct judge *j, const struct arg *expression);

/* call.c */
void judge_one_call(struct judge *j, struct args args, struct flow input);

/* follows.c */
bool call_goes_on(const struct call *call);

/* unknown.c */
void judge_unknown(struct call *call);

/* output.c: what a command is known to print. */
struct flow command_output(struct judge *j, struct args args, struct flow input);

/* names.c: if the command prints names, or a table that starts with them, says so in output. */
bool names_output(struct args args, struct flow input, struct flow *output);

/* site.c */
/* Applies the rules that hold or forbid. With anywhere, any word may be the program. */
void site_restrict(struct judge *j, struct args args, bool anywhere);
bool site_vouches(const struct call *call);
/* Names a rule that forbids or holds what may be a read, or gives NULL. */
const char *site_restricted_read(const struct site_rules *rules);

static inline enum verdict verdict_max(enum verdict a, enum verdict b)
{
	return a > b ? a : b;
}
