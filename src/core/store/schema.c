#include "core/store/schema.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/store/files.h"

enum {
	APPLICATION_ID = 0x5342564d, /* "SBVM" */
	FIRST_FORMAT = 5,
	HEADER_FORMAT_AT = 60,
	HEADER_APPLICATION_AT = 68,
	HEADER_BYTES = 100,
};

/* Text that may be long comes last, so that filters and lists never read past it. */
static const char format_5[] =
	"CREATE TABLE runs (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, link INTEGER, created_at TEXT, status TEXT,\n"
	"  vm TEXT, vm_id INTEGER, user TEXT, on_behalf_of TEXT, \"trigger\" TEXT, chat TEXT,\n"
	"  kind TEXT, verdict TEXT, destructive INTEGER, approval TEXT, approved_by TEXT,\n"
	"  break_glass INTEGER, host TEXT, port INTEGER, account TEXT, fingerprint TEXT,\n"
	"  reason TEXT, exit_code INTEGER, signal TEXT, may_be_running INTEGER,\n"
	"  timeout_seconds INTEGER, duration_ms INTEGER, started_at TEXT, finished_at TEXT,\n"
	"  input_bytes INTEGER, input_sha256 TEXT, masked INTEGER, redacted INTEGER,\n"
	"  stdout_bytes INTEGER, stdout_truncated INTEGER, stdout_lossy INTEGER,\n"
	"  stderr_bytes INTEGER, stderr_truncated INTEGER, stderr_lossy INTEGER,\n"
	"  message TEXT, why TEXT, justification TEXT, command TEXT,\n"
	"  stderr TEXT, stdout TEXT, credential TEXT);\n"
	"CREATE INDEX runs_unfinished ON runs (id) WHERE status IN ('queued', 'running');\n"
	"CREATE INDEX runs_by_approval ON runs (approval) WHERE approval IS NOT NULL;\n"

	"CREATE TABLE approvals (\n"
	"  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, link INTEGER, created_at TEXT,\n"
	"  state TEXT, needs_review INTEGER, kind TEXT, requested_by TEXT, on_behalf_of TEXT,\n"
	"  \"trigger\" TEXT, chat TEXT, verdict TEXT, timeout_seconds INTEGER, parallel INTEGER,\n"
	"  stop_on_failure INTEGER, input_bytes INTEGER, required INTEGER, break_glass INTEGER,\n"
	"  redacted INTEGER, expires_at TEXT, closed_at TEXT, targets TEXT, decisions TEXT,\n"
	"  runs TEXT, message TEXT, why TEXT, justification TEXT, command TEXT);\n"
	"CREATE INDEX approvals_open ON approvals (number)\n"
	"  WHERE state = 'pending' OR needs_review;\n"

	"CREATE TABLE audit (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, link INTEGER, created_at TEXT,\n"
	"  \"action\" TEXT, user TEXT, target TEXT, old TEXT, new TEXT);\n"

	"CREATE TABLE chain (\n"
	"  id INTEGER PRIMARY KEY, time_ms INTEGER, kind TEXT, record TEXT, replaces INTEGER,\n"
	"  digest BLOB, hash BLOB);\n"
	"CREATE INDEX chain_retention ON chain (id) WHERE kind = 'retention';\n"
	"CREATE TABLE erasures (id INTEGER PRIMARY KEY, first_run INTEGER, last_run INTEGER);\n"

	"CREATE TABLE vms (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, revision INTEGER, name TEXT NOT NULL UNIQUE,\n"
	"  host TEXT, port INTEGER, user TEXT, via TEXT, tags TEXT, auth TEXT, public_key TEXT,\n"
	"  has_certificate INTEGER, has_sudo_password INTEGER, strict INTEGER,\n"
	"  strict_off_until TEXT, allow_sudo INTEGER, policy TEXT, approvers INTEGER,\n"
	"  disabled INTEGER, spare_shells INTEGER, fingerprint TEXT, host_key_type TEXT,\n"
	"  was_pinned INTEGER, facts TEXT, health TEXT, last_error TEXT, created_at TEXT,\n"
	"  updated_at TEXT, tested_at TEXT);\n"
	"CREATE TABLE secrets (\n"
	"  owner TEXT NOT NULL, field TEXT NOT NULL, sealed BLOB, PRIMARY KEY (owner, field));\n"
	"CREATE TABLE grants (\n"
	"  subject TEXT NOT NULL, role TEXT NOT NULL, tags TEXT, policy TEXT, read_only INTEGER,\n"
	"  PRIMARY KEY (subject, role));\n"
	"CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);\n"
	"CREATE TABLE stopped_chats (chat TEXT NOT NULL, user TEXT);\n"

	"CREATE TABLE scopes (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, tenant TEXT,\n"
	"  subscription TEXT, resource_group TEXT, client_id TEXT, helper TEXT, granted TEXT,\n"
	"  created_at TEXT, updated_at TEXT);\n"

	"CREATE TABLE box_groups (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, revision INTEGER, name TEXT NOT NULL UNIQUE,\n"
	"  vm TEXT, token TEXT, state TEXT, members TEXT, runtime TEXT, needs_ulimits INTEGER,\n"
	"  enforces TEXT, engine TEXT, max_boxes INTEGER, max_cores INTEGER,\n"
	"  max_memory_gib INTEGER, max_images INTEGER, max_snapshots INTEGER,\n"
	"  max_volumes INTEGER, idle_seconds INTEGER, delete_after_seconds INTEGER,\n"
	"  suspend_mode TEXT, private_network INTEGER, registries TEXT, options TEXT,\n"
	"  created_by TEXT, created_at TEXT);\n"
	"CREATE TABLE boxes (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, group_id INTEGER, revision INTEGER,\n"
	"  name TEXT NOT NULL UNIQUE, handle TEXT, state TEXT, suspend_mode TEXT, tier TEXT,\n"
	"  image TEXT, snapshot TEXT, has_bash INTEGER, admin_image INTEGER, mounts TEXT,\n"
	"  created_by TEXT, idle_seconds INTEGER,\n"
	"  delete_after_seconds INTEGER, options TEXT, created_at TEXT, used_at TEXT,\n"
	"  suspended_at TEXT);\n"
	"CREATE TABLE box_assets (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, group_id INTEGER, kind TEXT, name TEXT,\n"
	"  handle TEXT, state TEXT, source TEXT, bytes INTEGER, has_bash INTEGER,\n"
	"  by_admin INTEGER, mode TEXT, read_only INTEGER, created_by TEXT, created_at TEXT,\n"
	"  UNIQUE (group_id, kind, name));\n"

	"CREATE TABLE credentials (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, kind TEXT,\n"
	"  forge TEXT, app_id TEXT, key_id TEXT, client_id TEXT, tenant TEXT,\n"
	"  subscription TEXT, organization TEXT, project TEXT, region TEXT, host TEXT,\n"
	"  granted TEXT, created_by TEXT, created_at TEXT, updated_at TEXT);\n"

	"CREATE TABLE pulls (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT, url TEXT, forge TEXT,\n"
	"  forge_url TEXT, repository TEXT COLLATE NOCASE, number INTEGER, branch TEXT,\n"
	"  base TEXT, title TEXT, draft INTEGER, head TEXT, sent TEXT, token TEXT, fixes TEXT,\n"
	"  approvals TEXT, user TEXT, on_behalf_of TEXT, \"trigger\" TEXT, chat TEXT,\n"
	"  changes TEXT, vm_id INTEGER, created_at TEXT, updated_at TEXT);\n"
	"CREATE TABLE pull_links (\n"
	"  kind TEXT NOT NULL, subject TEXT NOT NULL, pull INTEGER NOT NULL,\n"
	"  PRIMARY KEY (kind, subject, pull));\n";

static const char format_6[] =
	"ALTER TABLE runs ADD COLUMN never_started INTEGER;\n"
	"ALTER TABLE runs ADD COLUMN stdout_cut TEXT;\n"
	"ALTER TABLE runs ADD COLUMN stderr_cut TEXT;\n"
	"ALTER TABLE runs ADD COLUMN output_set INTEGER;\n"
	"ALTER TABLE runs ADD COLUMN output_group INTEGER;\n"
	/* Finds the run that a held one became, without reading those of the whole fleet. */
	"CREATE INDEX runs_by_request_vm ON runs (approval, vm) WHERE approval IS NOT NULL;\n"

	"ALTER TABLE boxes ADD COLUMN is_private INTEGER;\n"
	"ALTER TABLE box_assets ADD COLUMN is_private INTEGER;\n"

	/* The workspace that each chat last used, which may be gone. */
	"CREATE TABLE chat_workspaces (\n"
	"  user TEXT NOT NULL, on_behalf_of TEXT NOT NULL, chat TEXT NOT NULL, name TEXT,\n"
	"  PRIMARY KEY (user, on_behalf_of, chat));\n"
	"INSERT OR REPLACE INTO chat_workspaces\n"
	"  SELECT user, coalesce(on_behalf_of, ''), chat, substr(vm, 5) FROM runs\n"
	"  WHERE vm GLOB 'box:ws-*' AND vm_id <= -(1 << 52) AND chat IS NOT NULL\n"
	"    AND user IS NOT NULL AND kind IN ('command', 'put') AND started_at IS NOT NULL\n"
	"  ORDER BY id;\n"

	/* The timers that delete were defaults. They stay only where someone chose that time. */
	"CREATE TEMP TABLE chosen AS\n"
	"  SELECT box_groups.id, audit.created_at FROM box_groups JOIN audit\n"
	"  ON target = 'group:' || name AND audit.created_at >= box_groups.created_at\n"
	"  WHERE CASE WHEN \"action\" = 'group.edit' AND json_valid(old) AND json_valid(new)\n"
	"    THEN json_extract(old, '$.delete_after_seconds') != 604800\n"
	"     AND json_extract(new, '$.delete_after_seconds') = 604800 END;\n"
	"UPDATE box_groups SET delete_after_seconds = 0\n"
	"  WHERE delete_after_seconds = 604800 AND id NOT IN (SELECT id FROM chosen);\n"
	"UPDATE boxes SET delete_after_seconds = 0\n"
	"  WHERE CASE WHEN json_extract(options, '$.workspace') IS NULL\n"
	"    THEN delete_after_seconds = 604800 AND NOT EXISTS (SELECT 1 FROM chosen\n"
	"      WHERE chosen.id = boxes.group_id AND chosen.created_at <= boxes.created_at)\n"
	"    ELSE delete_after_seconds = 2592000 AND NOT EXISTS (SELECT 1 FROM settings\n"
	"      WHERE settings.name = 'workspace_keep_seconds' AND value = '2592000') END;\n"
	"DROP TABLE chosen;\n";

/* Older rows keep vm_id, since their digests cover it: see schema_old_target. */
static const char format_7[] = "ALTER TABLE runs ADD COLUMN target TEXT;\n"
			       "ALTER TABLE pulls ADD COLUMN target TEXT;\n"
			       "ALTER TABLE pulls ADD COLUMN redacted INTEGER;\n"
			       "UPDATE pulls SET redacted = title = '[redacted]';\n";

static const char format_8[] = "ALTER TABLE runs ADD COLUMN guarded INTEGER;\n"
			       "ALTER TABLE runs ADD COLUMN stopped TEXT;\n";

static const char format_9[] =
	/* What a tunnel carried, and questions on a request. */
	"ALTER TABLE runs ADD COLUMN tunnel TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN comments TEXT;\n"

	/* Follows, and rolling changes. */
	"ALTER TABLE runs ADD COLUMN follow INTEGER;\n"
	"ALTER TABLE approvals ADD COLUMN pause_seconds INTEGER;\n"
	"ALTER TABLE approvals ADD COLUMN check_command TEXT;\n"
	"CREATE TABLE recordings (\n"
	"  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, link INTEGER, run INTEGER,\n"
	"  part INTEGER, text TEXT, events BLOB);\n"
	"CREATE INDEX recordings_by_run ON recordings (run, part);\n"

	"ALTER TABLE runs ADD COLUMN fleet INTEGER;\n"
	"CREATE INDEX runs_by_fleet ON runs (fleet) WHERE fleet IS NOT NULL;\n"

	/* What a write changes, and the hashes of files that are too large to keep. */
	"ALTER TABLE runs ADD COLUMN diff TEXT;\n"
	"ALTER TABLE runs ADD COLUMN stdout_sha256 TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN diff TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN input_sha256 TEXT;\n"

	/* Approvals that outlast their runs. */
	"ALTER TABLE runs ADD COLUMN runbook TEXT;\n"
	"ALTER TABLE runs ADD COLUMN repeat INTEGER;\n"
	"ALTER TABLE approvals ADD COLUMN standing TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN standing_until TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN standing_message TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN standing_basis TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN runbook TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN runbook_terms TEXT;\n"
	"CREATE INDEX approvals_standing ON approvals (number) WHERE standing IS NOT NULL;\n"

	/* Where a run began, and which incident it belongs to. */
	"ALTER TABLE runs ADD COLUMN cwd TEXT;\n"
	"ALTER TABLE runs ADD COLUMN ticket TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN cwd TEXT;\n"
	"ALTER TABLE approvals ADD COLUMN ticket TEXT;\n";

/*
 * The first step makes FIRST_FORMAT from nothing, and each other the next format. A released step
 * is never edited. A column that is added to a table under the chain must be null in older rows,
 * which keeps their digests.
 */
static const char *const migrations[] = {format_5, format_6, format_7, format_8, format_9};

static int schema_format(void)
{
	return FIRST_FORMAT + (int)ARRAY_LEN(migrations) - 1;
}

static bool check_marks(const char *path, int64_t application, int64_t format, struct error *err)
{
	if (application != APPLICATION_ID || format < 1)
		return failure(err, REASON_STORE_FAILED,
		               "%s is corrupt, or is not a sandboxvm store. Restore a backup with "
		               "`sandboxvmd --restore FILE`.",
		               path);
	if (format < FIRST_FORMAT)
		return failure(
			err, REASON_STORE_FAILED,
			"The store %s has format %lld, and this version reads only %d and later. "
			"It was left untouched. Move it away to start with an empty one.",
			path, (long long)format, FIRST_FORMAT);
	if (format > schema_format())
		return failure(err, REASON_STORE_FAILED,
		               "The store %s is from a newer version of sandboxvm: it has format "
		               "%lld, and this version knows up to %d. It was left untouched. "
		               "Upgrade sandboxvm.",
		               path, (long long)format, schema_format());
	return true;
}

static uint32_t header_number(const unsigned char *header, size_t at)
{
	uint32_t number;

	memcpy(&number, header + at, sizeof(number));
	return be32toh(number);
}

bool schema_check_file(const char *path, struct error *err)
{
	unsigned char header[HEADER_BYTES] = {0};
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return file_failure(err, path, errno);

	int cause = read(fd, header, sizeof(header)) < 0 ? errno : 0;

	close(fd);
	if (cause)
		return file_failure(err, path, cause);
	return check_marks(path, header_number(header, HEADER_APPLICATION_AT),
	                   header_number(header, HEADER_FORMAT_AT), err);
}

void schema_check(struct db *db)
{
	int64_t application = db_get(db, "PRAGMA application_id");
	int64_t format = db_get(db, "PRAGMA user_version");

	if (!db_failed(db))
		check_marks(db->path, application, format, &db->error);
}

void schema_migrate(struct db *db)
{
	int64_t current = db_get(db, "PRAGMA user_version");

	for (int64_t format = current ? current + 1 : FIRST_FORMAT; format <= schema_format();
	     format++) {
		db_script(db, migrations[format - FIRST_FORMAT]);
		db_scriptf(db, "PRAGMA application_id = %d; PRAGMA user_version = %lld",
		           APPLICATION_ID, (long long)format);
	}
}

struct target schema_old_target(int64_t vm_id)
{
	/* Below zero came the scopes, the groups, and then a span of people for each group. */
	const int64_t groups = -(INT64_C(1) << 40), people = -(INT64_C(1) << 52);
	const int64_t span = INT64_C(1) << 40;

	if (vm_id <= people)
		return (struct target){TARGET_PRIVATE, (people - vm_id) / span,
		                       (people - vm_id) % span};
	if (vm_id <= groups)
		return (struct target){.kind = TARGET_GROUP, .id = groups - vm_id};
	if (vm_id < 0)
		return (struct target){.kind = TARGET_SCOPE, .id = -vm_id};
	return (struct target){.kind = vm_id ? TARGET_VM : TARGET_NONE, .id = vm_id};
}
