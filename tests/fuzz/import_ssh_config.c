#include "cli/import_ssh.h"
#include "tests/fuzz/import_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	fuzz_import(import_ssh_config, data, len);
	return 0;
}
