/*
 * The gcloud, az, scw and databricks commands that only read. Each pattern spells a whole path
 * down to a command, since a verb alone proves nothing: "instances delete list" deletes.
 */
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/cli_words.h"

struct cloud {
	const char *const *reads;
	const char *global_options; /* may also come before the command */
	const char *options;
	const char *credential_words; /* only to say why a command is refused */
	const char *secret_words;
};

#define GCLOUD_GLOBAL "project= format=text q,quiet "

static const struct cloud gcloud = {
	(const char *const[]){
		"app services|versions|instances list|describe",
		"app describe",
		"app logs read",
		"artifacts repositories|packages|versions list|describe",
		"artifacts docker images|tags list",
		"asset search-all-resources|search-all-iam-policies",
		"billing accounts|projects|budgets list|describe",
		"builds list|describe|log",
		"builds triggers list|describe",
		"compute instances|disks|images|snapshots|machine-types list|describe",
		"compute instance-templates|instance-groups|operations list|describe",
		"compute networks|addresses|firewall-rules|routes|routers list|describe",
		"compute backend-services|backend-buckets|forwarding-rules list|describe",
		"compute health-checks|url-maps|target-pools|security-policies list|describe",
		"compute target-http-proxies|target-https-proxies|ssl-certificates list|describe",
		"compute regions|zones|reservations|network-endpoint-groups list|describe",
		"compute backend-services|target-pools get-health",
		"compute instances get-serial-port-output|get-iam-policy",
		"compute instance-groups managed list|describe|list-instances|list-errors",
		"compute networks subnets list|describe",
		"compute networks peerings list",
		"compute routers nats list|describe",
		"compute project-info describe",
		"container clusters|node-pools|operations list|describe",
		"container get-server-config",
		"dns managed-zones|record-sets|policies list|describe",
		"filestore instances list|describe",
		"functions list|describe|get-iam-policy",
		"functions logs read",
		"iam roles|service-accounts list|describe",
		"iam service-accounts get-iam-policy",
		"kms keyrings|keys list|describe|get-iam-policy",
		"logging read",
		"logging logs list",
		"logging sinks|metrics|buckets list|describe",
		"monitoring dashboards|uptime describe",
		"monitoring dashboards list",
		"organizations|projects list|describe|get-iam-policy",
		"pubsub topics|subscriptions list|describe|get-iam-policy",
		"redis instances list|describe",
		"resource-manager folders list|describe|get-iam-policy",
		"run services|revisions|jobs list|describe",
		"run services get-iam-policy",
		"run services logs read",
		"run jobs executions list|describe",
		"scheduler jobs list|describe",
		"secrets list|describe|get-iam-policy",
		"secrets versions list|describe",
		"services list",
		"spanner instances|databases list|describe",
		"sql instances|databases|backups|operations list|describe",
		"sql users|tiers list",
		"storage ls|du",
		"storage buckets|objects list|describe",
		"storage buckets get-iam-policy",
		"tasks queues list|describe",
		NULL,
	},
	GCLOUD_GLOBAL,
	GCLOUD_GLOBAL
	"filter=text flatten= limit= page-size= sort-by= uri region=host regions=host zone=host "
	"zones=host location=host global organization= folder= billing-account= cluster= instance= "
	"network= router= service= job= repository= package= keyring= secret= name= type= "
	"scope= query=text asset-types= order= order-by= freshness= bucket= view= port= start= "
	"start-time= end-time= min-log-level= log-filter=text level= gen2 enabled available "
	"ongoing show-deleted include-tags l,long r,recursive full json readable-sizes s,summarize",
	"auth|config|init|info|*-token|get-credentials|sign-*|ssh|scp",
	"access|decrypt|keys|get-key-string|get-auth-string",
};

static const struct cloud az = {
	(const char *const[]){
		"account list|show|list-locations",
		"acr list|show|show-usage",
		"advisor recommendation list",
		"aks list|show|get-upgrades|get-versions",
		"aks nodepool list|show",
		"appservice plan list|show",
		"consumption usage|budget list",
		"container|containerapp|cosmosdb|functionapp|webapp|redis list|show",
		"disk|snapshot|image|sig|identity list|show",
		"deployment group|sub list|show",
		"eventhubs|servicebus namespace list|show",
		"servicebus queue|topic list|show",
		"group|resource|provider|lock|keyvault list|show",
		"group exists",
		"keyvault secret|key|certificate list|list-versions",
		"monitor activity-log list",
		"monitor metrics list|list-definitions",
		"monitor metrics alert list|show",
		"monitor action-group|autoscale|diagnostic-settings list|show",
		"monitor log-analytics workspace list|show",
		"mysql|postgres flexible-server list|show",
		"network vnet|nsg|nic|public-ip|lb|route-table list|show",
		"network application-gateway|private-endpoint|vnet-gateway list|show",
		"network application-gateway show-backend-health",
		"network vnet subnet|peering list|show",
		"network nsg|lb rule list|show",
		"network lb probe|address-pool list|show",
		"network route-table route list|show",
		"network nat gateway list|show",
		"network dns|private-dns zone list|show",
		"network dns|private-dns record-set list",
		"policy assignment|definition list|show",
		"role assignment|definition list",
		"sql server|db|elastic-pool list|show",
		"sql server firewall-rule list|show",
		"storage account list|show",
		"tag list",
		"vm list|show|get-instance-view|list-ip-addresses|list-sizes|list-skus|list-usage",
		"vmss list|show|get-instance-view|list-instances",
		NULL,
	},
	"",
	"o,output= query=text subscription= only-show-errors g,resource-group= n,name= ids= "
	"l,location= d,show-details all tag= namespace= resource= resource-id= resource-type= "
	"scope= assignee= role= include-inherited vault-name=host maxresults= cluster-name= "
	"vnet-name= nsg-name= lb-name= route-table-name= z,zone-name= s,server= namespace-name= "
	"workspace-name= instance-id= size= category= metric= metrics= aggregation= interval= "
	"filter=text start-time= end-time= start-date= end-date= offset= max-events= status= "
	"caller= correlation-id= top=",
	"login|logout|config|configure|extension|rest|*-token|get-credentials|generate-sas",
	"secret|keys|credential|appsettings|list-keys|*connection-string*|list-publishing-*",
};

static const struct cloud scw = {
	(const char *const[]){
		"account project list|get",
		"baremetal server|offer|os list|get",
		"billing invoice|consumption list",
		"block volume|snapshot list|get",
		"container namespace|container|cron|domain list|get",
		"dns zone|record list",
		"function namespace|function|cron|domain list|get",
		"iam user|application|group|policy|ssh-key list|get",
		"iam rule|permission-set list",
		"instance server|image|volume|snapshot|ip list|get",
		"instance security-group|placement-group|private-nic list|get",
		"instance server-type list",
		"ipam ip list|get",
		"k8s cluster|pool|node|version list|get",
		"lb lb|backend|frontend|ip|route|acl list|get",
		"marketplace image list|get",
		"rdb instance list|get",
		"rdb database|user|engine|node-type|acl list",
		"redis cluster list|get",
		"registry namespace|image|tag list|get",
		"secret secret|version list|get",
		"vpc vpc|private-network list|get",
		"vpc-gw gateway|gateway-network|ip|pat-rule list|get",
		NULL,
	},
	"o,output=",
	"o,output=",
	"config|init|info|login|api-key|kubeconfig|token|install-docker-helper",
	"access|access-by-path",
};

static const struct cloud databricks = {
	(const char *const[]){
		"catalogs|schemas|tables|functions|external-locations list|get",
		"cluster-policies|instance-pools list|get",
		"clusters list|get|events|list-node-types|list-zones|spark-versions",
		"current-user me",
		"experiments list-experiments|get-experiment|get-by-name|get-run",
		"grants get|get-effective",
		"groups|users|service-principals list|get",
		"jobs list|get|list-runs|get-run|get-run-output",
		"libraries all-cluster-statuses|cluster-status",
		"metastores current|summary|list|get",
		"permissions get",
		"pipelines list-pipelines|get|list-pipeline-events|list-updates|get-update",
		"queries|alerts|repos|warehouses list|get",
		"query-history list",
		"registered-models|model-versions|serving-endpoints list|get",
		"secrets list-scopes|list-secrets|list-acls",
		"volumes list|read",
		"workspace list|get-status",
		NULL,
	},
	"o,output=",
	"o,output= limit= offset= max-results= page-size= page-token=text name= filter=text "
	"attributes= count= job-id= active-only completed-only expand-tasks include-history "
	"run-type= start-time= end-time= start-time-from= start-time-to= order= principal= "
	"catalog-name= schema-name= path-prefix= omit-columns omit-properties include-browse",
	"auth|configure|tokens|token-management|api|*-credentials",
	"get-secret",
};

static bool has_word(const struct cli_words *words, const char *patterns)
{
	for (char *const *at = words->next; *at && **at != '-'; at++)
		if (words_have(patterns, *at))
			return true;
	return false;
}

static bool read_command(struct cli_words *words, const struct cloud *cloud)
{
	for (char *const *at = words->next; *at; at++)
		if (words_have("@*|*=@*|-?@*", *at))
			return refuse(words,
			              "a value that starts with @ is read from a file, which "
			              "could hold the credential; write the value out");
	if (!cli_read_leading_options(words, cloud->global_options))
		return false;
	for (const char *const *read = cloud->reads; *read; read++)
		if (cli_take_command(words, *read))
			return cli_read_rest(words, cloud->options);
	if (has_word(words, cloud->secret_words))
		return cli_refuse_command(words, WHY_SECRET);
	if (has_word(words, cloud->credential_words))
		return cli_refuse_command(words, WHY_CREDENTIAL);
	return cli_refuse_command(words, WHY_NOT_A_READ);
}

static bool check_operands(struct cli_words *words)
{
	for (size_t i = 0; i < words->operands.len; i++)
		if (!cli_check_name(words, words->operands.items[i]))
			return false;
	return true;
}

bool check_gcloud(struct cli_words *words)
{
	struct cli_words command = {words->cli, words->next, .err = words->err};
	bool takes_text = false;

	/* The one operand of "logging read" is a filter. */
	if (cli_read_leading_options(&command, GCLOUD_GLOBAL))
		takes_text = cli_is_command(&command, "logging read");
	strlist_free(&command.options);
	if (!read_command(words, &gcloud))
		return false;
	for (size_t i = 0; i < words->operands.len && !takes_text; i++) {
		const char *name = words->operands.items[i];

		if (!cli_check_name(words, text_starts_with(name, "gs://") ? name + 5 : name))
			return false;
	}
	return true;
}

static bool check_command(struct cli_words *words, const struct cloud *cloud)
{
	if (!read_command(words, cloud))
		return false;
	return check_operands(words);
}

bool check_az(struct cli_words *words)
{
	return check_command(words, &az);
}

bool check_scw(struct cli_words *words)
{
	if (!check_command(words, &scw))
		return false;
	for (size_t i = 0; i < words->options.len; i++)
		if (text_starts_with(words->options.items[i], "--output=template"))
			return refuse(words, "a template is code that this check can't follow; "
			                     "use --output json");
	for (size_t i = 0; i < words->operands.len; i++) {
		const char *argument = words->operands.items[i];

		/* An ID is pasted into the URL, where ID/kubeconfig is another operation. */
		if (strchr(argument, '/') && !words_have("name=*|path=*|tags.*=*", argument))
			return refuse(words, "`%s` must be one segment of a path; give a plain ID",
			              clip(argument, 80));
		if (words_have("region=*|zone=*", argument) &&
		    !cli_check_host_part(words, strchr(argument, '=') + 1))
			return false;
	}
	return true;
}

bool check_databricks(struct cli_words *words)
{
	return check_command(words, &databricks);
}
