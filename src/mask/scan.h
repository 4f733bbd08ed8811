/*
 * What the finders of secrets share. Each walks the same window of the stream at its own pace and
 * marks bytes. A step looks a bounded way back and ahead; if it needs a byte that has not come, it
 * is starved, changes nothing, and is tried again later. So splitting can't change the result.
 */
#pragma once

#include <regex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "base/ascii.h"
#include "base/guess.h"
#include "mask/mask.h"
#include "mask/slice.h"

/* U+2502, which parts the cells of a drawn table. */
#define BOX_BAR "\xe2\x94\x82"

enum {
	LOOK_BEHIND = 256,
	/* What peek gives past the end. */
	END = -1,
};

struct mask_rules {
	atomic_uint references;
	struct mask_rules *site; /* what these extend, or NULL */
	regex_t **patterns;
	size_t pattern_count;

	uint64_t salt;
	struct mask_piece *pieces; /* in the order of their digests */
	size_t piece_count;
	unsigned char hints[MASK_HINTS / 8]; /* a bit for each */
	/* By a few bits of the first two bytes: a bound on the length of secrets that start so. */
	unsigned char longest[SECRET_BUCKETS];
	uint32_t first_bytes;
	bool has_words; /* some secrets count only as whole words */
};

/* How little a name asks of its value before that is masked. */
enum strength {
	NOT_SECRET,
	IF_RANDOM,    /* key, session */
	IF_MIXED,     /* letters with digits or signs: auth, or password_ and an unknown word */
	MAYBE_SECRET, /* the word is common in prose and in other senses: token, pass */
	SECRET,
	ALWAYS_SECRET, /* where it stands says so, whatever the name */
};

/* What the command that printed the text is known to print. */
enum source {
	SOURCE_LINES = 1,  /* secrets alone */
	SOURCE_FIELDS = 2, /* a secret store's answer: bare, or in fields beside its metadata */
	SOURCE_PGPASS = 4,
	SOURCE_LOGINS = 8, /* user:password */
	SOURCE_PPP = 16,   /* client server secret */
	SOURCE_CODE = 32,
	SOURCE_MIXED = 64,     /* other commands print too */
	SOURCE_USERLIST = 128, /* "user" "password" */
	SOURCE_VALUES = 256,   /* an environment's values, without their names */
	SOURCE_SETTINGS = 512, /* the same of a configuration file, where few are secrets */
	SOURCE_JOINED = 1024,  /* an environment on one line, perhaps without its quotes */
};

/* What earlier text says about the text at the position. */
struct context {
	unsigned source;
	bool line_begins;
	bool in_code_diff;
	bool in_cookies;
	bool after_editor;       /* sed or perl was named on this line */
	bool in_edit;            /* the text is one part of a substitution */
	bool in_secret_document; /* of kind: Secret */
	enum strength next_line; /* of a value that is alone on it */
	/* Where the last program's arguments end in the stream, and the programs among them. */
	uint64_t arguments_end;
	unsigned nested_programs;
	char open_quote; /* of a secret that goes on, for at most so many more lines */
	unsigned char quoted_lines;
	unsigned char login_lines; /* how many more may be chpasswd's input */
	/* After `name: DB_PASSWORD`: what `value:` holds, and for how many more lines. */
	enum strength pair;
	unsigned char pair_lines;
	enum {
		SECTION_NONE,
		SECTION_DATA,
		SECTION_METADATA
	} section;
	bool section_in_braces;
	unsigned section_braces; /* how many are open */
	size_t section_indent;
	size_t block_indent; /* lines indented this far belong to a secret; 0 for none */
	char delimiter;      /* of the table that is being printed; 0 for none */
	unsigned char columns;
	uint32_t secret_columns, doubtful_columns;
};

struct scan {
	const unsigned char *text;
	unsigned char *marks;
	size_t len;
	uint64_t offset;         /* of text in the stream */
	bool final;              /* the stream ends at len */
	bool command;            /* the text is a command line */
	const char *typed;       /* of a command line: the text with its operators */
	struct context *context; /* the syntax finder's */
	size_t at;               /* the finder's position */
	bool starved;
};

static inline int peek(struct scan *scan, size_t ahead)
{
	if (scan->at + ahead < scan->len)
		return scan->text[scan->at + ahead];
	scan->starved |= !scan->final;
	return END;
}

/* 1 is the previous byte. What is out of sight reads as a newline. */
static inline int behind(const struct scan *scan, size_t back)
{
	return back <= LOOK_BEHIND && back <= scan->at ? scan->text[scan->at - back] : '\n';
}

/* How far back, as for behind(), a byte in the window is. */
static inline size_t distance_behind(const struct scan *scan, const char *byte)
{
	return (size_t)((const char *)scan->text + scan->at - byte);
}

static inline void mark(struct scan *scan, size_t from, size_t to)
{
	if (!scan->starved)
		memset(scan->marks + scan->at + from, 1, to - from);
}

static inline bool is_name_char(int c)
{
	return is_alnum(c) || c == '_' || c == '-' || c == '.';
}

static inline bool is_quote(int c)
{
	return c == '"' || c == '\'';
}

static inline bool is_blank(int c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_line_end(int c)
{
	return c == '\n' || c == '\r' || c == '\0' || c == END;
}

static inline bool looking_at(struct scan *scan, size_t ahead, const char *text)
{
	for (; *text; text++)
		if (peek(scan, ahead++) != (unsigned char)*text)
			return false;
	return true;
}

/* Moves ahead, or back, over a bounded run of the bytes in set. */
size_t skip_ahead(struct scan *scan, size_t at, const char *set);
size_t skip_back(const struct scan *scan, size_t back, const char *set);
/* The bytes from..to, which must have been peeked at. */
struct slice slice_ahead(const struct scan *scan, size_t from, size_t to);
/* The name that starts at at, or whose last byte is back bytes behind. Either may be empty. */
struct slice name_ahead(struct scan *scan, size_t at);
struct slice name_behind(const struct scan *scan, size_t back);
/* What is in sight of the line, up to and including the byte that is back bytes behind. */
struct slice line_behind(const struct scan *scan, size_t back);
/* Whether the bytes from at to the next blank or quote look like a generated password. */
bool is_generated_ahead(struct scan *scan, size_t at);
/* Where the line ends, or most if that comes first. */
size_t line_end_ahead(struct scan *scan, size_t at, size_t most);

/* How a secret ends. */
struct ending {
	enum {
		ENDS_WITH_TOKEN,  /* at anything but letters, digits and also */
		ENDS_WITH_WORD,   /* at white space, punctuation that closes, or any of also */
		ENDS_WITH_PHRASE, /* at the next field or option, a comment, or any of also */
		ENDS_WITH_BLANK,
		ENDS_WITH_LINE,
		ENDS_WITH_QUOTE, /* at also, which is the closing text */
	} kind;
	const char *also;
};

/* A secret's place, relative to the position. A long one is followed to its end later. */
struct found {
	size_t from, to;
	bool goes_on;
	struct ending ending;
};

/* Finds where a secret that starts at from ends. */
struct found measure(struct scan *scan, size_t from, struct ending ending);
/* A quoted or bare value at from, unless it is a placeholder. also ends a bare one. */
bool find_value(struct scan *scan, size_t from, const char *also, struct found *found);

/* What a name says of its value. */
enum strength name_strength(struct slice name);
/* Whether it says that even a random value is no secret: an id, a digest or a public key. */
bool names_public_value(struct slice name);
/* A word of a message or of a sentence, which nobody would choose as a password. */
bool is_prose_word(struct slice word);

/* A word by which a log says how a secret or a server is doing. */
bool is_state_word(struct slice word);

/* What a value looks like. */
bool is_placeholder(struct slice value);
bool is_location(struct slice value);
bool is_resource_name(struct slice value);
bool is_generated(struct slice value);
bool is_random(struct slice value);
bool is_mixed(struct slice value);
bool is_encoded_secret(struct slice value);
/* Whether a value is odd enough to be a secret under a name of that strength. */
bool fits_strength(struct slice value, enum strength strength);

/* A name, and the operator at the position that gives it a value. */
struct label {
	struct slice name, before; /* before: the line up to the name */
	enum strength strength;
	bool quoted, starts_line;
	bool spaced;     /* there is a blank after the operator */
	size_t value_at; /* relative to the position */
};

bool is_code_path(struct slice path);
bool is_in_code(const struct scan *scan, struct slice line);
/* Whether the bare value is an expression or a type, or the quoted one a name or a message. */
bool is_code(struct scan *scan, const struct label *label, const struct found *found);
/* The last word of a line, and the line before that word. */
struct slice last_word(struct slice line);
struct slice without_last_word(struct slice line);
/* Whether this is all that grep, diff, cat -n, a comment or a list puts before a line. */
bool is_line_prefix(struct slice before);

/* Each says whether a secret starts at, or is introduced at, the position. */
bool find_token(struct scan *scan, struct found *found);
bool find_entra_secret(struct scan *scan, struct found *found);
bool find_mysql_hash(struct scan *scan, struct found *found);
bool find_relay_password(struct scan *scan, struct found *found);
bool find_login(struct scan *scan, struct found *found);
bool find_escaped_assignment(struct scan *scan, struct found *found);
bool find_after_quote(struct scan *scan, struct slice word, struct found *found);
bool find_identification(struct scan *scan, struct found *found);
bool find_set_password(struct scan *scan, struct found *found);
bool find_url_password(struct scan *scan, struct found *found);
bool find_dsn_password(struct scan *scan, struct found *found);
bool find_pgpass(struct scan *scan, struct found *found);
bool find_assignment(struct scan *scan, struct found *found);
bool find_element(struct scan *scan, struct found *found);
bool find_argument(struct scan *scan, struct found *found);
bool find_call(struct scan *scan, struct found *found);
bool find_cell(struct scan *scan, struct found *found);
bool find_after_word(struct scan *scan, struct slice word, struct found *found);
bool find_in_line(struct scan *scan, struct found *found);
/* The credentials of an Authorization header, after their scheme. */
bool find_credentials(struct scan *scan, size_t at, struct found *found);
/* If the word before the position is a program that takes secrets, marks them. */
void mark_arguments(struct scan *scan, struct slice word);
/* The same for a word of a Redis command that a password follows. */
void mark_redis_statement(struct scan *scan, struct slice word);

/* If a sed address or substitution starts here, marks its secrets and returns its length. */
size_t mark_edit_here(struct scan *scan);
/* Whether any of the names in a pattern or a script is a secret's. */
bool mentions_secret(struct slice text);

/* A bit for each column with a secret's name, in the list that the line ends with. */
uint32_t secret_columns(struct slice line);
/* After VALUES: marks those that go into a column with a secret's name. */
void mark_inserted(struct scan *scan);

/* These keep the context. A field's strength may come from the fields around it. */
enum strength field_strength(struct scan *scan, const struct label *label);
enum strength element_strength(struct scan *scan, struct slice name, bool has_attributes);
void expect_value(struct context *context, enum strength strength);
bool field_describes_secret(struct slice name);
void note_line_end(struct scan *scan);
/* Whether the line, without its newline, may change how the lines below it are masked. */
bool may_open_context(struct slice line);

unsigned source_of_command(const char *line);
unsigned source_of_path(struct slice path);

/* Call it once, first. Fills a table, indexed by pair_index, of the pairs of bytes that start a
 * token. */
void token_starts(bool *pairs);

/* A copy with a line end for each operator that a shell will obey. No value reaches across one. */
char *cut_at_operators(const char *text, size_t len);

struct key_state {
	size_t slack; /* how much more other text may pass before the key is taken to be over */
	bool has_body;
	bool joined; /* the previous byte is marked as part of this key */
};

/* In a whole text, marks each line that may be one of a private key. */
void mark_headless_keys(struct slice text, char *marks);
/* And what is typed to search a shell's history, which may be any part of a secret. */
void mark_history_searches(struct slice text, char *marks);

/* The finders. Each goes as far as it can, and leaves the position there. */
void scan_patterns(struct scan *scan, const struct mask_rules *rules);
void scan_stored(struct scan *scan, const struct mask_rules *rules);
void scan_keys(struct scan *scan, struct key_state *state);
/* A secret still being followed is kept in open. Returns how far nothing more will be marked. */
size_t scan_syntax(struct scan *scan, struct found *open);
