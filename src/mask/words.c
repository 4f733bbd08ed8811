/* What a name says of its value, word by word: DB_PASSWORD_PROD, but not password_file. */
#include <pthread.h>

#include "mask/scan.h"

enum {
	MAX_WORDS = 16
};

enum word_class {
	/* Words that name a secret, by strength. */
	WORD_PASSWORD = 1 << 0,
	WORD_TOKEN = 1 << 1,
	WORD_AUTH = 1 << 2,
	WORD_SESSION = 1 << 3,
	WORD_KEY = 1 << 4,
	/* Words before one. */
	WORD_MAKES_KEY_SECRET = 1 << 5,
	WORD_MAKES_KEY_PUBLIC = 1 << 6,
	WORD_OWNS_PASSWORD = 1 << 7,
	WORD_CANCELS = 1 << 8,
	WORD_REFERS = 1 << 9,
	/* Words after one. */
	WORD_VARIANT = 1 << 10,
	WORD_PROPERTY = 1 << 11,
	WORD_PROSE = 1 << 12,

	NAMES_SECRET = WORD_PASSWORD | WORD_TOKEN | WORD_AUTH | WORD_SESSION | WORD_KEY,
};

static const struct {
	enum word_class class;
	const char *words;
} vocabulary[] = {
	{WORD_PASSWORD,
         "password passphrase passcode passwort pswd psw passw requirepass masterauth "
         "authtok psk mnemonic rocommunity rwcommunity trapcommunity authorization"},
	{WORD_TOKEN, "secret token passwd pass pwd pw pin"},
	{WORD_AUTH,
         "auth credential credentials creds cred passwords tokens secrets pat pepper salt "
         "bearer jwt community otp totp dockerconfigjson dockercfg"},
	{WORD_SESSION,
         "session sessionid sessid phpsessid jsessionid sid sig signature cookie hmac "
         "seed license encrypt"},
	{WORD_KEY, "key keys"},
	{WORD_MAKES_KEY_SECRET,
         "api access secret private priv account app application auth master signing sign "
         "encryption encrypt enc crypto cipher aes hmac jwt preshared shared license licence "
         "subscription storage client admin service session cookie unseal recovery webhook "
         "consumer security secure deploy write ingest integration functions fernet gossip "
         "activation registration root nonce"},
	{WORD_MAKES_KEY_PUBLIC,
         "public pub publishable host gpg pgp foreign sort partition range hash row cache "
         "idempotency object s3 blob file kms ssh authorized unique index group lookup map dedup "
         "site project issue topology label tag metric message trusted hot search shard"},
	{WORD_OWNS_PASSWORD,
         "db root admin user smtp mysql sql bind auth store key ssh ftp mail pg "
         "redis ldap priv new app api my rpc web vnc login"},
	{WORD_CANCELS, "no ask use has is needs show skip forgot max min num total next page prev "
                       "continuation pagination cancellation idempotency lock eos bos pad unk sep "
                       "unexpected invalid expected fastcgi uwsgi scgi grpc memcached first second "
                       "render load generate nopasswd nexttoken pagetoken prompt"},
	{WORD_REFERS, "pull existing tls cert certificate kube k8s kubernetes external sealed"},
	{WORD_VARIANT,
         "prod production stage staging dev development test qa uat live local old new "
         "current previous primary secondary backup admin root ro rw value string "
         "data base b hex plain plaintext text raw hash hashed encrypted sha v "
         "confirm confirmation again base64"},
	{WORD_PROPERTY,
         "file files filename path dir directory location name names id ids ref refs arn url uri "
         "endpoint host port server addr address ttl timeout lifetime expiry expires expire "
         "expired expiration age days seconds minutes hours ms at date time interval duration "
         "period type kind format mode method methods algorithm algo alg encryption encoding "
         "encoder hasher hashers scheme length len size bits bytes count total limit max min used "
         "usage policy policies rules enabled enable disabled required authentication env var "
         "variable field param parameter header prefix suffix pattern regex label prompt hint "
         "message msg error errors failures attempts status state version source provider backend "
         "store manager driver class command cmd program script helper stdin fd reset changed "
         "change last rotation user username email issuer audience scope scopes namespace region "
         "mount volume bucket table column query index realm domain engine strategy plugin cache "
         "check validation validators complexity strength history fingerprint thumbprint accessor "
         "rate ratio pair vault ring cost rounds iterations template selector spec set exchange "
         "handler service socket level code"},
	{WORD_PROSE,
         "a an the is are was were be been has have had not no and or of to for from in on at by "
         "with without if when that which it its you your must may can cannot can't could couldn't "
         "should will would does did doesn't please invalid valid incorrect wrong bad missing "
         "expired expires failed failure fails error unknown unable unexpected unauthorized "
         "forbidden denied permission access refused rejected accepted revoked required empty "
         "found set unchanged changed updated created deleted saved rotated reset ok success "
         "successful successfully succeeded timeout timed too eof context connection "
         "authentication signature malformed mismatch unavailable open read get post dial rpc "
         "file request operation resource used using provided supplied given specified only "
         "prompt policy configured present absent hidden never locked protected"},
};

static struct lexicon lexicon;

static void fill_lexicon(void)
{
	for (size_t i = 0; i < ARRAY_LEN(vocabulary); i++)
		lexicon_add(&lexicon, vocabulary[i].words, vocabulary[i].class);
}

static void need_lexicon(void)
{
	static pthread_once_t filled = PTHREAD_ONCE_INIT;

	pthread_once(&filled, fill_lexicon);
}

bool is_prose_word(struct slice word)
{
	need_lexicon();
	return lexicon_find(&lexicon, slice_trim(word, ".,:;!")) & WORD_PROSE;
}

bool is_state_word(struct slice word)
{
	return is_among(word,
	                "expired missing invalid valid revoked rotated refreshed renewed absent "
	                "present ok failed rejected accepted denied unknown empty changed "
	                "unchanged incorrect mismatch malformed cached up down active inactive "
	                "idle healthy unhealthy online offline ready running stopped streaming "
	                "lagging syncing degraded");
}

struct words {
	struct slice text[MAX_WORDS];
	unsigned classes[MAX_WORDS];
	size_t len;
};

static void add_word(struct words *words, struct slice text, unsigned classes)
{
	if (words->len == MAX_WORDS) { /* the end of a name says most */
		memmove(words->text, words->text + 1, sizeof(words->text) - sizeof(*words->text));
		memmove(words->classes, words->classes + 1,
		        sizeof(words->classes) - sizeof(*words->classes));
		words->len--;
	}
	words->text[words->len] = text;
	words->classes[words->len++] = classes;
}

/* Words that are run together, as in PGPASSWORD. Returns false if this is not such a one. */
static bool add_compound(struct words *words, struct slice word)
{
	static const struct {
		struct slice ending;
		unsigned after; /* what the rest must be, as compass and monkey are no secrets */
	} endings[] = {
		{{"password", 8}, 0},
		{{"passphrase", 10}, 0},
		{{"passwd", 6}, 0},
		{{"secret", 6}, 0},
		{{"token", 5}, 0},
		{{"salt", 4}, WORD_PASSWORD | WORD_MAKES_KEY_SECRET},
		{{"key", 3}, WORD_MAKES_KEY_SECRET | WORD_PASSWORD | WORD_TOKEN},
		{{"pass", 4}, WORD_OWNS_PASSWORD},
		{{"pwd", 3}, WORD_OWNS_PASSWORD},
		{{"pw", 2}, WORD_OWNS_PASSWORD},
		{{"auth", 4}, WORD_OWNS_PASSWORD},
	};

	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		struct slice ending = endings[i].ending;

		if (word.len <= ending.len ||
		    to_lower(word.text[word.len - ending.len]) != ending.text[0] ||
		    !slice_ends_with(word, ending.text))
			continue;

		struct slice start = {word.text, word.len - ending.len};
		unsigned classes = lexicon_find(&lexicon, start);

		if (slice_is(ending, "pass") && start.len > 4 &&
		    !is_among(start, "under encom multi single second first third render proxy"))
			classes |= WORD_OWNS_PASSWORD;
		if (endings[i].after && !(classes & endings[i].after))
			return false;
		add_word(words, start, classes);
		add_word(words, ending, lexicon_find(&lexicon, ending));
		return true;
	}
	return false;
}

/* At anything but letters, and where the case changes: AWSAccessKey is three words. */
static void split_name(struct slice name, struct words *words)
{
	const char *text = name.text;

	words->len = 0;
	for (size_t at = 0, end; at < name.len; at = end) {
		end = at + 1;
		if (!is_letter(text[at]))
			continue;
		while (end < name.len && is_lower(text[end]))
			end++;
		if (end == at + 1 && is_upper(text[at]))
			while (end < name.len && is_upper(text[end]) &&
			       !(end + 1 < name.len && is_lower(text[end + 1])))
				end++;

		struct slice word = {text + at, end - at};
		unsigned classes = lexicon_find(&lexicon, word);

		if (classes || !add_compound(words, word))
			add_word(words, word, classes);
	}
}

static enum strength key_strength(const struct words *words, size_t at, bool is_variable)
{
	unsigned before = at ? words->classes[at - 1] : 0;

	if (before & WORD_MAKES_KEY_PUBLIC)
		return NOT_SECRET;
	if (before & (WORD_MAKES_KEY_SECRET | WORD_PASSWORD | WORD_TOKEN))
		return words->text[at].len == strlen("key") ? MAYBE_SECRET : IF_MIXED;
	return is_variable && at ? IF_MIXED : IF_RANDOM;
}

/* Of the word at at, by itself and the one before it. */
static enum strength word_strength(const struct words *words, size_t at, bool is_variable)
{
	unsigned word = words->classes[at], before = at ? words->classes[at - 1] : 0;

	if (before & WORD_CANCELS)
		return NOT_SECRET;
	/* Charts name the Secret, and the key in it, that hold a password. */
	if ((before & WORD_PASSWORD) && is_among(words->text[at], "secret key"))
		return IF_MIXED;
	if (word & WORD_KEY)
		return key_strength(words, at, is_variable);
	if (slice_is(words->text[at], "pin"))
		return is_variable ? MAYBE_SECRET : NOT_SECRET;
	if (word & WORD_PASSWORD)
		return SECRET;
	if (word & WORD_SESSION)
		return at && is_among(words->text[at - 1], "erlang node") ? MAYBE_SECRET
		                                                          : IF_RANDOM;
	if ((before & WORD_REFERS) && slice_starts_with(words->text[at], "secret"))
		return IF_RANDOM;
	if (word & WORD_AUTH)
		return is_variable && at && slice_is(words->text[at], "auth") ? MAYBE_SECRET
		                                                              : IF_MIXED;
	if (at && !is_variable && slice_is(words->text[at - 1], "proxy") &&
	    slice_is(words->text[at], "pass"))
		return NOT_SECRET;
	return (before & WORD_OWNS_PASSWORD) && to_lower(words->text[at].text[0]) == 'p'
	               ? SECRET
	               : MAYBE_SECRET;
}

bool names_public_value(struct slice name)
{
	struct words words;

	need_lexicon();
	split_name(name, &words);
	for (size_t i = 0; i < words.len; i++)
		if ((words.classes[i] & (WORD_MAKES_KEY_PUBLIC | WORD_CANCELS)) ||
		    is_among(words.text[i],
		             "cert certificate ca sha digest checksum integrity etag pubkey"))
			return true;
	return words.len && (words.classes[words.len - 1] & WORD_PROPERTY);
}

enum strength name_strength(struct slice name)
{
	struct words words;
	size_t at;

	need_lexicon();
	split_name(name, &words);
	for (at = words.len; at && !(words.classes[at - 1] & NAMES_SECRET);)
		at--;
	if (!at--)
		return NOT_SECRET;

	bool is_variable = !slice_has(name, is_lower);
	enum strength strength = word_strength(&words, at, is_variable);

	/* Vault's secret_id and a session's id are secrets, but AWS's SecretId is a name. */
	if (at + 2 == words.len && slice_is(words.text[at + 1], "id") &&
	    is_among(words.text[at], "secret session"))
		return strength ? IF_RANDOM : NOT_SECRET;
	if (slice_ends_with(name, "auth.user.info"))
		return MAYBE_SECRET;
	for (size_t i = at + 1; i < words.len; i++) {
		if (words.classes[i] & WORD_PROPERTY)
			return NOT_SECRET;
		if (words.classes[i] & WORD_VARIANT)
			continue;
		if (strength < MAYBE_SECRET)
			strength = strength && is_variable ? IF_RANDOM : NOT_SECRET;
		else
			strength = is_variable ? MAYBE_SECRET : IF_MIXED;
	}
	return strength;
}
