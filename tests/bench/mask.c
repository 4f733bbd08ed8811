/* Measures how fast files are masked. With -p it prints them masked, to look for damage. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/io.h"
#include "mask/mask.h"

enum {
	MEASURED_BYTES = 16 * 1024 * 1024,
	ROUNDS = 3,
};

static void measure_speed(struct mask_rules *rules, const char *path, const struct buf *text)
{
	int64_t best_ms = INT64_MAX;
	size_t copies = MEASURED_BYTES / text->len + 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct masker *masker = masker_new(rules);
		struct buf out = {0};
		clock_t start = clock();

		for (size_t i = 0; i < copies; i++) {
			masker_feed(masker, text->data, text->len, &out);
			buf_truncate(&out, 0);
		}

		int64_t ms = (clock() - start) * 1000 / CLOCKS_PER_SEC + 1;

		best_ms = ms < best_ms ? ms : best_ms;
		masker_free(masker);
		buf_free(&out);
	}
	printf("%6.1f MB/s  %s\n", (double)(copies * text->len) / 1000 / (double)best_ms, path);
}

int main(int argc, char **argv)
{
	struct mask_rules *rules = mask_rules_new();
	bool prints = argc > 1 && strcmp(argv[1], "-p") == 0;
	struct error err;

	for (int i = 1 + prints; i < argc; i++) {
		struct buf text = {0}, out = {0};

		if (!read_file(argv[i], MEASURED_BYTES, &text, &err)) {
			fprintf(stderr, "%s\n", err.message);
			return 1;
		}
		if (prints) {
			mask_text(rules, text.data, text.len, &out);
			fwrite(buf_str(&out), 1, out.len, stdout);
		} else if (text.len) {
			measure_speed(rules, argv[i], &text);
		}
		buf_free(&text);
		buf_free(&out);
	}
	mask_rules_release(rules);
	return 0;
}
