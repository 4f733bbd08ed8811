#include "core/store/clean_vfs.h"

#include <pthread.h>
#include <sqlite3.h>
#include <string.h>

/* From SQLite's file format. */
enum {
	PAGE_BYTES = 4096,
	PAGE_OF_ROWS = 0x0d,
	ROW_COUNT_AT = 3,
	CONTENT_START_AT = 5,
	HEADER_BYTES = 8,
	POINTER_BYTES = 2,
};

/* Follows the system layer's own struct in each open file. */
struct methods {
	sqlite3_io_methods ours;
	const sqlite3_io_methods *system;
};

static sqlite3_vfs vfs, *system_vfs;

static size_t number_at(const unsigned char *page, size_t at)
{
	return (size_t)page[at] << 8 | page[at + 1];
}

static int write_clean(sqlite3_file *file, const void *data, int len, sqlite3_int64 offset)
{
	const sqlite3_io_methods *system = ((const struct methods *)file->pMethods)->system;
	const unsigned char *page = data;
	unsigned char clean[PAGE_BYTES];

	if (len != PAGE_BYTES || offset % PAGE_BYTES != 0 || page[0] != PAGE_OF_ROWS)
		return system->xWrite(file, data, len, offset);

	size_t unused_from = HEADER_BYTES + POINTER_BYTES * number_at(page, ROW_COUNT_AT);
	size_t unused_to = number_at(page, CONTENT_START_AT);

	memcpy(clean, page, PAGE_BYTES);
	if (unused_from < unused_to && unused_to <= PAGE_BYTES)
		memset(clean + unused_from, 0, unused_to - unused_from);
	return system->xWrite(file, clean, len, offset);
}

static int open_file(sqlite3_vfs *self, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
	struct methods *methods = (struct methods *)((char *)file + self->szOsFile) - 1;
	int code = system_vfs->xOpen(system_vfs, name, file, flags, granted);

	if (code == SQLITE_OK && flags & SQLITE_OPEN_MAIN_DB) {
		*methods = (struct methods){*file->pMethods, file->pMethods};
		methods->ours.xWrite = write_clean;
		file->pMethods = &methods->ours;
	}
	return code;
}

static void register_vfs(void)
{
	system_vfs = sqlite3_vfs_find(NULL);
	vfs = *system_vfs;
	vfs.zName = "sandboxvm";
	vfs.szOsFile += (int)sizeof(struct methods);
	vfs.xOpen = open_file;
	sqlite3_vfs_register(&vfs, 0);
}

const char *clean_vfs(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_vfs);
	return vfs.zName;
}
