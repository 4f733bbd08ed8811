#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cli/import_csv.h"
#include "cli/import_ssh.h"

#define HEADER "name,host,port,user,key_file,tags\n"

typedef void parser(struct import_plan *plan, const char *path, const char *text);

/* One line for each host, and then each problem. */
static char *digest(parser *parse, const char *data, size_t len)
{
	struct import_plan plan = {
		.home = "/h", .local_user = "me", .default_key = "/k", .sealed = true};
	struct buf text = {0}, out = {0};

	if (import_decode(&plan, "f", data, len, &text))
		parse(&plan, "f", buf_str(&text));
	for (size_t i = 0; i < plan.len; i++) {
		const struct import_host *host = &plan.hosts[i];

		buf_addf(&out, "%s=%s@%s:%d", host->name, host->user, host->host, host->port);
		if (host->via && *host->via)
			buf_addf(&out, " via %s", host->via);
		for (size_t j = 0; j < host->tags.len; j++)
			buf_addf(&out, " @%s", host->tags.items[j]);
		buf_addc(&out, '\n');
	}
	for (size_t i = 0; i < plan.problems.len; i++)
		buf_addf(&out, "! %s\n", plan.problems.items[i]);
	buf_free(&text);
	import_plan_free(&plan);
	return buf_take(&out);
}

static void expect(parser *parse, const char *text, const char *wanted)
{
	char *got = digest(parse, text, strlen(text));

	if (*wanted == '!' ? !strstr(got, wanted) : strcmp(got, wanted) != 0)
		fail_msg("%s\ngave\n%s\nand not\n%s", text, got, wanted);
	free(got);
}

static void csv_as_spreadsheets_save_it(void **state UNUSED)
{
	static const char *const files[] = {
		HEADER "a,h,2222,u,k,x y",
		"\xef\xbb\xbfName,HOST,Port,User,Key File,Tags\r\na,h,2222,u,k,\"x,y\"\r\n",
		"name;host;port;user;key_file;tags\ra;h;2.222;u;k;x,y\r",
		"sep=;\nname;host;port;user;key_file;tags\na;h;2\u00a0222,00;u;k;\"x;y\"\n",
		"name\thost\tport\tuser\tkey_file\ttags\na\th\t2222.0\tu\t\tx|y\n",
		"Hosts, by name,,\n,,\n\n" HEADER
		",,,,,\n a , h ,\"2,222\",u,k,\"x\ny\"\n\n,,,,,\n",
		",name,host,port,user,tags,\n,a,h,=\"2222\",u,x y,\n",
		"tags,user,notes,port,IP address,name\nx y,u,\"say \"\"hi\"\"\",'2222,h,a\n",
		HEADER "\"a\"\u00a0,\"h\" ,\"22\"22,u,k,\"x\" y",
		"notes,name,host,port,user,tags\n\"old\" disk,a,h,2222,u,=\"x,y\"\n",
		"name,notes,host,port,user,tags\na,19\" rack,\"h\",2222,u,x y\n",
		"\"Our\" hosts\n" HEADER "a,h,2222,u,k,x y\n",
		HEADER "# retired\n" HEADER "a\u200b,h,2222,u,-,x y\n\x1a",
		"Caf\xe9 hosts\n" HEADER "a,h\xa0,2222,u,k,x y\r\r\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		expect(import_csv, files[i], "a=u@h:2222 @x @y\n");
}

static void csv_in_utf16(void **state UNUSED)
{
	const char *text = "name\thost\tuser\r\na\th\tu\r\n";

	for (int big = 0; big < 2; big++) {
		struct buf wide = {0};

		buf_adds(&wide, big ? "\xfe\xff" : "\xff\xfe");
		for (const char *at = text; *at; at++)
			buf_add(&wide, big ? (char[]){0, *at} : (char[]){*at, 0}, 2);

		char *got = digest(import_csv, wide.data, wide.len);

		assert_string_equal(got, "a=u@h:22\n");
		free(got);
		buf_free(&wide);
	}
}

static void text_keeps_its_characters(void **state UNUSED)
{
#define BYTES(text) text, sizeof(text) - 1
	static const struct {
		const char *bytes;
		size_t len;
		const char *text;
	} cases[] = {
		{BYTES("cl\xe9 \x80 \x93\xfc\x94 \x96 \xe0"), "clé € “ü” – à"},
		{BYTES("clé"), "clé"},
		{BYTES("ü"), "ü"},
		{BYTES("\xef\xbb\xbf€"), "€"},
		{BYTES("\xff\xfe\xac\x20\x3d\xd8\x00\xde"), "€\U0001f600"},
		{BYTES("\xfe\xff\x20\xac"), "€"},
		{BYTES("n\0\xe9\0"), "né"},
		{BYTES("\0n\0\xe9"), "né"},
		{BYTES(""), ""},
		{BYTES("\xff\xfen\0\n"), "n"},
		{BYTES("\xff\xfe\x00\xdcn\0"), "\ufffdn"},
		{BYTES("\xef\xbb\xbf” \xe9 é"), "” é é"},
		{BYTES("# \x81\x8d\nn"), "# \ufffd\ufffd\nn"},
		{BYTES("PK\3\4\0\0"), NULL},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct import_plan plan = {0};
		struct buf text = {0};
		bool ok = import_decode(&plan, "f", cases[i].bytes, cases[i].len, &text);

		assert_int_equal(ok, cases[i].text != NULL);
		if (ok)
			assert_string_equal(buf_str(&text), cases[i].text);
		buf_free(&text);
		import_plan_free(&plan);
	}
}

static void csv_problems_name_their_line(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{HEADER "a,h,22,u,k,\"x\ny\"\nb,h,ssh,u,k,\n", "! f:4: \"ssh\" is not a port"},
		{HEADER "a,h,22.000,u,k,\n", "! f:2: \"22.000\" is not a port"},
		{HEADER "a,h,22.5,u,k,\n", "! f:2: \"22.5\" is not a port"},
		{HEADER "a,h,65536,u,k,\n", "! f:2: \"65536\" is not a port"},
		{HEADER "a,h,22,u,k,x,y\n", "! f:2: \"y\" is beyond the last column"},
		{HEADER "\na,,22,u,k,\n", "! f:3: The host is missing"},
		{HEADER "a,h,22,,k,\n", "! f:2: The user is missing"},
		{HEADER "a,h,22,u,k,\na,i,22,u,k,\n", "! f:3: a is already at f:2"},
		{HEADER "a b,h,22,u,k,\n", "! f:2: \"a b\" can't be a VM name"},
		{HEADER "#REF!,h,22,u,k,\n", "! f:2: \"#REF!\" can't be a VM name"},
		{HEADER "a,h,22,u,k,\"x\nb,h,22,u,k,\n", "! f:2: A quote opens here"},
		{HEADER "a,h,22,u,k,\"x\nb,h,22,u,k,\"y\"\n", "! f:2: A quote opens here"},
		{"name,host,prot,user\n", "! f:1: There is no column \"prot\". Did you mean port?"},
		{"name,ip,address,user\n", "! f:1: The columns \"ip\" and \"address\""},
		{"name,user,port\n", "! f:1: There is no host column"},
		{"a,h,22,u,k,x\n", "! f: There is no header row"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect(import_csv, cases[i][0], cases[i][1]);
}

static void formats_are_told_apart(void **state UNUSED)
{
	assert_true(import_csv_recognise("Our hosts\n" HEADER));
	assert_true(import_csv_recognise("name;host\n"));
	assert_false(import_csv_recognise("# name, host, user\nHost a\n"));
	assert_false(import_csv_recognise("Host\tvm\n\tUser\tlogin\n"));
	assert_false(import_csv_recognise(""));
}

static void jump_hosts_come_first(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"Host a\nProxyJump g\nHost g\nUser x\n", "g=x@g:22\na=me@a:22 via g\n"},
		{"Host a\nProxyJump x@g:2,[::1]:3\n",
	         "g=x@g:2\njump--1=me@::1:3 via g\na=me@a:22 via jump--1\n"},
		{"Host a\nProxyJump g,i\nHost g i\n",
	         "g=me@g:22\ni-via-g=me@i:22 via g\na=me@a:22 via i-via-g\ni=me@i:22\n"},
		{"Host a\nProxyJump g,i\nHost i\nProxyJump g\n",
	         "g=me@g:22\ni=me@i:22 via g\na=me@a:22 via i\n"},
		{"Host a\nProxyJump ssh://x@g\nHost g\n",
	         "g-x=x@g:22\na=me@a:22 via g-x\ng=me@g:22\n"},
		{"Host a\nProxyCommand ssh -q g -W %h:%p\n", "g=me@g:22\na=me@a:22 via g\n"},
		{"Host g\nProxyJump none\nHost a *\nProxyJump g\n", "g=me@g:22\na=me@a:22 via g\n"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect(import_ssh_config, cases[i][0], cases[i][1]);
}

static void ssh_config_problems_name_their_line(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"Host a\n\nPort x\n", "! f:3: \"x\" is not a port"},
		{"Host a\nHostnme b\n",
	         "! f:2: ssh has no option \"Hostnme\". Did you mean HostName?"},
		{"Host a\nUser\n", "! f:2: User needs a value"},
		{"Host a\nUser x y\n", "! f:2: User takes one value"},
		{"Host a\nUser \"x\n", "! f:2: A quote is not closed"},
		{"Host a\nHostName %p\n", "! f:2: HostName takes only"},
		{"Host a\nIdentityFile %C\n", "! f:2: The token %C"},
		{"Host a\nProxyCommand nc %h %p\n", "! f:2: a is reached by a ProxyCommand"},
		{"Host a\nProxyCommand ssh -p 2 -W %h:%p g\n",
	         "! f:2: a is reached by a ProxyCommand"},
		{"Host a\nProxyJump g:x\n", "! f:2: \"g:x\" is not a list of jump hosts"},
		{"Host a *\nProxyJump g,h,i\n", "! f:2: These jump hosts form a loop"},
		{"Host a\nMatch hots a\n", "! f:2: Match has no condition \"hots\""},
		{"Host a/b\n", "! f:1: \"a/b\" can't be a VM name"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect(import_ssh_config, cases[i][0], cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(csv_as_spreadsheets_save_it),
		cmocka_unit_test(csv_in_utf16),
		cmocka_unit_test(text_keeps_its_characters),
		cmocka_unit_test(csv_problems_name_their_line),
		cmocka_unit_test(formats_are_told_apart),
		cmocka_unit_test(jump_hosts_come_first),
		cmocka_unit_test(ssh_config_problems_name_their_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
