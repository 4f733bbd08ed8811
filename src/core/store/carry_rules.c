#include "core/store/carry_rules.h"

const struct carried_table carried_tables[] = {
	{"secrets", NULL, NULL},
	{"vms", "name", "'vm:' || id"},
	{"grants", "subject", NULL},
	{"scopes", "name", "'scope:' || id"},
	{"credentials", "name", "kind || ':' || id"},
	{"settings", "name", NULL},
	{"stopped_chats", "chat", NULL},
	{"box_groups", "'group:' || name", "'group:' || id"},
	{"boxes", "'box:' || name", NULL},
	{"box_assets",
         "'group:' || (SELECT name FROM later_box_groups WHERE id = this.group_id "
         "UNION ALL SELECT name FROM box_groups WHERE id = this.group_id)",
         NULL},
	{"chat_workspaces", "'box:' || name", NULL},
	{"pulls", NULL, NULL},
	{"pull_links", NULL, NULL},
	{0},
};

/* Each evaluates what on the other store's version of this row, and is null if there is none. */
#define LATER(table, what) "(SELECT " what " FROM later_" table " WHERE id = this.id)"
#define LATER_NAMED(table, what) "(SELECT " what " FROM later_" table " WHERE name = this.name)"
#define LATER_GRANT(what) \
	"(SELECT " what " FROM later_grants WHERE subject = this.subject AND role = this.role)"
#define EARLIER(table, what) "(SELECT " what " FROM " table " WHERE id = this.id)"

#define KEPT "'restore.keep'"
#define LOST_SOME(list) "common(" list ", this." list ") != common(this." list ", this." list ")"
#define SAME_ADDRESS "(host, port, user, via) IS (this.host, this.port, this.user, this.via)"
#define LOGIN "auth, public_key, has_certificate, has_sudo_password, " PIN ", health, revision"
#define PIN "fingerprint, host_key_type, was_pinned"
#define STRICTER \
	"instr('open reviewed catalog', policy) > instr('open reviewed catalog', this.policy)"
#define STRICTEST "iif(" STRICTER ", policy, this.policy)"
/* When strict mode is in force from, as text that sorts: now, a time, or never. */
#define STRICT_FROM(row) "iif(" row "strict, '', coalesce(" row "strict_off_until, 'never'))"
#define STRICT_SOONER STRICT_FROM("") " < " STRICT_FROM("this.")
/* A role without tags covers every VM. */
#define ROLE_TAGS \
	"iif(this.tags = '[]', tags, iif(tags = '[]', this.tags, common(tags, this.tags)))"
#define IS_OFF "lower(value) IN ('false', 'off', 'no', '0')"
#define SWITCHES "('sandbox_tools_enabled', 'allow_self_approval', 'sandbox_auto_install')"
/* An earlier value would delete what someone has since chosen to keep, or admit a program. */
#define BOUNDS \
	"('retention_days', 'workspace_keep_seconds', 'workspace_programs', " \
	"'workspace_programs_denied')"
#define HOSTS_OF_GROUPS \
	"(WITH RECURSIVE hosts (name) AS (SELECT vm FROM later_box_groups UNION SELECT via " \
	"FROM later_vms JOIN hosts USING (name)) SELECT name FROM hosts)"

/* Scopes and credentials are as they last were, but only for those who had them all along. */
#define SECRET_HOLDER_RULES(table) \
	{table, \
	 CARRY_UPDATE, \
	 .where = LATER_NAMED(table, LOST_SOME("granted")), \
	 .set = "granted = " LATER_NAMED(table, "common(granted, this.granted)"), \
	 .action = KEPT, \
	 .message = "Grants that were revoked stay revoked."}, \
		{"later_" table, CARRY_DELETE, \
	         .where = "name NOT IN (SELECT name FROM " table ")"}, \
		{"later_" table, CARRY_UPDATE, .where = "true", \
	         .set = "granted = (SELECT granted FROM " table " WHERE name = this.name)"}, \
		{table, CARRY_DELETE, .where = LATER(table, "id") " IS NULL", .action = KEPT, \
	         .message = "It was removed, and stays removed."}, \
	{ \
		table, CARRY_COPY, .where = "true", .needs = "secrets" \
	}

const struct carry_rule carry_rules[] = {
	{"vms", CARRY_UPDATE,
         .where = LATER("vms", SAME_ADDRESS " AND (revision > this.revision OR fingerprint IS NOT "
                                            "this.fingerprint)"),
         .set = "(" LOGIN ") = " LATER("vms", LOGIN), .action = KEPT,
         .message = "It keeps its latest login and host key.", .needs = "secrets"},
	{"vms", CARRY_UPDATE,
         .where = "NOT disabled AND coalesce(" LATER("vms",
                                                     "disabled OR NOT " SAME_ADDRESS) ", true)",
         .set = "disabled = true", .action = KEPT,
         .message = "It was disabled, moved or removed, so it is disabled."},
	{"vms", CARRY_UPDATE,
         .where =
                 LATER("vms", STRICT_SOONER " OR allow_sudo < this.allow_sudo OR approvers > "
                                            "this.approvers OR " STRICTER " OR " LOST_SOME("tags")),
         .set = "(strict, strict_off_until, allow_sudo, approvers, policy, tags) = " LATER(
		 "vms", "max(strict, this.strict), iif(" STRICT_SOONER ", strict_off_until, "
			"this.strict_off_until), min(allow_sudo, this.allow_sudo), max(approvers, "
			"this.approvers), " STRICTEST ", common(tags, this.tags)"),
         .action = KEPT,
         .message = "It keeps the protections that it gained, and not the tags that it lost."},
	{"vms", CARRY_COPY,
         .where = "name IN " HOSTS_OF_GROUPS " AND name NOT IN (SELECT name FROM vms)",
         .action = "'vm.recover'", .message = "Sandboxes need it."},

	{"grants", CARRY_DELETE,
         .where = "coalesce(" LATER_GRANT(ROLE_TAGS " = '[]' AND tags != '[]'") ", true)",
         .action = KEPT, .message = "A role that was revoked stays revoked."},
	{"grants", CARRY_UPDATE,
         .where = LATER_GRANT(ROLE_TAGS " != this.tags OR " STRICTER
                                        " OR read_only > this.read_only"),
         .set = "(tags, policy, read_only) = " LATER_GRANT(
		 ROLE_TAGS ", " STRICTEST ", max(read_only, this.read_only)"),
         .action = KEPT, .message = "A role that was limited stays limited."},
	/* The agent role takes an account's other roles away. It goes on doing that, and no more.
         */
	{"later_grants", CARRY_UPDATE, .where = "true", .set = "tags = json_array('(none)')"},
	{"grants", CARRY_COPY,
         .where = "role = 'agent' AND subject NOT IN (SELECT subject FROM grants WHERE role = "
                  "'agent') AND EXISTS (SELECT 1 FROM grants WHERE subject = this.subject OR "
                  "subject GLOB '%*' OR this.subject GLOB '%*')",
         .action = KEPT, .message = "It stays an agent's account, without any VM."},

	SECRET_HOLDER_RULES("scopes"),
	SECRET_HOLDER_RULES("credentials"),

	{"settings", CARRY_DELETE,
         .where = "(name IN " BOUNDS " OR name IN " SWITCHES " AND NOT " IS_OFF
                  ") AND " LATER_NAMED("settings", "name") " IS NULL",
         .action = KEPT, .message = "It stays unset."},
	{"settings", CARRY_COPY,
         .where = "(name IN " BOUNDS " OR name IN " SWITCHES " AND " IS_OFF ") AND value IS NOT "
                  "(SELECT value FROM settings WHERE name = this.name)",
         .action = KEPT, .message = "It keeps its latest value."},
	{"stopped_chats", CARRY_COPY,
         .where = "NOT EXISTS (SELECT 1 FROM stopped_chats WHERE chat = this.chat AND user IS "
                  "this.user)",
         .action = KEPT, .message = "The chat stays stopped."},
	/* Without its text, a request can't be retried twice for VMs on which it has run since. */
	{"secrets", CARRY_DELETE,
         .where = "owner IN (SELECT 'approval:' || id FROM approvals WHERE state = 'approved') "
                  "AND owner NOT IN (SELECT owner FROM later_secrets)"},

	/* A restore doesn't turn back what is on the VMs, so the later records describe it. */
	{"box_groups", CARRY_UPDATE,
         .where = "coalesce(" LATER("box_groups", LOST_SOME("members")) ", members != '[]')",
         .set = "members = coalesce(" LATER("box_groups",
                                            "common(members, this.members)") ", '[]')",
         .action = KEPT, .message = "Grants that were revoked stay revoked."},
	{"later_box_groups", CARRY_UPDATE, .where = "id IN (SELECT id FROM box_groups)",
         .set = "members = " EARLIER("box_groups", "members")},
	{"box_groups", CARRY_DELETE, .where = LATER_NAMED("box_groups", "id != this.id")},
	{"box_groups", CARRY_COPY, .where = "id IN (SELECT id FROM box_groups)"},
	{"box_groups", CARRY_COPY, .where = "id NOT IN (SELECT id FROM box_groups)",
         .action = "'group.recover'", .message = "It was made after the backup."},
	{"boxes", CARRY_DELETE,
         .where = "group_id IN (SELECT id FROM later_box_groups) AND id NOT IN (SELECT id FROM "
                  "later_boxes)"},
	{"boxes", CARRY_COPY, .where = "id IN (SELECT id FROM boxes)"},
	{"boxes", CARRY_COPY,
         .where = "id NOT IN (SELECT id FROM boxes) AND group_id IN (SELECT id FROM box_groups)",
         .action = "'box.recover'", .message = "It was made after the backup."},
	{"box_assets", CARRY_DELETE,
         .where = "group_id IN (SELECT id FROM later_box_groups) AND id NOT IN (SELECT id FROM "
                  "later_box_assets)"},
	{"box_assets", CARRY_COPY, .where = "id IN (SELECT id FROM box_assets)"},
	{"box_assets", CARRY_COPY,
         .where = "id NOT IN (SELECT id FROM box_assets) AND group_id IN (SELECT id FROM "
                  "box_groups)",
         .action = "kind || '.recover'", .message = "It was made after the backup."},
	{"chat_workspaces", CARRY_COPY, .where = "true"},

	/* Nor does it turn back the forges. */
	{"pulls", CARRY_COPY,
         .where = "coalesce(" EARLIER("pulls", "updated_at <= this.updated_at") ", true)"},
	{"pull_links", CARRY_COPY, .where = "pull IN (SELECT id FROM pulls)"},
	{0},
};
