/*
 * sandboxvm-http: one job with one server, and then it ends. It gets the job and its secret only
 * when it can no longer open a file or look up a name.
 */
#include <unistd.h>

#include "helpers/common/start.h"
#include "helpers/http/jobs.h"
#include "helpers/http/jwt.h"

/* The system's certificates are read first, since their links may lead anywhere. */
static bool prepare(struct client *client, const struct http_job *job, struct error *err)
{
	static const struct confinement while_looking_up = {
		.abilities = CAN_CONNECT | CAN_LOOK_UP_NAMES | CAN_START_THREADS};
	struct sock_fprog filter;

	if (!job->server.url)
		return confine(&(struct confinement){0}, err);
	client->url = xstrdup(job->server.url);
	client->https.proxy = xstrdup(job->server.proxy);
	if (job->server.has_own_certificates)
		buf_add(&client->https.certificates, client->data.data, client->data.len);
	else
		https_trust_system(&client->https);
	if (!confine(&while_looking_up, err))
		return false;
	https_look_up(&client->https, client->url);
	if (!calls_compile(CAN_CONNECT, &filter, err))
		return false;
	return calls_limit(&filter, err);
}

/* Other types of file make gcloud run a program or call an address that the file names. */
static bool check_service_account(const struct buf *secret, struct error *err)
{
	json_t *key = json_loadb(buf_str(secret), secret->len, 0, NULL);
	bool ok = field_is(key, "type", "service_account") && field_text(key, "client_email") &&
	          is_rsa_key(field_text_or(key, "private_key", ""));

	json_decref(key);
	if (!ok)
		return failure(err, REASON_INVALID,
		               "The secret for gcloud is a service account's key: the JSON file "
		               "that `gcloud iam service-accounts keys create` writes.");
	return true;
}

static bool check_app_key(const struct buf *secret, struct error *err)
{
	if (!is_rsa_key(buf_str(secret)))
		return failure(err, REASON_INVALID,
		               "With --app-id the secret is the App's private key: the .pem file "
		               "from its settings on GitHub, without a passphrase.");
	return true;
}

static bool post_webhook(struct client *client, struct error *err)
{
	struct https_request request = {
		.url = client->url, .json = buf_str(&client->data), .drops_body = true};
	struct https_response response = {0};

	/* The general text, since the detailed one can quote the address and its token. */
	if (!https_send(&client->https, &request, &response, err))
		return failure(err, REASON_FAILED, "%s", curl_easy_strerror(client->https.code));
	if (response.status / 100 != 2)
		return failure(err, REASON_FAILED, "it answered with HTTP status %ld",
		               response.status);
	return true;
}

static bool carry_out(struct client *client, const struct http_job *job, struct http_answer *last)
{
	switch (job->type) {
	case HTTP_VERSION:
		last->text = curl_version_info(CURLVERSION_NOW)->version;
		return true;
	case HTTP_CHECK_APP_KEY:
		return check_app_key(&client->data, &last->error);
	case HTTP_CHECK_SERVICE_ACCOUNT:
		return check_service_account(&client->data, &last->error);
	case HTTP_WEBHOOK:
		return post_webhook(client, &last->error);
	case HTTP_ENTRA:
		return job_entra(client, job, last);
	case HTTP_AZURE:
		return job_azure(client, job, last);
	case HTTP_FORGE:
		return job_forge(client, job, last);
	default:
		return failure(&last->error, REASON_INVALID, "The request was not understood.");
	}
}

static bool serve(struct client *client, struct http_answer *last)
{
	struct http_job job;

	if (!job_receive(client, &job))
		return true;
	if (!prepare(client, &job, &last->error))
		return false;
	job_answer(client, &(struct http_answer){0});
	if (!job_receive(client, &job))
		return true;
	return carry_out(client, &job, last);
}

int main(int argc, UNUSED char **argv)
{
	struct client client = {.data = SECRET_BUF, .out = SECRET_BUF};
	struct http_answer last = {0};

	helper_begin(argc, &client.service);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	helper_ready(&client.service);
	if (serve(&client, &last))
		last.error.reason = REASON_NONE;
	last.data = client.out.data;
	last.len = client.out.len;
	job_answer(&client, &last);
	buf_free(&client.data);
	buf_free(&client.out);
	_exit(EXIT_DONE);
}
