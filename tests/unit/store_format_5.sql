-- A store of format 5 that has been through retention, a redaction and a rotation. Never edit it.
PRAGMA application_id = 1396856397;
PRAGMA user_version = 5;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT, link INTEGER, created_at TEXT, status TEXT,
  vm TEXT, vm_id INTEGER, user TEXT, on_behalf_of TEXT, "trigger" TEXT, chat TEXT,
  kind TEXT, verdict TEXT, destructive INTEGER, approval TEXT, approved_by TEXT,
  break_glass INTEGER, host TEXT, port INTEGER, account TEXT, fingerprint TEXT,
  reason TEXT, exit_code INTEGER, signal TEXT, may_be_running INTEGER,
  timeout_seconds INTEGER, duration_ms INTEGER, started_at TEXT, finished_at TEXT,
  input_bytes INTEGER, input_sha256 TEXT, masked INTEGER, redacted INTEGER,
  stdout_bytes INTEGER, stdout_truncated INTEGER, stdout_lossy INTEGER,
  stderr_bytes INTEGER, stderr_truncated INTEGER, stderr_lossy INTEGER,
  message TEXT, why TEXT, justification TEXT, command TEXT,
  stderr TEXT, stdout TEXT);
INSERT INTO runs VALUES(2,6,'2026-12-25T09:41:31.432Z','failed','web1',1,'alice','bob','manual','c1','command','read-only',0,'a-2222','["carol"]',0,'10.0.0.4',2222,'diag','SHA256:example','failed',0,'KILL',0,60,7,'2026-12-25T09:41:31.432Z','2026-12-25T09:41:31.432Z',1,'00',0,0,8,0,1,9000,1,0,'message','why','ticket','cat menu','warning',X'636166e900656e64');
INSERT INTO runs VALUES(3,9,'2026-12-25T09:41:31.433Z','succeeded','web1',1,'alice',NULL,'manual',NULL,'command',NULL,0,NULL,'[]',0,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,NULL,0,1,6,0,0,0,0,0,NULL,NULL,NULL,'[redacted]','','');
INSERT INTO runs VALUES(4,14,'2026-12-25T09:41:31.440Z','running','web1',1,'alice',NULL,'manual',NULL,'command',NULL,0,NULL,'[]',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,0,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,'sleep 9','','');
CREATE TABLE approvals (
  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, link INTEGER, created_at TEXT,
  state TEXT, needs_review INTEGER, kind TEXT, requested_by TEXT, on_behalf_of TEXT,
  "trigger" TEXT, chat TEXT, verdict TEXT, timeout_seconds INTEGER, parallel INTEGER,
  stop_on_failure INTEGER, input_bytes INTEGER, required INTEGER, break_glass INTEGER,
  redacted INTEGER, expires_at TEXT, closed_at TEXT, targets TEXT, decisions TEXT,
  runs TEXT, message TEXT, why TEXT, justification TEXT, command TEXT);
INSERT INTO approvals VALUES(1,'a-tsbc',12,'2026-12-25T09:41:31.435Z','pending',0,'command','alice',NULL,NULL,NULL,NULL,0,0,0,0,2,0,0,NULL,NULL,'[{"name":"web1","vm_id":1}]','[{"user":"bob","decision":"approve"}]','[]',NULL,NULL,NULL,'rm x');
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT, link INTEGER, created_at TEXT,
  "action" TEXT, user TEXT, target TEXT, old TEXT, new TEXT);
INSERT INTO audit VALUES(2,5,'2026-12-25T09:41:31.427Z','retention.apply','(service)','history',NULL,'{"days":1,"before":"2026-12-25T09:41:31.425Z","runs":1,"approvals":0,"audit_entries":1,"complete":true}');
INSERT INTO audit VALUES(3,10,'2026-12-25T09:41:31.434Z','run.redact','root','run 3',NULL,'{"runs":[3],"vm":"web1","approval":null,"note":null}');
INSERT INTO audit VALUES(4,13,'2026-12-25T09:41:31.439Z','key.rotate','root','master.key',NULL,'{"resealed":2}');
CREATE TABLE chain (
  id INTEGER PRIMARY KEY, time_ms INTEGER, kind TEXT, record TEXT, replaces INTEGER,
  digest BLOB, hash BLOB);
INSERT INTO chain VALUES(1,1798191691410,'run','1',0,X'4338a67c23144db0f92e5933271e1cb6',X'a8b8c22b34ef5e9be3d1acc99e929b75e0689da6b9702f341a59bc77434be7b3');
INSERT INTO chain VALUES(2,1798191691415,'run','1',1,X'4ec969fd7a6b0b4c4f4069bba5403ecc',X'f740034780cc93749f69be1af0f80ed39ff95dcf2180ead54e2890e0a29d4227');
INSERT INTO chain VALUES(3,1798191691420,'audit entry','1',0,X'27e57daf193cd9c60e8bc25d12ab0df6',X'4c7038934444a98b58ffd12af1c94f56938245b2eaf4c9895886b78c4a2f797c');
INSERT INTO chain VALUES(4,1798191691427,'retention','3',0,X'00000000000000000000000000000000',X'fee7a9236fc3969fb702adc1298f39d889b997272affdda1c010121210ceaca5');
INSERT INTO chain VALUES(5,1798191691427,'audit entry','2',0,X'ab5a38ec3fc356fbcde898a0703485af',X'abbeb9925ddf3d709b001bd9fdab1652bde498894f1214b8016b84407a440c82');
INSERT INTO chain VALUES(6,1798191691432,'run','2',0,X'550ac5bb28c7a9b293198cc14a0364c6',X'79e37a5ad310fdbd2473f2bf25342af180a4485c1007b2560ff0ec0ac15186bd');
INSERT INTO chain VALUES(7,1798191691433,'run','3',0,X'02444633f5e05051b19520e4a91d6c5e',X'1a8d2bad89659e434106c6594bb71c73075cb1e8287f3b9a3bad57951653b194');
INSERT INTO chain VALUES(8,1798191691433,'run','3',7,X'65bac8de97e638e354c7429303aaea75',X'94ebe84cbdc8f1a5e1c8d7787ed5fcf1acad87a51630daf606a45a4932b082e7');
INSERT INTO chain VALUES(9,1798191691434,'run','3',8,X'75afc56240b54277e7d8183306328c84',X'cbcd7487cae7c573b08203ca23b32bb304e02426cf7e6695b4803004bf487ef1');
INSERT INTO chain VALUES(10,1798191691434,'audit entry','3',0,X'b211e088415b5083548bd1b4cd309195',X'947c48505ca502fc4147dd2c89f87839003c7b92e11fd4f9a8608f4c515f6d0e');
INSERT INTO chain VALUES(11,1798191691435,'approval','a-tsbc',0,X'490ce56a97ded54c2623b358efe5ea76',X'a4e046a7b382748e86ca1f7c5d747677e920847596e456056375d10af628ba73');
INSERT INTO chain VALUES(12,1798191691436,'approval','a-tsbc',11,X'c8805717a00537ba999253246f9ef4f6',X'a3c7d8199c43bcc135a7d6be41fe183e867e7ced6d13cf4b21771c2d328caec8');
INSERT INTO chain VALUES(13,1798191691439,'audit entry','4',0,X'da2f8630b4deb9ed8831877480caee44',X'14b01825796ff207fb0209f6bbacf901023001c0edc5b76d7e10acbf8cbeca4d');
INSERT INTO chain VALUES(14,1798191691440,'run','4',0,X'cf00cb36a02746e422fc65b6cc9300e4',X'3a6c1829b4c69a290b03f7d2f0b1f233e34c0f0ab78922584f4e83ae879778e2');
CREATE TABLE erasures (id INTEGER PRIMARY KEY, first_run INTEGER, last_run INTEGER);
INSERT INTO erasures VALUES(1,1,1);
INSERT INTO erasures VALUES(2,3,3);
CREATE TABLE vms (
  id INTEGER PRIMARY KEY AUTOINCREMENT, revision INTEGER, name TEXT NOT NULL UNIQUE,
  host TEXT, port INTEGER, user TEXT, via TEXT, tags TEXT, auth TEXT, public_key TEXT,
  has_certificate INTEGER, has_sudo_password INTEGER, strict INTEGER,
  strict_off_until TEXT, allow_sudo INTEGER, policy TEXT, approvers INTEGER,
  disabled INTEGER, spare_shells INTEGER, fingerprint TEXT, host_key_type TEXT,
  was_pinned INTEGER, facts TEXT, health TEXT, last_error TEXT, created_at TEXT,
  updated_at TEXT, tested_at TEXT);
INSERT INTO vms VALUES(1,0,'web1','10.0.0.4',2222,'diag',NULL,'["prod"]','password',NULL,0,0,1,NULL,0,'reviewed',1,0,1,'SHA256:example',NULL,1,NULL,'unknown',NULL,NULL,NULL,NULL);
CREATE TABLE secrets (
  owner TEXT NOT NULL, field TEXT NOT NULL, sealed BLOB, PRIMARY KEY (owner, field));
INSERT INTO secrets VALUES('store','chain_keys',X'053e6b91c6874496d4bb69dc4825d7dadb7b1ccf9fd7715a8945f2fc66e4d93f76a87b318cb044db02e83b00a9b2cdf552b3818c53a28e9c43f26bc350649552946b2a117061aa117d74da40eef30fc035b4debf118aa2846ffa41d23a4c6c0b077050444b363b1ef240ec38');
INSERT INTO secrets VALUES('vm:1','password',X'f85666fb6b453eee208d707e9a60c99f0d5857238926a2e2d74240979ddae8760546edaca96e263d35ad795c');
INSERT INTO secrets VALUES('approval:a-tsbc','request',X'4227a1a827325af4688b021be4de2f74247f30884aefcb7600d4fe4a62b7b06a65cfff95e14dfbc90f917d117d498b08a3e637b84c044a39');
CREATE TABLE grants (
  subject TEXT NOT NULL, role TEXT NOT NULL, tags TEXT, policy TEXT, read_only INTEGER,
  PRIMARY KEY (subject, role));
INSERT INTO grants VALUES('%ops','operator','["prod"]','open',0);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES('approval_ttl_seconds','600');
CREATE TABLE stopped_chats (chat TEXT NOT NULL, user TEXT);
INSERT INTO stopped_chats VALUES('c1',NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',4);
INSERT INTO sqlite_sequence VALUES('audit',4);
INSERT INTO sqlite_sequence VALUES('vms',1);
CREATE INDEX runs_unfinished ON runs (id) WHERE status IN ('queued', 'running');
CREATE INDEX runs_by_approval ON runs (approval) WHERE approval IS NOT NULL;
CREATE INDEX approvals_open ON approvals (number)
  WHERE state = 'pending' OR needs_review;
CREATE INDEX chain_retention ON chain (id) WHERE kind = 'retention';
CREATE TABLE scopes (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, tenant TEXT,
  subscription TEXT, resource_group TEXT, client_id TEXT, helper TEXT, granted TEXT,
  created_at TEXT, updated_at TEXT);
CREATE TABLE box_groups (
  id INTEGER PRIMARY KEY AUTOINCREMENT, revision INTEGER, name TEXT NOT NULL UNIQUE,
  vm TEXT, token TEXT, state TEXT, members TEXT, runtime TEXT, needs_ulimits INTEGER,
  enforces TEXT, engine TEXT, max_boxes INTEGER, max_cores INTEGER,
  max_memory_gib INTEGER, max_images INTEGER, max_snapshots INTEGER,
  max_volumes INTEGER, idle_seconds INTEGER, delete_after_seconds INTEGER,
  suspend_mode TEXT, private_network INTEGER, registries TEXT, options TEXT,
  created_by TEXT, created_at TEXT);
CREATE TABLE boxes (
  id INTEGER PRIMARY KEY AUTOINCREMENT, group_id INTEGER, revision INTEGER,
  name TEXT NOT NULL UNIQUE, handle TEXT, state TEXT, suspend_mode TEXT, tier TEXT,
  image TEXT, snapshot TEXT, has_bash INTEGER, admin_image INTEGER, mounts TEXT,
  created_by TEXT, idle_seconds INTEGER,
  delete_after_seconds INTEGER, options TEXT, created_at TEXT, used_at TEXT,
  suspended_at TEXT);
CREATE TABLE box_assets (
  id INTEGER PRIMARY KEY AUTOINCREMENT, group_id INTEGER, kind TEXT, name TEXT,
  handle TEXT, state TEXT, source TEXT, bytes INTEGER, has_bash INTEGER,
  by_admin INTEGER, mode TEXT, read_only INTEGER, created_by TEXT, created_at TEXT,
  UNIQUE (group_id, kind, name));
CREATE TABLE credentials (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, kind TEXT,
  forge TEXT, app_id TEXT, key_id TEXT, client_id TEXT, tenant TEXT,
  subscription TEXT, organization TEXT, project TEXT, region TEXT, host TEXT,
  granted TEXT, created_by TEXT, created_at TEXT, updated_at TEXT);
ALTER TABLE runs ADD COLUMN credential TEXT;
CREATE TABLE pulls (
  id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT, url TEXT, forge TEXT,
  forge_url TEXT, repository TEXT COLLATE NOCASE, number INTEGER, branch TEXT,
  base TEXT, title TEXT, draft INTEGER, head TEXT, sent TEXT, token TEXT, fixes TEXT,
  approvals TEXT, user TEXT, on_behalf_of TEXT, "trigger" TEXT, chat TEXT,
  changes TEXT, vm_id INTEGER, created_at TEXT, updated_at TEXT);
CREATE TABLE pull_links (
  kind TEXT NOT NULL, subject TEXT NOT NULL, pull INTEGER NOT NULL,
  PRIMARY KEY (kind, subject, pull));
COMMIT;
