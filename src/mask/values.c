/* What a value looks like by itself. */
#include "base/encode.h"
#include "mask/scan.h"

enum {
	UUID_BYTES = 36,
	MIN_MIXED_BYTES = 6,
	MIN_RANDOM_BYTES = 16,
	MIN_GENERATED_BYTES = 10,
	MIN_RANDOM_RUN = 12,
	/* A shorter number under a name like token or pass counts something. */
	MIN_SECRET_DIGITS = 6,
};

static bool is_not_identifier_char(int c)
{
	return !is_alnum(c) && c != '_';
}

static bool is_pronounceable(struct slice word)
{
	size_t vowels = 0;

	for (size_t i = 0; i < word.len; i++)
		vowels += is_one_of(to_lower(word.text[i]), "aeiouy");
	return vowels && vowels * 5 >= word.len;
}

/* Whether a generator made it, which may have put any sign anywhere: it has hardly any words. */
bool is_generated(struct slice value)
{
	size_t joints = 0, in_words = 0;

	if (value.len < MIN_GENERATED_BYTES || slice_has_any(value, " \t") ||
	    !slice_has(value, is_upper) || !slice_has(value, is_lower))
		return false;
	for (size_t at = 0, len; at < value.len; at += len) {
		len = word_length(value.text + at, value.len - at);
		joints += at && is_alnum(value.text[at - 1]) && is_alnum(value.text[at]);
		if (len >= 3 && is_letter(value.text[at]) &&
		    is_pronounceable((struct slice){value.text + at, len}))
			in_words += len;
	}
	return joints >= 2 && joints * 10 >= value.len && in_words * 5 <= value.len * 2;
}

static bool is_variable(struct slice value)
{
	struct slice name = slice_from(value, 1);

	if (value.len < 2 || value.text[0] != '$')
		return false;
	if (is_one_of(name.text[0], "{(") || slice_starts_with(name, "env:"))
		return true;
	if (slice_has(name, is_not_identifier_char))
		return false;
	return name.len == 1 || !slice_has(name, is_lower) || !slice_has(name, is_digit);
}

/* Such as %s, %(name)s, %NAME% and {name}. */
static bool is_format(struct slice value)
{
	struct slice name = slice_trim(value, "%{}@_");

	if (value.text[0] == '%')
		return value.len <= 2 || is_one_of(value.text[1], "({") ||
		       slice_starts_with(value, "%s\\") || slice_starts_with(value, "%.*s") ||
		       (slice_last(value) == '%' && !slice_has(name, is_not_identifier_char));
	if (value.text[0] == '{' && slice_last(value) == '}')
		return is_number(name) || !slice_has_any(name, DIGITS "\" ");
	return value.len > 4 && slice_starts_with(value, "__") && slice_ends_with(value, "__");
}

/* A switch, a variable, a reference, or what stands where a secret has been left out. */
bool is_placeholder(struct slice value)
{
	static const char words[] =
		"yes no true false on off null nil none undefined unset required optional enabled "
		"disabled redacted filtered masked hidden omitted sensitive n/a always never auto "
		"0 1 -1 !ref !sub "
		"!vault !secret !env !getatt data+omitted";
	static const char *const references[] = {
		"b\"\"",
		"b''",
		"your-",
		"your_",
		"%[",
		".*",
		".+",
		"[^",
		"\\s",
		"\\k",
		"\\1",
		"(.*",
		"\\(.*",
		"{{",
		"{%",
		"<%",
		"<?",
		"#{",
		"arn:",
		"vault:",
		"op://",
		"ref+",
		"enc[",
		"env:",
		"file:",
		"env(",
		"env.",
		"@microsoft.keyvault",
		"secretsmanager:",
		"$ansible_vault",
		MASK_MARKER,
	};

	if (slice_has_only(value, "*.-!?{}[]()|<>=~#,;:\\\"'") ||
	    (value.len > 2 && slice_has_only(value, "xX-")) ||
	    is_among(slice_trim(value, "[]<>(){}*,;:"), words))
		return true;
	if (is_generated(value) && !slice_starts_with(value, "${") &&
	    !slice_starts_with(value, "enc["))
		return false;
	if (is_variable(value) || is_format(value) ||
	    (value.text[0] == '<' && slice_last(value) == '>'))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(references); i++)
		if (slice_starts_with(value, references[i]))
			return true;
	return false;
}

static bool is_uuid(struct slice value)
{
	return value.len == UUID_BYTES && value.text[8] == '-' && value.text[13] == '-' &&
	       slice_has_only(value, HEX_DIGITS "-");
}

static bool is_not_resource_char(int c)
{
	return !is_lower(c) && !is_digit(c) && !is_one_of(c, "-/._");
}

static bool is_not_token_char(int c)
{
	return !is_name_char(c) && !is_one_of(c, "+/=~%");
}

/* Whether letters and digits somewhere change their kind too often to be words and numbers. */
static bool has_random_run(struct slice value)
{
	size_t run = 0, pieces = 0, numbers = 0;

	for (size_t at = 0, len; at < value.len; at += len) {
		len = word_length(value.text + at, value.len - at);
		if (!is_alnum(value.text[at]) && !is_one_of(value.text[at], "+/")) {
			run = pieces = numbers = 0;
			continue;
		}
		run += len;
		pieces += is_alnum(value.text[at]);
		numbers += is_digit(value.text[at]);
		if (run >= MIN_RANDOM_RUN && run * 10 <= pieces * (numbers > 1 ? 33 : 22))
			return true;
	}
	return false;
}

/* A path, a file's name or a URL. A password in a URL has a finder of its own. */
bool is_location(struct slice value)
{
	struct slice extension = slice_after(value, "."), scheme = slice_before(value, ":");

	if (extension.len < value.len &&
	    is_among(extension, "pem key crt pub p12 pfx jks json yml yaml txt conf cfg env gpg "
	                        "log gz zip sh py js html csv ini toml xml db"))
		return true;
	if (slice_starts_with(slice_from(value, scheme.len), "://") ||
	    slice_starts_with(slice_from(value, 1), ":\\") || slice_starts_with(value, "./") ||
	    slice_starts_with(value, "../") || slice_starts_with(value, "~/"))
		return true;
	if (slice_starts_with(value, "@/") || slice_starts_with(value, "@$"))
		return true;
	if (value.len && value.text[0] == '$')
		return is_variable(slice_before(value, "/"));
	if (!value.len || value.text[0] != '/')
		return false;

	/* Base64 can start with a slash too. */
	struct slice top = slice_before(slice_from(value, 1), "/");

	if (is_generated(value) && (top.len < 3 || slice_has(top, is_not_resource_char)))
		return false;
	return is_among(top, "users library") ||
	       (!slice_has(top, is_upper) && !slice_has_any(value, "+!") &&
	        (top.len > 2 ? !has_random_run(top) : !has_random_run(value)));
}

/* Such as db-creds-v2 or prod/app. */
bool is_resource_name(struct slice value)
{
	return slice_has_any(value, "-/") && !slice_has(value, is_not_resource_char) &&
	       !is_random(value);
}

bool is_random(struct slice value)
{
	if (value.len < MIN_RANDOM_BYTES || is_location(value))
		return false;
	if (slice_has(value, is_not_token_char))
		return is_generated(slice_before(value, ":"));
	if (is_uuid(value) || (value.len >= 24 && slice_has_only(value, HEX_DIGITS)))
		return true;
	/* Base64 of text is not as even, but has its padding. */
	return has_random_run(value) || is_generated(value) ||
	       (slice_last(value) == '=' && value.len % 4 == 0 && slice_has(value, is_upper));
}

/* Such as sha256, HS512, oauth2 and aes-256-gcm. */
static bool is_technical_term(struct slice value)
{
	struct slice word = slice_before(value, DIGITS "-_");

	return value.len <= 20 && !has_random_run(value) &&
	       is_among(word, "sha md hs rs es aes rsa ed ecdsa base utf x oauth argon pbkdf scram "
	                      "hmac tls tlsv ssl http ipv krb ntlmv pkcs wpa int uint v caching");
}

/* Letters with digits or signs, as people make passwords. */
bool is_mixed(struct slice value)
{
	if (value.len < MIN_MIXED_BYTES || !slice_has(value, is_letter) ||
	    slice_has_any(value, " \t") || is_location(value) || is_technical_term(value))
		return false;
	if (is_generated(value))
		return true;
	value = slice_trim(value, "!?*=");
	return slice_has(value, is_digit) || slice_has_any(value, "!#$%^&*+") || is_random(value);
}

static bool is_not_base64(int c)
{
	return !is_alnum(c) && !is_one_of(c, "+/=");
}

static bool is_not_text(int c)
{
	return (c < ' ' || c > '~') && !is_one_of(c, "\t\r\n");
}

/* Base64 of text or of a key, as a Kubernetes Secret has it and a ConfigMap does not. */
bool is_encoded_secret(struct slice value)
{
	struct buf plain = SECRET_BUF;

	if (value.len < 4 || value.len % 4 || slice_has(value, is_not_base64))
		return false;

	bool is_text = base64_decode(&plain, value.text, value.len);

	if (is_text)
		is_text = !slice_has((struct slice){plain.data, plain.len}, is_not_text);
	buf_free(&plain);
	if (is_text)
		return value.len > 4 || slice_last(value) == '=' ||
		       slice_has(slice_from(value, 1), is_upper);
	return slice_last(value) == '=' && is_random(value);
}

bool fits_strength(struct slice value, enum strength strength)
{
	switch (strength) {
	case NOT_SECRET:
		return false;
	case IF_RANDOM:
		return is_random(value);
	case IF_MIXED:
		return is_mixed(value) || (value.len >= 8 && is_encoded_secret(value));
	case MAYBE_SECRET:
		if (!slice_has(value, is_letter))
			return value.len >= MIN_SECRET_DIGITS && !slice_has_any(value, "./:,%");
		/* Such as 30s. */
		if (is_digit(value.text[0]) && value.len < MIN_SECRET_DIGITS)
			return false;
		return value.len > 2 && !is_location(value);
	case SECRET:
		return !is_location(value);
	default:
		return true;
	}
}
