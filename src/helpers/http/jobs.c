#include "helpers/http/jobs.h"

bool job_receive(struct client *client, struct http_job *job)
{
	struct message message;

	if (message_receive(&client->service, &message, NO_DEADLINE) != WAIT_READY)
		return false;
	*job = http_job_read(&message);
	json_decref(client->fields);
	client->fields = json_incref(message.fields);
	buf_truncate(&client->data, 0);
	buf_add(&client->data, job->data, job->len);
	job->data = NULL;
	message_forget(&client->service);
	/* During a request the service says nothing, so to hear from it is a cancel. */
	client->https.deadline = (struct deadline){job->deadline_ms, client->service.fd};
	return true;
}

/* If the service is gone, the job still runs to its end, where a token is revoked. */
void job_answer(struct client *client, const struct http_answer *answer)
{
	struct message message = http_answer_message(answer);

	message_send(&client->service, &message, NO_DEADLINE);
	json_decref(message.fields);
}
