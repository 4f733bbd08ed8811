/* Fills a new store with a year of made-up runs, and indexes them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/policy/run_kind.h"
#include "core/store/tidy.h"

enum {
	VMS = 200,
	USERS = 20,
	RUNS_IN_TRANSACTION = 2000,
};

#define YEAR_MS (INT64_C(365) * 24 * 3600 * 1000)

static const char *const commands[] = {
	"uptime",
	"df -h",
	"systemctl status nginx",
	"journalctl -u api -n 3",
	"ss -tln",
	"dig +short db.internal",
	"tail -n 3 /var/log/app/error.log",
};
static const char *const phrases[] = {
	"connection accepted from", "upstream timed out while reading", "worker process started",
	"cache refreshed for",      "health check passed on",           "slow query reported by",
};

static struct run *make_run(int64_t number, int64_t count, unsigned *seed)
{
	struct run *run = run_new();
	struct buf *output = &run->output[STREAM_OUT];
	int vm = rand_r(seed) % VMS, luck = rand_r(seed) % 100;
	/* Each VM is used by half of the people, so some mixes of common values match nothing. */
	int user = rand_r(seed) % (USERS / 2) * 2 + vm % 2;

	run->target = (struct target){.kind = TARGET_VM, .id = vm + 1};
	run->vm = xasprintf("vm%d", vm);
	run->host = xasprintf("10.0.0.%d", vm + 1);
	run->port = 22;
	run->account = xstrdup("diag");
	run->fingerprint = xasprintf("SHA256:%043d", vm);
	run->user = xasprintf("user%d", user);
	run->trigger = xstrdup(user == 0 ? "chat" : "manual");
	run->chat = user == 0 ? xasprintf("chat%lld", (long long)number / 500) : NULL;
	run->kind = xstrdup("command");
	run->verdict = xstrdup("read-only");
	run->command = xstrdup(commands[(size_t)rand_r(seed) % ARRAY_LEN(commands)]);
	run->status = luck < 90 ? RUN_SUCCEEDED : RUN_FAILED;
	run->exit_code = run->status == RUN_FAILED;
	run->created_at -= YEAR_MS * (count - number) / count;
	run->started_at = run->finished_at = run->created_at;
	run->duration_ms = luck;
	for (int line = 0; line < 3; line++)
		buf_addf(output, "%s 10.0.%d.%d request=%08x\n",
		         phrases[(size_t)rand_r(seed) % ARRAY_LEN(phrases)], rand_r(seed) % 256,
		         rand_r(seed) % 256, (unsigned)rand_r(seed));
	if (number == count / 10)
		buf_adds(output, "worker process segfaulted\n");
	run->output_bytes[STREAM_OUT] = (int64_t)output->len;
	return run;
}

static bool fill(struct store *store, int64_t count, struct error *err)
{
	unsigned seed = 1;
	bool ok = true;

	for (int64_t number = 0; ok && number < count;) {
		ok = store_begin(store, err);
		for (int i = 0; ok && i < RUNS_IN_TRANSACTION && number < count; i++) {
			struct run *run = make_run(number++, count, &seed);

			ok = store_run_save(store, run, err);
			run_free(run);
		}
		ok = store_end(store, ok, err);
	}
	return ok;
}

static bool build_index(struct store *store, struct error *err)
{
	struct tidy *tidy = tidy_new(store);
	struct tidy_outcome outcome;
	int64_t began = clock_steady_ms();

	do
		tidy_step(tidy, true, NULL, &outcome);
	while (outcome.more);
	printf("indexed in %s\n", duration_format(clock_steady_ms() - began).text);
	tidy_free(tidy);
	*err = outcome.error;
	return err->reason == REASON_NONE;
}

int main(int argc, char **argv)
{
	struct error err;
	int64_t count;

	if (argc != 3 || !text_to_int(argv[2], 1, INT32_MAX, &count)) {
		fputs("usage: fill_history DIRECTORY RUNS\n", stderr);
		return EXIT_USAGE;
	}

	struct store *store = store_open(argv[1], &(struct kinds){0}, &err);
	bool ok = store && fill(store, count, &err) && build_index(store, &err);

	if (!ok)
		fprintf(stderr, "fill_history: %s\n", err.message);
	store_close(store);
	return ok ? EXIT_DONE : EXIT_FAILED;
}
