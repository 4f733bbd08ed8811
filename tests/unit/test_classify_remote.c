/* Reads that make a credential, take a message or start a job on the other side. */
#include "base/alloc.h"
#include "tests/unit/verdicts.h"

static void vault_is_judged_by_its_path(void **state UNUSED)
{
	DESTRUCTIVE("vault read database/creds/app", "bao read -format=json /db-eu//creds/app",
	            "vault read -field password team/pg/creds/config", "vault read aws/sts/deploy",
	            "vault read gcp/roleset/ci/key", "vault read gcp/token/ci",
	            "vault read identity/oidc/token/app", "vault read totp/code/root",
	            "vault read secret/../database/creds/app", "vault kv get database/creds/app",
	            "vault kv get -mount=database creds/app", "vault read -wrap-ttl=60 secret/a",
	            "vault kv get -wrap-ttl 60 secret/a", "vault list -wrap-ttl=60 secret",
	            "vault read \"$(cat path)\"", "vault read \"database/creds/$role\"");
	UNRECOGNIZED("vault read acme/thing", "vault read \"$path\"");
	READ_ONLY("vault read secret/creds/app", "vault read -field=x apps/data/creds/db",
	          "vault read database/roles/app", "vault read database/static-creds/app",
	          "vault read sys/health", "vault read auth/token/lookup-self",
	          "vault read -format json pki/cert/ca", "vault list database/roles",
	          "vault kv get -mount=apps -version=2 web", "vault read \"secret/$name\"");
}

static void a_get_is_judged_by_its_address(void **state UNUSED)
{
	DESTRUCTIVE("curl https://a.example/v1/database/creds/app",
	            "curl \"$VAULT_ADDR/v1/aws/%73ts/deploy?ttl=1h\"",
	            "curl -H 'X-Vault-Token: t' --url https://a.example/v1/github/token",
	            "curl -H 'X-Vault-Wrap-TTL: 60' https://a.example/v1/secret/a",
	            "wget -qO- a.example:8200/v1/db/creds/app", "http a.example/v1/db/creds/app",
	            "curl 'ci.example/job/deploy/build?token=t'",
	            "curl 'a.example/solr/admin/collections?name=c&action=DELETE'",
	            "curl -G -d Action=ReceiveMessage sqs.example/1/q",
	            "curl 'a.example/manager/text/stop?path=/shop'",
	            "curl https://a.queue.core.windows.net/jobs/messages");
	READ_ONLY("curl https://vault.example/v1/sys/health", "curl a.example/v1/users/key/list",
	          "curl vault.example/v1/secret/data/creds/app",
	          "curl ci.example/job/deploy/lastBuild/api/json",
	          "curl 'a.example/solr/admin/collections?action=CLUSTERSTATUS'",
	          "curl 'https://a.queue.core.windows.net/jobs/messages?peekonly=true'");
}

static void other_clients_that_issue_or_consume_are_held(void **state UNUSED)
{
	DESTRUCTIVE("aws sts get-session-token", "aws sts get-federation-token --name a",
	            "aws ecr get-login-password",
	            "aws redshift get-cluster-credentials --db-user a",
	            "aws sso get-role-credentials --role-name a", "aws s3 presign s3://a/b",
	            "aws cognito-identity get-id --identity-pool-id a",
	            "aws stepfunctions get-activity-task --activity-arn a",
	            "aws rds generate-db-auth-token", "az storage blob generate-sas -n a",
	            "kcat -C -b k -t a -o stored");
	UNRECOGNIZED("az account get-access-token", "gcloud auth print-access-token",
	             "aws eks get-token --cluster-name a");
	READ_ONLY("aws sts get-caller-identity", "aws iam get-credential-report",
	          "aws redshift describe-clusters", "kcat -C -b k -t a -o beginning");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vault_is_judged_by_its_path),
		cmocka_unit_test(a_get_is_judged_by_its_address),
		cmocka_unit_test(other_clients_that_issue_or_consume_are_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
