#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "core/config/config.h"
#include "core/store/backup.h"
#include "kinds/kinds.h"
#include "service/daemon.h"
#include "service/server.h"

static const char usage[] =
	"Usage: sandboxvmd [--shared] [--detach]\n"
	"       sandboxvmd [--shared] --check-config [FILE]\n"
	"       sandboxvmd [--shared] --restore BACKUP [--key-file KEY]\n"
	"\n"
	"The service behind sandboxvm. It honours SANDBOXVM_HOME and SANDBOXVM_SOCKET.\n"
	"\n"
	"  --shared          serve every local user, according to their roles\n"
	"  --detach          run in the background, and end after long idleness\n"
	"  --check-config    check the configuration file, and start nothing\n"
	"  --restore         replace the store with a backup; the service must be stopped\n"
	"  --key-file        the backup's master key, if the store's directory lacks it\n"
	"  --json            print a failure as a JSON object on standard output\n"
	"  --help, --version\n"
	"\n"
	"Example: sandboxvmd --shared --check-config /etc/sandboxvm/sandboxvm.conf\n";

enum mode {
	MODE_SERVE,
	MODE_DETACH,
	MODE_CHECK_CONFIG,
	MODE_RESTORE,
	MODE_HELP,
	MODE_VERSION,
};

enum {
	OPTION_SHARED = 's',
	OPTION_KEY_FILE = 'k',
	OPTION_JSON = 'j',
};

static const struct option options[] = {
	{"shared", no_argument, NULL, OPTION_SHARED},
	{"detach", no_argument, NULL, MODE_DETACH},
	{"check-config", no_argument, NULL, MODE_CHECK_CONFIG},
	{"restore", no_argument, NULL, MODE_RESTORE},
	{"key-file", required_argument, NULL, OPTION_KEY_FILE},
	{"json", no_argument, NULL, OPTION_JSON},
	{"help", no_argument, NULL, MODE_HELP},
	{"version", no_argument, NULL, MODE_VERSION},
	{0},
};

struct arguments {
	enum mode mode;
	bool shared, json;
	const char *file, *key_file;
};

static bool unknown_option(const char *word, struct error *err)
{
	struct nearest nearest = {.typed = word + strspn(word, "-")};

	for (const struct option *option = options; option->name; option++)
		nearest_offer(&nearest, option->name);
	return failure(err, REASON_INVALID, "Unknown option %s. Try --%s.", word,
	               nearest.best ? nearest.best : "help");
}

static bool parse_arguments(int argc, char **argv, struct arguments *arguments, struct error *err)
{
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if (option == '?')
			return unknown_option(argv[optind > 1 ? optind - 1 : 1], err);
		if (option == ':')
			return failure(err, REASON_INVALID, "--key-file needs a file. Try --help.");
		if (option == OPTION_KEY_FILE)
			arguments->key_file = optarg;
		else if (option == OPTION_SHARED)
			arguments->shared = true;
		else if (option == OPTION_JSON)
			arguments->json = true;
		else if (option == 'h' || option == MODE_HELP)
			arguments->mode = MODE_HELP;
		else if (arguments->mode == MODE_SERVE)
			arguments->mode = (enum mode)option;
		else if (arguments->mode != MODE_HELP)
			return failure(err, REASON_INVALID,
			               "These options don't go together. Try --help.");
	}
	if (arguments->mode == MODE_HELP)
		return true;
	if ((arguments->mode == MODE_CHECK_CONFIG || arguments->mode == MODE_RESTORE) &&
	    optind < argc)
		arguments->file = argv[optind++];
	if (arguments->mode == MODE_RESTORE ? !arguments->file : arguments->key_file != NULL)
		return failure(err, REASON_INVALID, "Write --restore BACKUP [--key-file KEY].");
	if (optind < argc)
		return failure(err, REASON_INVALID, "Unexpected argument %s. Try --help.",
		               argv[optind]);
	if (arguments->mode == MODE_DETACH && arguments->shared)
		return failure(err, REASON_INVALID,
		               "A shared service stays in the foreground, under a service manager. "
		               "Leave out --detach.");
	return true;
}

static bool check_config(const char *path, bool named, bool shared, struct error *err)
{
	bool missing = access(path, F_OK) < 0 && errno == ENOENT;

	if (missing && named)
		return failure(err, REASON_INVALID, "%s does not exist. Check the path.", path);

	struct config *config = config_load(path, shared, err);

	if (!config)
		return false;
	config_free(config);
	printf("%s %s\n", path, missing ? "does not exist, so the defaults apply." : "is valid.");
	return true;
}

static void print_line(FILE *stream, const char *prefix, const char *text)
{
	struct buf escaped = {0};

	text_escape(&escaped, text, strlen(text), 0);
	fprintf(stream, "%s%s\n", prefix, buf_str(&escaped));
	buf_free(&escaped);
}

static bool restore(const struct location *location, const struct arguments *arguments,
                    struct error *err)
{
	struct kinds kinds = kinds_table(NULL);
	struct store_lock lock = {0};
	json_t *result = NULL;

	if (daemon_prepare_home(location->home, err) &&
	    store_lock_take(&lock, location, err) == LOCK_TAKEN)
		result = store_restore(location->home, arguments->file, arguments->key_file, &kinds,
		                       err);
	store_lock_release(&lock);
	if (!result)
		return false;
	print_line(stdout, "", field_text_or(result, "message", "Restored."));
	json_decref(result);
	return true;
}

static bool run(const struct arguments *arguments, struct error *err)
{
	struct location location;
	bool ok;

	if (arguments->mode == MODE_HELP || arguments->mode == MODE_VERSION) {
		fputs(arguments->mode == MODE_HELP ? usage : "sandboxvmd " SANDBOXVM_VERSION "\n",
		      stdout);
		return true;
	}
	if (!location_for_service(&location, arguments->shared, err))
		return false;
	if (arguments->mode == MODE_CHECK_CONFIG)
		ok = check_config(arguments->file ? arguments->file : location.config,
		                  arguments->file != NULL, arguments->shared, err);
	else if (arguments->mode == MODE_RESTORE)
		ok = restore(&location, arguments, err);
	else
		ok = server_run(&location, arguments->mode == MODE_DETACH, err);
	location_free(&location);
	return ok;
}

static void print_failure(const struct error *err)
{
	json_t *object = error_to_json(err);

	json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(object);
}

int main(int argc, char **argv)
{
	struct arguments arguments = {0};
	struct error err;

	json_wipe_on_free();
	daemon_harden();

	bool ok = parse_arguments(argc, argv, &arguments, &err);

	if (ok)
		ok = run(&arguments, &err);
#ifdef __SANITIZE_ADDRESS__
	/* The leak check that follows has to read this process from outside. */
	prctl(PR_SET_DUMPABLE, 1);
#endif
	if (ok)
		return EXIT_DONE;

	if (arguments.json)
		print_failure(&err);
	else
		print_line(stderr, "sandboxvmd: ", err.message);
	return err.reason == REASON_INVALID ? EXIT_USAGE : EXIT_FAILED;
}
