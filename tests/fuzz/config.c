/* Any bytes as sandboxvm.conf: either every setting can be listed, or the error has a line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "core/config/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	int fd = memfd_create("config", MFD_CLOEXEC);
	char path[32];
	struct error err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!write_all(fd, data, len))
		abort();

	struct config *config = config_load(path, len % 2, &err);

	if (!config && strtol(err.message + strlen(path) + 1, NULL, 10) < 1)
		abort();
	for (enum setting setting = 0; config && setting < SETTING_COUNT; setting++)
		json_decref(config_describe(config, setting));
	config_free(config);
	close(fd);
	return 0;
}
