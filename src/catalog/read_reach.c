/* Readers for the operations that talk to another host's port. */
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "catalog/readers.h"

static const char *const steps[] = {"dns", "icmp", "tcp", "tls", "http"};

/* The first row that fits a failed step's detail wins. */
static const struct {
	const char *step, *sign, *cause;
} causes[] = {
	{"dns", "no answer",
         "No resolver answered. Check resolv.conf, and that port 53 is open to the resolvers."},
	{"dns", "",
         "The name has no address here: a typo, a missing record, a resolver that is down, or a "
         "private zone that is not linked to this network. net.dns compares resolvers."},
	{"icmp", "", "Pings are often filtered, so this alone means little."},
	{"tcp", "refused",
         "Nothing listens on that port, or a firewall rejects it. Check the port and the service."},
	{"tcp", "no answer",
         "Packets are dropped, most often by a security group or firewall; or the host is down."},
	{"tcp", "No route", "The host is down, or a firewall rejects it. See net.route."},
	{"tcp", "unreachable", "The VM has no route to that network. See net.route."},
	{"tcp", "", "The connection failed. Check firewalls on the VM and on the way."},
	{"tls", "expired", "A certificate in the chain has expired. net.tls shows which."},
	{"tls", "not yet valid", "A certificate is not valid yet, or the VM's clock is wrong."},
	{"tls", "match",
         "The certificate is for another name. DNS may point at the wrong server; see net.tls."},
	{"tls", "signed",
         "The VM does not trust the certificate: it is self-signed, or from a private CA or a "
         "proxy that inspects TLS."},
	{"tls", "issuer",
         "The VM does not trust the issuer: its CA is not installed, or the server leaves out an "
         "intermediate certificate."},
	{"tls", "first certificate",
         "The VM does not trust the issuer: its CA is not installed, or the server leaves out an "
         "intermediate certificate."},
	{"tls", "alert",
         "The server refused the handshake. It may want a client certificate, another name or "
         "another TLS version."},
	{"tls", "answer", "The port does not speak TLS, or a firewall cuts the handshake off."},
	{"tls", "", "The certificate was not accepted. net.tls shows the chain."},
	{"http", "status 5", "The network is fine: the server, or what is behind it, is failing."},
	{"http", "", "The port takes connections, but the application is hung or is not HTTP."},
};

static const char *likely_cause(const char *step, const char *detail)
{
	for (size_t i = 0; i < ARRAY_LEN(causes); i++)
		if (text_equal(causes[i].step, step) && strstr(detail, causes[i].sign))
			return causes[i].cause;
	return NULL;
}

static const char *remark(const char *step, const char *detail)
{
	struct words first;

	words_split(&first, detail);
	if (text_equal(step, "dns") && !address_is_private(first.at[0]))
		return "This address is public. For a private endpoint, DNS is wrong.";
	if (text_equal(step, "http") && text_equal(detail, "status 403"))
		return "Reached, but refused: it wants credentials, or a rule of its own bars this "
		       "VM.";
	return NULL;
}

static bool find_step(const struct transcript *transcript, const char *step, struct words *words)
{
	EACH_LINE (line, transcript, "step") {
		words_split(words, line->text);
		if (text_equal(words->at[0], step))
			return true;
	}
	return false;
}

struct progress {
	const char *passed, *failed, *cause;
	bool http_absent;
};

static void read_step(struct report *report, const char *step, const struct words *words,
                      struct progress *progress)
{
	const char *outcome = words->at[1], *detail = words->from[3];
	json_t *duration = cell_integer(leading_number(words->at[2]) * 10);
	bool decides = !text_equal(step, "icmp");

	if (text_equal(outcome, "passed")) {
		progress->passed = decides && !progress->failed ? step : progress->passed;
		report_row(report, json_string(step), json_true(), json_string("passed"), duration,
		           cell_text(detail), cell_text(remark(step, detail)));
	} else if (text_equal(outcome, "failed") || text_equal(outcome, "timeout")) {
		if (decides && !progress->failed)
			*progress = (struct progress){.failed = step,
			                              .cause = likely_cause(step, detail)};
		report_row(report, json_string(step), json_false(), json_string("failed"), duration,
		           cell_text(detail), cell_text(likely_cause(step, detail)));
	} else if (text_equal(outcome, "missing")) {
		report_gap(report, "The %s step needs a tool that is missing on the VM: %s.", step,
		           detail);
		report_row(report, json_string(step), NULL, json_string("tool_missing"), duration,
		           cell_text(detail));
	} else {
		progress->http_absent = text_equal(step, "http") && text_equal(outcome, "absent");
		report_row(report, json_string(step), NULL, json_string("skipped"), duration,
		           cell_text(detail),
		           text_equal(outcome, "absent")
		                   ? json_string("Not a fault, unless the port should speak it: "
		                                 "set protocol to insist.")
		                   : NULL);
	}
}

void read_reach(struct report *report, const struct transcript *transcript)
{
	struct progress progress = {0};
	struct words words;

	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		if (find_step(transcript, steps[i], &words))
			read_step(report, steps[i], &words, &progress);
		else
			report_row(report, json_string(steps[i]), NULL, json_string("skipped"),
			           NULL, json_string("not reached"));
	}
	set_text(report->findings, "failed_step", progress.failed);
	if (progress.failed)
		report_summary(report, true, "%s fails first. %s", progress.failed, progress.cause);
	else if (progress.passed && !text_equal(progress.passed, "dns"))
		report_summary(
			report, false, "Reached as far as %s.%s", progress.passed,
			progress.http_absent
				? " No HTTP answer came: if this is a web server, it is hung."
				: "");
	else
		report_summary(report, true, "No connection was confirmed.");
}

struct certificate {
	const char *subject, *issuer, *names, *sha256;
	int64_t not_before, not_after;
};

/* Of "Jan  5 08:00:00 2026 GMT". */
static int64_t openssl_time(const char *text)
{
	struct tm parts = {0};

	return strptime(text, "%b %d %H:%M:%S %Y", &parts) ? (int64_t)timegm(&parts) * 1000 : 0;
}

static void note_property(struct certificate *certificate, const char *text)
{
	const char *value = strchr(text, '=') ? strchr(text, '=') + 1 : "";
	const char *trimmed = text + strspn(text, " ");

	/* What a certificate says of itself comes later, and must not replace these. */
	if (text_starts_with(text, "subject=") && !certificate->subject)
		certificate->subject = value;
	else if (text_starts_with(text, "issuer=") && !certificate->issuer)
		certificate->issuer = value;
	else if (text_starts_with(text, "notBefore=") && !certificate->not_before)
		certificate->not_before = openssl_time(value);
	else if (text_starts_with(text, "notAfter=") && !certificate->not_after)
		certificate->not_after = openssl_time(value);
	else if (strncasecmp(text, "sha256 Fingerprint=", 19) == 0 && !certificate->sha256)
		certificate->sha256 = value;
	else if (!certificate->names &&
	         (text_starts_with(trimmed, "DNS:") || text_starts_with(trimmed, "IP Address:")))
		certificate->names = trimmed;
}

static json_t *alternative_names(const char *text)
{
	struct strlist entries = {0};
	json_t *names = json_array();

	strlist_split(&entries, text ? text : "", ",");
	for (size_t i = 0; i < entries.len; i++)
		if (strchr(entries.items[i], ':'))
			json_array_append_new(names, json_text(strchr(entries.items[i], ':') + 1));
	strlist_free(&entries);
	return names;
}

static void judge_chain(struct report *report, const char *verdict, int64_t first_expiry)
{
	json_t *left = cell_days_left(report, first_expiry);
	long long days = json_integer_value(left);
	bool trusted = text_equal(verdict, "ok");

	json_object_set_new(report->findings, "trusted",
	                    verdict ? json_boolean(trusted) : json_null());
	if (!verdict || !left)
		report_summary(report, true, "The chain could not be judged.");
	else if (!trusted)
		report_summary(report, true, "The VM does not trust this chain: %s.", verdict);
	else
		report_summary(report, days < EXPIRY_WARNING_DAYS,
		               "The VM trusts this chain. Its first expiry is in %lld days.", days);
	json_decref(left);
}

void read_tls(struct report *report, const struct transcript *transcript)
{
	const struct line *end = transcript->lines + transcript->len;
	const char *complaint = transcript_find(transcript, "complaint"), *verdict = NULL;
	int64_t depth = 0, first_expiry = 0;

	EACH_LINE (start, transcript, "certificate") {
		struct certificate found = {0};

		for (const struct line *line = start + 1;
		     line < end && text_equal(line->tag, "x509"); line++)
			note_property(&found, line->text);
		if (found.not_after && (!first_expiry || found.not_after < first_expiry))
			first_expiry = found.not_after;
		report_row(report, json_integer(depth), cell_text(found.subject),
		           cell_text(found.issuer), cell_time(found.not_after),
		           cell_days_left(report, found.not_after), alternative_names(found.names),
		           cell_time(found.not_before), cell_text(found.sha256));
		depth++;
	}
	/* An address that gave no certificate may have left a verdict before the one that did. */
	EACH_LINE (line, transcript, "verdict")
		verdict = line->text;
	json_object_set_new(report->findings, "trusted", json_null());
	if (depth)
		judge_chain(report, verdict, first_expiry);
	else if (transcript_find(transcript, "unresolved"))
		report_summary(report, true, "The name has no address here. See net.dns.");
	else if (transcript_find(transcript, "tried"))
		report_summary(report, true, "No certificate came: %s. See net.reach.",
		               complaint ? complaint : "no TLS answer");
}
