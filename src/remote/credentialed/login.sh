# shellcheck shell=sh disable=SC2154
# Each log_in function gives one CLI its credential, from the values that login.c sets. export and
# printf are built into the shell, so a secret is in no list of arguments.

# What agent_origin.sh printed, which the agent is free to choose.
origin=$2

export_if_given() {
	[ -z "$2" ] || export "$1=$2"
}

write_file() {
	printf %s "$2" >"$HOME/$1" || exit 125
}

log_in_gh() {
	export GH_CONFIG_DIR="$HOME" GH_PROMPT_DISABLED=1 GH_NO_UPDATE_NOTIFIER=1 GH_HOST="$host"
	# GH_ENTERPRISE_TOKEN would go to any host that a command names, and hosts.yml only to its own.
	if [ "$host" = github.com ]; then
		export GH_TOKEN="$secret"
	else
		write_file hosts.yml "$hosts"
		echo 'version: "1"' >"$HOME/config.yml"
	fi
	if [ -n "$authority" ]; then
		write_file authority.pem "$authority"
		export SSL_CERT_FILE="$HOME/authority.pem"
	fi
	origin=${origin#"$forge"/}
	origin=${origin%/}
	is_repository "$origin" && export GH_REPO="$host/${origin%.git}"
}

log_in_aws() {
	export AWS_PAGER='' AWS_EC2_METADATA_DISABLED=true AWS_SECRET_ACCESS_KEY="$secret"
	export_if_given AWS_ACCESS_KEY_ID "$key_id"
	export_if_given AWS_DEFAULT_REGION "$region"
	# A bucket's own host name is not among those that the workspace reaches.
	mkdir "$HOME/.aws" || exit 125
	printf '[default]\ns3 =\n  addressing_style = path\n' >"$HOME/.aws/config" || exit 125
}

log_in_gcloud() {
	export CLOUDSDK_CONFIG="$HOME/gcloud" CLOUDSDK_CORE_DISABLE_PROMPTS=1 \
		CLOUDSDK_CORE_CHECK_GCE_METADATA=false CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true
	export_if_given CLOUDSDK_CORE_PROJECT "$project"
	write_file key.json "$secret"
	gcloud auth activate-service-account --key-file "$HOME/key.json" --no-user-output-enabled >&2 ||
		exit
}

log_in_az() {
	export AZURE_CONFIG_DIR="$HOME/azure" AZURE_CORE_COLLECT_TELEMETRY=false \
		AZURE_EXTENSION_USE_DYNAMIC_INSTALL=no
	write_file secret "$secret"
	# az reads an argument that starts with @ from that file.
	az login --service-principal --password="@$HOME/secret" --username "$client_id" \
		--tenant "$tenant" --allow-no-subscriptions --output none >&2 || exit
	[ -z "$subscription" ] || az account set --subscription "$subscription" >&2 || exit
}

log_in_scw() {
	export SCW_DISABLE_CHECK_VERSION=true SCW_SECRET_KEY="$secret"
	export_if_given SCW_ACCESS_KEY "$key_id"
	export_if_given SCW_DEFAULT_ORGANIZATION_ID "$organization"
	export_if_given SCW_DEFAULT_PROJECT_ID "$project"
	export_if_given SCW_DEFAULT_REGION "$region"
}

log_in_databricks() {
	export DATABRICKS_HOST="https://$host"
	if [ -n "$client_id" ]; then
		export DATABRICKS_CLIENT_ID="$client_id" DATABRICKS_CLIENT_SECRET="$secret"
	else
		export DATABRICKS_TOKEN="$secret"
	fi
}

run() {
	exec "$program" "$@"
}
