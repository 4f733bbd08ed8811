#include "cli/import_ssh_match.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"

/* In this order, so that the least of several answers is their conjunction. */
enum answer {
	ANSWER_NO,
	ANSWER_UNKNOWN,
	ANSWER_YES,
};

struct pass {
	struct ssh_settings *settings;
	const struct directives *list;
	struct import_plan *plan;
	const char *host; /* what Host lines are compared with */
	bool final;
	bool wants_final;
	const char *undecided; /* the source of the last Match whose answer is unknown */
};

static char *lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

static bool list_matches(const struct strlist *patterns, const char *text)
{
	bool matched = false;

	for (size_t i = 0; i < patterns->len; i++) {
		const char *pattern = patterns->items[i];

		if (*pattern == '!' && text_matches(pattern + 1, text, false))
			return false;
		matched = matched || (*pattern != '!' && text_matches(pattern, text, false));
	}
	return matched;
}

static enum answer comma_list_matches(const char *list, const char *text, bool any_case)
{
	char *list_copy = xstrdup(list), *text_copy = xstrdup(text);
	struct strlist patterns = {0};

	strlist_split(&patterns, any_case ? lower(list_copy) : list_copy, ",");

	bool matched = list_matches(&patterns, any_case ? lower(text_copy) : text_copy);

	strlist_free(&patterns);
	free(list_copy);
	free(text_copy);
	return matched ? ANSWER_YES : ANSWER_NO;
}

static const char *value_of(const struct ssh_settings *settings, enum keyword keyword)
{
	return settings->first[keyword] ? settings->first[keyword]->words.items[0] : NULL;
}

static const char *user_so_far(const struct pass *pass)
{
	const struct import_plan *plan = pass->plan;
	const char *user = pass->settings->user;

	if (!user)
		user = value_of(pass->settings, KEYWORD_USER);
	if (!user)
		user = plan->default_user;
	return user ? user : plan->local_user;
}

/* The caller frees it. */
static char *hostname_so_far(const struct pass *pass)
{
	const struct ssh_settings *settings = pass->settings;
	const struct directive *line = settings->first[KEYWORD_HOSTNAME];
	struct buf name = {0};

	if (settings->hostname || !line)
		return xstrdup(settings->hostname ? settings->hostname : settings->alias);
	for (const char *at = line->words.items[0]; *at; at++) {
		if (*at != '%')
			buf_addc(&name, *at);
		else if (at[1] == 'h' || at[1] == '%')
			buf_adds(&name, *++at == 'h' ? settings->alias : "%");
		else
			import_problem(pass->plan, line->source,
			               "HostName takes only the tokens %%h and %%%%.");
	}
	return buf_take(&name);
}

static enum answer criterion_holds(struct pass *pass, const char *source, const char *name,
                                   const char *value)
{
	/* These depend on the moment or the session. We never run the command of exec. */
	static const char *const unknowable[] = {"exec", "localnetwork", "command", "sessiontype",
	                                         "version"};
	const char *tag = value_of(pass->settings, KEYWORD_TAG);

	if (text_equal(name, "host")) {
		char *hostname = hostname_so_far(pass);
		enum answer answer = comma_list_matches(value, hostname, true);

		free(hostname);
		return answer;
	}
	if (text_equal(name, "originalhost"))
		return comma_list_matches(value, pass->settings->alias, true);
	if (text_equal(name, "user"))
		return comma_list_matches(value, user_so_far(pass), false);
	if (text_equal(name, "localuser"))
		return comma_list_matches(value, pass->plan->local_user, false);
	if (text_equal(name, "tagged"))
		return comma_list_matches(value, tag ? tag : "", false);
	if (text_index(name, unknowable, ARRAY_LEN(unknowable)) < 0)
		import_problem(pass->plan, source, "Match has no condition \"%s\".",
		               clip(name, 40));
	return ANSWER_UNKNOWN;
}

/* Takes one condition, and its value if it has one, from the words at *next. */
static enum answer take_criterion(struct pass *pass, const struct directive *line, size_t *next)
{
	const char *word = line->words.items[(*next)++];
	bool negated = *word == '!';
	size_t len = strcspn(word += negated, "=");
	char *name = lower(xmemdup(word, len));
	enum answer answer = ANSWER_UNKNOWN;

	pass->wants_final |= text_equal(name, "final");
	if (text_equal(name, "all"))
		answer = ANSWER_YES;
	else if (text_equal(name, "final") || text_equal(name, "canonical"))
		answer = pass->final ? ANSWER_YES : ANSWER_NO;
	else if (word[len] || *next < line->words.len)
		answer = criterion_holds(pass, line->source, name,
		                         word[len] ? word + len + 1 : line->words.items[(*next)++]);
	else
		import_problem(pass->plan, line->source, "Match %s needs a value.", clip(name, 40));
	free(name);
	return negated ? ANSWER_YES - answer : answer;
}

static enum answer match_holds(struct pass *pass, const struct directive *line)
{
	enum answer all = ANSWER_YES;

	for (size_t next = 0; next < line->words.len;) {
		enum answer answer = take_criterion(pass, line, &next);

		all = answer < all ? answer : all;
	}
	if (all == ANSWER_UNKNOWN)
		pass->undecided = line->source;
	return all;
}

static void apply(struct pass *pass, const struct directive *line, enum answer active)
{
	struct ssh_settings *settings = pass->settings;
	enum keyword slot =
		line->keyword == KEYWORD_PROXY_COMMAND ? KEYWORD_PROXY_JUMP : line->keyword;
	struct strlist *files = NULL;

	if (slot == KEYWORD_IDENTITY_FILE)
		files = &settings->identities;
	else if (slot == KEYWORD_CERTIFICATE_FILE)
		files = &settings->certificates;
	if (active == ANSWER_NO || (settings->first[slot] && !files))
		return;
	if (active == ANSWER_UNKNOWN) {
		import_warning(
			pass->plan, pass->undecided,
			"This Match depends on the moment of connecting, so its lines were left "
			"out. Check the result with `sandboxvm vm list`.");
		return;
	}
	if (!settings->first[slot])
		settings->first[slot] = line;
	if (files)
		strlist_add_once(files, line->words.items[0]);
}

/* Walks the lines of one file. No block in it applies more surely than the Include did. */
static void walk(struct pass *pass, size_t start, size_t end, enum answer ceiling)
{
	enum answer active = ceiling;

	for (size_t i = start; i < end; i++) {
		const struct directive *line = &pass->list->items[i];

		if (line->keyword == KEYWORD_INCLUDE) {
			walk(pass, i + 1, line->end, active);
			i = line->end - 1;
		} else if (line->keyword == KEYWORD_MATCH) {
			active = match_holds(pass, line);
		} else if (line->keyword == KEYWORD_HOST) {
			active = list_matches(&line->words, pass->host) ? ANSWER_YES : ANSWER_NO;
			if (active && ceiling == ANSWER_YES && !pass->settings->source &&
			    !pass->final && strlist_has(&line->words, pass->host))
				pass->settings->source = line->source;
		} else {
			apply(pass, line, active);
		}
		active = active < ceiling ? active : ceiling;
	}
}

void ssh_settings_resolve(struct ssh_settings *settings, const struct directives *list,
                          struct import_plan *plan)
{
	struct pass pass = {
		.settings = settings, .list = list, .plan = plan, .host = settings->alias};
	int64_t port = 22;

	walk(&pass, 0, list->len, ANSWER_YES);
	settings->hostname = hostname_so_far(&pass);
	/* An interface's name, after the % of an IPv6 address, has its own case. */
	if (!strchr(settings->hostname, '%'))
		lower(settings->hostname);

	const char *canonicalize = value_of(settings, KEYWORD_CANONICALIZE);

	if (canonicalize && strcasecmp(canonicalize, "no") != 0) {
		import_warning(
			plan, settings->first[KEYWORD_CANONICALIZE]->source,
			"CanonicalizeHostname is not applied: host names are imported as they "
			"are written.");
		pass.wants_final = true;
	}
	if (pass.wants_final) {
		pass.final = true;
		pass.host = settings->hostname;
		walk(&pass, 0, list->len, ANSWER_YES);
	}
	settings->user = user_so_far(&pass);
	if (settings->first[KEYWORD_PORT])
		text_to_int(value_of(settings, KEYWORD_PORT), 1, 65535, &port);
	if (!settings->port)
		settings->port = (int)port;
}

void ssh_settings_free(struct ssh_settings *settings)
{
	free(settings->hostname);
	strlist_free(&settings->identities);
	strlist_free(&settings->certificates);
}

static bool add_token(struct buf *out, const struct ssh_settings *settings,
                      const struct import_plan *plan, char token)
{
	static const char letters[] = "%dhknru";
	const char *values[] = {"%",
	                        plan->home,
	                        settings->hostname,
	                        settings->alias,
	                        settings->alias,
	                        settings->user,
	                        plan->local_user};
	const char *letter = token ? strchr(letters, token) : NULL;
	char here[256] = "";

	if (letter)
		buf_adds(out, values[letter - letters]);
	else if (token == 'p')
		buf_addf(out, "%d", settings->port);
	else if (token == 'i')
		buf_addf(out, "%u", (unsigned)getuid());
	else if ((token == 'l' || token == 'L') && gethostname(here, sizeof(here) - 1) == 0)
		buf_add(out, here, strcspn(here, token == 'L' ? "." : ""));
	else
		return false;
	return true;
}

static bool add_variable(struct buf *out, const char **at)
{
	size_t len = strcspn(*at + 2, "}");
	char *name = xmemdup(*at + 2, len);
	const char *value = (*at)[2 + len] ? getenv(name) : NULL;

	free(name);
	if (value) {
		buf_adds(out, value);
		*at += 2 + len;
	}
	return value;
}

char *ssh_settings_expand(const struct ssh_settings *settings, struct import_plan *plan,
                          const char *source, const char *text)
{
	struct buf out = {0};

	for (const char *at = text; *at; at++) {
		if (*at == '%') {
			at++;
			if (!add_token(&out, settings, plan, *at)) {
				import_problem(plan, source,
				               "The token %%%s in \"%s\" is not supported. "
				               "Write its value instead.",
				               clip(at, 1), clip(text, 80));
				goto fail;
			}
		} else if (!text_starts_with(at, "${")) {
			buf_addc(&out, *at);
		} else if (!add_variable(&out, &at)) {
			import_problem(plan, source,
			               "The variable in \"%s\" is not set. Set it, or write its "
			               "value instead.",
			               clip(text, 80));
			goto fail;
		}
	}
	return buf_take(&out);
fail:
	buf_free(&out);
	return NULL;
}
