#include "remote/guard/memory.h"

#include <sys/resource.h>

#include "remote/guard/tasks.h"

enum {
	KIB = 1024,
	LEAST_LIMIT = 64 * MIB,
};

static long share, limit, available_at_start;

static long available_bytes(void)
{
	char text[256];

	read_text("/proc/meminfo", text, sizeof(text));
	return field_number(text, "MemAvailable:") * KIB;
}

/* What the kernel can't simply drop and read again. The lists of labels end with NULL. */
struct gauge {
	const char *entry, *labels[6];
};

/* Counts a page again in each process that has it, as after a fork. */
static const struct gauge quick = {
	"status", {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:", "\nVmPTE:", "\nHugetlbPages:"}};
/* Divides it among them, but must walk all their memory. */
static const struct gauge exact = {
	"smaps_rollup",
	{"\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:", "\nShared_Hugetlb:", "\nPrivate_Hugetlb:"}};
static const struct gauge page_tables = {"status", {"\nVmPTE:"}};

static long bytes_of(const struct task *task, const struct gauge *gauge)
{
	char text[8192];
	long bytes = 0;

	if (process_read(task->id, gauge->entry, text, sizeof(text)) < 0 && gauge == &exact)
		return bytes_of(task, &quick);
	for (const char *const *label = gauge->labels; *label; label++) {
		long amount = field_number(text, *label);

		if (amount > 0)
			bytes += amount * KIB;
	}
	return bytes;
}

/* A process whose first thread has ended shows its memory only through the others. */
static long bytes_of_process(struct task *first, const struct gauge *gauge)
{
	long bytes = bytes_of(first, gauge);

	for (struct task *task = tasks; !bytes && task < tasks + MAX_TASKS; task++)
		if (task_is_live(task) && task_process(task) == first->id)
			bytes = bytes_of(task, gauge);
	return bytes;
}

static long bytes_used(const struct gauge *gauge)
{
	long used = 0;

	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++)
		if (task_is_process(task))
			used += bytes_of_process(task, gauge);
	return used;
}

void memory_start_afresh(void)
{
	limit = 0;
}

void memory_check(void)
{
	long available = available_bytes(), used = bytes_used(&quick);
	char words[64];

	if (!limit) {
		struct rlimit resident = {0};

		available_at_start = available + used;
		share = available_at_start / 4 > LEAST_LIMIT ? available_at_start / 4 : LEAST_LIMIT;
		/* Linux ignores this limit, so an administrator can use it to lower ours. */
		sys(prlimit64, 0, RLIMIT_RSS, NULL, &resident);
		limit = resident.rlim_cur / 2 < (rlim_t)share ? (long)resident.rlim_cur / 2 : share;
	}
	if (used > limit)
		used = bytes_used(&exact) + bytes_used(&page_tables);
	if (used > limit)
		report_stop(ACTION_OTHER,
		            FORMAT(words, "use more than %ld MiB of memory", limit / MIB));
	/* Pipes, sockets and shared memory that isn't mapped count against no process. */
	if (available_at_start - available > 2 * share)
		report_stop(ACTION_OTHER, "go on while the VM was running out of memory");
}
