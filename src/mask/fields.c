/* Fields whose own name says nothing: the value of a pair, a Secret's data, a store's answer. */
#include <pthread.h>

#include "mask/scan.h"

enum {
	PAIR_LINES = 6,
	MIN_UNNAMED_BYTES = 24,
	MAX_PAIR_BYTES = 300,
	/* A diff's + or - shifts a line by one. */
	MIN_NESTING = 2,
};

enum field_class {
	FIELD_NAMES_PAIR = 1 << 0,
	FIELD_VALUE = 1 << 1,
	FIELD_DATA = 1 << 2,
	FIELD_METADATA = 1 << 3,
	FIELD_DESCRIBES = 1 << 4,
	FIELD_KIND = 1 << 5,
	FIELD_COOKIES = 1 << 6,
};

static const struct {
	enum field_class class;
	const char *names;
} vocabulary[] = {
	{FIELD_NAMES_PAIR,
         "name key keyname parameterkey parametername optionname outputkey variable "
         "variable_name option_name param-name env-entry-name setting"},
	{FIELD_VALUE, "value parametervalue outputvalue option_value param-value env-entry-value "
                      "default string"},
	{FIELD_DATA, "data stringdata"},
	{FIELD_METADATA, "metadata attributes tags labels annotations custom_metadata "
                         "responsemetadata"},
	{FIELD_DESCRIBES,
         "name id arn kind type apiversion version versionid versionstages contenttype datatype "
         "keyname permissions keyid kid managed enabled recoverylevel recoverabledays namespace "
         "uid resourceversion selflink immutable description request_id lease_id lease_duration "
         "lease_renewable renewable mount_type warnings destroyed created updated expires "
         "expireson expires_on expiration expiry createddate lastmodifieddate creationtime "
         "creationtimestamp created_time deletion_time refresh_interval ttl tenant subscription "
         "tokentype token_type expires_in token_duration token_renewable token_policies policies "
         "username user appid displayname status code proxyendpoint expiresat lastupdated "
         "encryptionalgorithm createdate"},
	{FIELD_KIND, "kind type sensitive"},
	{FIELD_COOKIES, "cookie set-cookie http_cookie"},
};

static struct lexicon lexicon;

static void fill_lexicon(void)
{
	for (size_t i = 0; i < ARRAY_LEN(vocabulary); i++)
		lexicon_add(&lexicon, vocabulary[i].names, vocabulary[i].class);
}

static unsigned classes_of(struct slice name)
{
	static pthread_once_t filled = PTHREAD_ONCE_INIT;

	pthread_once(&filled, fill_lexicon);
	return lexicon_find(&lexicon, name);
}

bool field_describes_secret(struct slice name)
{
	return classes_of(name) & FIELD_DESCRIBES;
}

void expect_value(struct context *context, enum strength strength)
{
	context->pair = strength;
	context->pair_lines = PAIR_LINES;
}

static struct slice text_ahead(struct scan *scan, size_t at)
{
	at = skip_ahead(scan, at, "\\\"'");
	return slice_ahead(scan, at,
	                   measure(scan, at, (struct ending){ENDS_WITH_TOKEN, "_-./:+"}).to);
}

/* For a value that comes before its name. */
static enum strength strength_of_next_name(struct scan *scan, size_t at)
{
	for (int fields = 0; fields < PAIR_LINES; fields++) {
		struct found value = {.to = at};

		find_value(scan, at, ",", &value);
		if (value.to > MAX_PAIR_BYTES)
			break;
		at = skip_ahead(scan, value.to, "\\\"', \t\r\n");

		struct slice field = name_ahead(scan, at);
		bool is_json = is_quote(peek(scan, at + field.len));

		at = skip_ahead(scan, at + field.len + is_json, "\\:= ");
		if (classes_of(field) & FIELD_NAMES_PAIR)
			return name_strength(text_ahead(scan, at));
		/* Only JSON shows where an object ends. */
		if (!field.len || !is_json)
			break;
	}
	return NOT_SECRET;
}

static enum strength take_pair(struct context *context)
{
	enum strength strength = context->pair;

	context->pair = NOT_SECRET;
	context->pair_lines = 0;
	return strength;
}

static enum strength value_strength(struct scan *scan, const struct label *label)
{
	/* A dash starts another item of a list, and so another pair. */
	bool is_named = scan->context->pair_lines && !slice_ends_with(label->before, "- ");
	enum strength strength = take_pair(scan->context);

	/* As Elasticsearch prints a password that it has reset. */
	if (slice_is(label->before, "new ") && is_generated_ahead(scan, label->value_at))
		return IF_RANDOM;
	return is_named ? strength : strength_of_next_name(scan, label->value_at);
}

static size_t indent_of(const struct label *label)
{
	size_t len = 0;

	while (len < label->before.len && label->before.text[label->before.len - len - 1] == ' ')
		len++;
	return len;
}

static void note_section(struct scan *scan, const struct label *label, unsigned classes)
{
	struct context *context = scan->context;

	if (is_number(label->name)) /* grep -n */
		return;
	if (context->section && !context->section_in_braces && is_line_prefix(label->before) &&
	    !label->quoted && (indent_of(label) < context->section_indent + MIN_NESTING))
		context->section = SECTION_NONE;
	if (!(classes & (FIELD_DATA | FIELD_METADATA)) || peek(scan, 0) != ':')
		return;

	int next = peek(scan, label->value_at);

	/* Labels and annotations are within the metadata, whose end is what counts. */
	if ((next != '{' && !is_line_end(next)) ||
	    (context->section == SECTION_METADATA && (classes & FIELD_METADATA)))
		return;
	context->section = classes & FIELD_DATA ? SECTION_DATA : SECTION_METADATA;
	context->section_braces = 0;
	context->section_in_braces = next == '{';
	context->section_indent = indent_of(label);
	context->in_secret_document |= slice_is(label->name, "stringdata");
}

static void note_kind(struct scan *scan, const struct label *label)
{
	struct slice value = text_ahead(scan, label->value_at);

	if (slice_is(label->name, "kind"))
		scan->context->in_secret_document = slice_is(value, "secret");
	else if (slice_is(label->name, "sensitive")
	                 ? slice_is(value, "true")
	                 : is_among(value, "securestring password secret_text"))
		expect_value(scan->context, SECRET);
}

static bool is_secret_data(struct scan *scan, const struct label *label)
{
	const struct context *context = scan->context;
	struct found value;

	if (peek(scan, 0) != ':' ||
	    !(label->quoted || (label->spaced && is_line_prefix(label->before))))
		return false;
	if (context->in_secret_document || (context->source & SOURCE_FIELDS))
		return true;
	if (!find_value(scan, label->value_at, "", &value))
		return false;
	return is_encoded_secret(slice_ahead(scan, value.from, value.to));
}

/* Whether a secret store's answer has a secret in this field. */
static bool is_stored_field(struct scan *scan, const struct label *label, unsigned classes)
{
	const struct context *context = scan->context;

	if (!(context->source & SOURCE_FIELDS) || context->section == SECTION_METADATA ||
	    (classes & FIELD_DESCRIBES))
		return false;
	if (label->quoted || (classes & FIELD_VALUE))
		return true;
	return !(context->source & SOURCE_MIXED) && slice_has_only(label->before, " -");
}

/* For a name that says nothing. */
static enum strength strength_by_value(struct scan *scan, const struct label *label)
{
	struct slice name = label->name;

	/* The private parts of a JSON web key. */
	if (label->quoted)
		return name.len <= 2 && is_among(name, "d p q dp dq qi k") &&
		                       is_generated_ahead(scan, label->value_at + 1)
		               ? IF_RANDOM
		               : NOT_SECRET;
	if (peek(scan, 0) != '=' || label->spaced)
		return NOT_SECRET;
	/* The audit log's a1="--password" a2="x". */
	if (name.text[0] == 'a' && is_number(slice_from(name, 1)) &&
	    slice_ends_with(label->before, "\" ")) {
		struct slice option = last_word(slice_trim(label->before, "\" "));

		return slice_starts_with(option, "--") ? name_strength(option) : NOT_SECRET;
	}
	if (slice_has(name, is_lower) || !slice_has(name, is_upper))
		return NOT_SECRET;

	/* A long generated token in the environment is a secret unless its name says otherwise. */
	struct slice value = text_ahead(scan, label->value_at);

	if (value.len < MIN_UNNAMED_BYTES || !is_generated(value) || names_public_value(name) ||
	    is_location(value))
		return NOT_SECRET;
	return IF_MIXED;
}

enum strength field_strength(struct scan *scan, const struct label *label)
{
	struct context *context = scan->context;
	unsigned classes = classes_of(label->name);

	note_section(scan, label, classes);
	if (context->section == SECTION_DATA && is_secret_data(scan, label))
		return ALWAYS_SECRET;
	if (is_stored_field(scan, label, classes))
		return ALWAYS_SECRET;
	if (classes & FIELD_VALUE)
		return value_strength(scan, label);
	if (is_one_of(slice_last(label->before), "?&") &&
	    is_among(label->name, "sig signature x-amz-signature x-goog-signature"))
		return SECRET;
	if (is_one_of(slice_last(label->before), "?&") && slice_is(label->name, "code"))
		return IF_RANDOM;
	if (classes & FIELD_KIND)
		note_kind(scan, label);
	if (classes & FIELD_NAMES_PAIR)
		expect_value(context, name_strength(text_ahead(scan, label->value_at)));
	if (classes & FIELD_COOKIES) {
		size_t at = skip_ahead(scan, label->value_at, "\\\"'[");

		context->in_cookies = peek(scan, at + name_ahead(scan, at).len) == '=';
		return context->in_cookies ? NOT_SECRET : IF_MIXED;
	}

	enum strength strength = name_strength(label->name);

	return strength ? strength : strength_by_value(scan, label);
}

enum strength element_strength(struct scan *scan, struct slice name, bool has_attributes)
{
	unsigned classes = classes_of(name);
	enum strength strength = name_strength(name);

	if ((classes & FIELD_NAMES_PAIR) && !has_attributes)
		expect_value(scan->context, name_strength(text_ahead(scan, 1)));
	else if ((classes & FIELD_VALUE) ||
	         (has_attributes && !strength && scan->context->pair_lines == PAIR_LINES &&
	          is_alnum(peek(scan, 1)) &&
	          !is_among(name, "label a span div td th button option")))
		return take_pair(scan->context);
	return strength;
}
