#include "kinds/script/found.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/text.h"

enum word {
	WORD_STATE,
	WORD_SIZE,
	WORD_DIGEST,
	WORD_PATH,
	WORD_TEXT,
	WORD_COUNT,
};

const char *const found_state_names[4] = {"file", "missing", "special", "unreadable"};

static bool read_digest(const char *word, struct found_script *found)
{
	if (text_equal(word, "-"))
		return true;
	if (strlen(word) != SHA256_HEX_LEN || word[strspn(word, "0123456789abcdef")])
		return false;
	memcpy(found->digest, word, SHA256_HEX_LEN);
	return true;
}

static bool read_hex(const char *word, size_t most, struct buf *out)
{
	size_t len = strlen(word);

	return len <= 2 * most && hex_decode(out, word, len);
}

static bool read_words(char *line, size_t most, struct found_script *found)
{
	char *words[WORD_COUNT];
	int64_t size;

	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = strsep(&line, " ");
	if (line || !words[WORD_TEXT])
		return false;

	int state = text_index(words[WORD_STATE], found_state_names, ARRAY_LEN(found_state_names));

	if (state < 0 || !text_to_int(words[WORD_SIZE], 0, INT64_C(1) << 53, &size))
		return false;
	found->state = (enum found_state)state;
	found->size = size;
	if (!read_digest(words[WORD_DIGEST], found))
		return false;
	if (!read_hex(words[WORD_PATH], 2 * PATH_MAX, &found->path))
		return false;
	if (!read_hex(words[WORD_TEXT], most, &found->text))
		return false;
	/* Otherwise it changed while it was read, or the VM lacks a program. */
	return found->text.len == ((size_t)size > most ? 0 : (size_t)size);
}

bool found_read(const char **text, size_t most, struct found_script *found)
{
	const char *end = strchr(*text, '\n');
	struct buf line = SECRET_BUF;

	*found = (struct found_script){.text = SECRET_BUF};
	if (!end || end == *text)
		return false;
	buf_add(&line, *text, (size_t)(end - *text));
	*text = end + 1;

	bool ok = read_words(line.data, most, found);

	buf_free(&line);
	return ok;
}

void found_clear(struct found_script *found)
{
	buf_free(&found->path);
	buf_free(&found->text);
}

bool found_read_place(const char *text, struct found_place *place)
{
	size_t code_len = strcspn(text, " ");
	char *code = xmemdup(text, code_len);
	int64_t number = 0;
	bool has_code = text[code_len] && text_to_int(code, 0, UINT8_MAX, &number);

	free(code);
	*place = (struct found_place){.exit_code = (int)number};
	if (!has_code)
		return false;
	text += code_len + 1;
	place->leads_to = xmemdup(text, strcspn(text, "\n"));
	if (text_equal(place->leads_to, "-"))
		return true;
	return place->leads_to[0] && read_hex(place->leads_to, PATH_MAX, &place->link);
}

void found_clear_place(struct found_place *place)
{
	free(place->leads_to);
	buf_free(&place->link);
}
