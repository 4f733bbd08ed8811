#include "cli/import_csv.h"
#include "tests/fuzz/import_target.h"

static void recognise_and_parse(struct import_plan *plan, const char *path, const char *text)
{
	import_csv_recognise(text);
	import_csv(plan, path, text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	fuzz_import(recognise_and_parse, data, len);
	return 0;
}
