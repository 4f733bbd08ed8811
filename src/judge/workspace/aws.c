/* The aws commands that only read. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/cli_words.h"

/* Services whose describe-* and list-* operations were reviewed. */
#define SERVICES \
	"accessanalyzer|account|acm|apigateway|apigatewayv2|application-autoscaling|athena|" \
	"autoscaling|backup|batch|budgets|ce|cloudformation|cloudfront|cloudtrail|cloudwatch|" \
	"codebuild|codepipeline|configservice|deploy|docdb|dynamodb|ec2|ecr|ecs|efs|eks|" \
	"elasticache|elasticbeanstalk|elb|elbv2|emr|es|events|glue|guardduty|health|iam|" \
	"inspector2|kafka|kinesis|kms|lambda|logs|opensearch|organizations|pricing|rds|redshift|" \
	"resource-groups|route53|route53resolver|s3api|scheduler|secretsmanager|securityhub|" \
	"service-quotas|ses|sesv2|sns|sqs|ssm|stepfunctions|wafv2"

/* Many a get-* returns a secret or writes a file, so those are named service by service. */
static const char *const reads[] = {
	SERVICES " describe-*|list-*",
	"apigateway get-rest-api|get-rest-apis|get-resources|get-stage|get-stages|get-deployments",
	"apigatewayv2 get-api|get-apis|get-routes|get-stage|get-stages|get-integrations",
	"athena get-query-execution|get-query-results|get-work-group|get-table-metadata",
	"ce get-cost-and-usage|get-cost-forecast|get-dimension-values|get-tags|get-anomalies",
	"cloudformation get-template|get-template-summary|get-stack-policy",
	"cloudfront get-distribution|get-distribution-config|get-invalidation|get-cache-policy",
	"cloudtrail lookup-events|get-trail|get-trail-status|get-event-selectors",
	"cloudwatch get-metric-data|get-metric-statistics|get-dashboard",
	"codebuild batch-get-builds|batch-get-projects",
	"codepipeline get-pipeline|get-pipeline-state|get-pipeline-execution",
	"configservice get-compliance-*|get-resource-config-history|select-resource-config",
	"deploy get-application|get-deployment|get-deployment-group",
	"dynamodb get-item|batch-get-item|query|scan",
	"ec2 get-console-output|get-ebs-encryption-by-default|get-managed-prefix-list-entries",
	"ecr get-lifecycle-policy|get-repository-policy",
	"glue get-database|get-databases|get-table|get-tables|get-partitions",
	"glue get-job|get-jobs|get-job-run|get-job-runs|get-crawler|get-crawlers",
	"guardduty get-detector|get-findings",
	"iam get-user|get-group|get-role|get-policy|get-policy-version|get-instance-profile",
	"iam get-user-policy|get-group-policy|get-role-policy|get-access-key-last-used",
	"iam get-account-summary|get-account-password-policy|get-account-authorization-details",
	"iam simulate-principal-policy",
	"kms get-key-policy|get-key-rotation-status",
	"lambda get-account-settings|get-alias|get-policy|get-event-source-mapping",
	"lambda get-function-configuration|get-function-concurrency|get-function-url-config",
	"logs tail|filter-log-events|get-log-events|start-query|get-query-results",
	"pricing get-products|get-attribute-values",
	"resourcegroupstaggingapi get-resources|get-tag-keys|get-tag-values",
	"route53 get-hosted-zone|get-health-check|get-health-check-status|get-change",
	"s3 ls",
	"s3api head-bucket|head-object|get-bucket-*|get-public-access-block",
	"s3api get-object-acl|get-object-attributes|get-object-tagging",
	"secretsmanager get-resource-policy",
	"securityhub get-findings",
	"service-quotas get-service-quota",
	"sns get-topic-attributes|get-subscription-attributes",
	"sqs get-queue-attributes|get-queue-url",
	"ssm get-parameter|get-parameters|get-parameters-by-path|get-document|get-inventory",
	"stepfunctions get-execution-history",
	"sts get-caller-identity",
	"wafv2 get-web-acl|get-ip-set|get-rule-group",
};

/* These come before the reads. */
static const struct {
	const char *command;
	const char *why;
} explained[] = {
	{"configure|sso|sso-oidc|login|logout|history", WHY_CREDENTIAL},
	{"sts assume-*|get-*-token", WHY_CREDENTIAL},
	{"* get-login*|get-token|get-authorization-token|get-*credentials|presign", WHY_CREDENTIAL},
	{"* generate-db-auth-token|update-kubeconfig|create-access-key", WHY_CREDENTIAL},
	{"* get-secret-value|batch-get-secret-value|get-password-data|decrypt", WHY_SECRET},
	{"ec2 describe-vpn-connections|describe-launch-template-versions", WHY_SECRET},
	{"ec2 describe-spot-instance-requests|describe-spot-fleet-requests", WHY_SECRET},
	{"autoscaling describe-launch-configurations", WHY_SECRET},
	{"codepipeline|wafv2|eks list-webhooks|list-api-keys|*-anywhere-*", WHY_SECRET},
};

/* aws takes any unique start of an option's name for the option. */
static const struct {
	const char *name;
	const char *effect;
} refused_options[] = {
	{"debug", "would print the credential"},
	{"endpoint-url", "would send the credential elsewhere"},
	{"no-verify-ssl", "would let another host take the credential"},
	{"ca-bundle", "would let another host take the credential"},
	{"profile", "would choose another credential"},
	{"cli-input-json", "hides the arguments from this check"},
	{"cli-input-yaml", "hides the arguments from this check"},
	{"cli-auto-prompt", "hides the arguments from this check"},
	{"with-decryption", "would read a secret"},
	{"unmask", "would read a secret"},
};

static bool check_option(struct cli_words *words, const char *word, const char *next)
{
	const char *name = word + 2;
	size_t len = strcspn(name, "=");

	for (size_t i = 0; i < ARRAY_LEN(refused_options); i++)
		if (!strncmp(refused_options[i].name, name, len))
			return refuse(words, "`--%.*s` is read as --%s, which %s; leave it out",
			              (int)len, name, refused_options[i].name,
			              refused_options[i].effect);
	if (strncmp("region", name, len) != 0)
		return true;
	if (name[len])
		return cli_check_host_part(words, name + len + 1);
	return cli_check_host_part(words, next ? next : "");
}

static bool check_words(struct cli_words *words)
{
	for (char *const *at = words->next; *at; at++) {
		const char *word = *at;

		if (strcasestr(word, "file://") || strcasestr(word, "fileb://"))
			return refuse(words, "a file:// argument could read the credential; write "
			                     "the value out");
		if (words_match("userdata|--*=userdata", word, strlen(word), true))
			return refuse(words, "`userData` " WHY_SECRET);
		if (text_starts_with(word, "--") && !check_option(words, word, at[1]))
			return false;
	}
	return true;
}

bool check_aws(struct cli_words *words)
{
	if (!check_words(words))
		return false;
	if (!cli_read_leading_options(words, "region=host output= query=text color= no-paginate "
	                                     "no-cli-pager"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(explained); i++)
		if (cli_is_command(words, explained[i].command))
			return cli_refuse_command(words, explained[i].why);
	for (size_t i = 0; i < ARRAY_LEN(reads); i++)
		if (cli_is_command(words, reads[i]))
			return true;
	return cli_refuse_command(words, WHY_NOT_A_READ);
}
