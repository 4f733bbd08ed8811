#include "kinds/box/owner.h"

#include <openssl/sha.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

const json_t *box_owner(const struct box *box)
{
	return json_object_get(box->options, "workspace");
}

json_t *owner_new(const struct actor *actor)
{
	json_t *owner = json_object();

	set_text(owner, "user", actor->user);
	set_text(owner, "on_behalf_of", actor->on_behalf_of);
	set_text(owner, "chat", actor->chat);
	return owner;
}

bool owner_is_account(const json_t *owner, const struct actor *actor)
{
	return owner && text_equal(field_text(owner, "user"), actor->user) &&
	       text_equal(field_text(owner, "on_behalf_of"), actor->on_behalf_of);
}

bool owner_is_chat(const json_t *owner, const struct actor *actor)
{
	return owner_is_account(owner, actor) && text_equal(field_text(owner, "chat"), actor->chat);
}

bool owner_is_person(const json_t *owner, const struct rights *rights)
{
	const char *user = rights->actor->user;

	return owner && !rights->agent && rights_anywhere(rights) &&
	       (field_is(owner, "user", user) || field_is(owner, "on_behalf_of", user));
}

struct target private_target(const struct box_group *group, const char *person)
{
	/* Stored runs hold this hash, so it can't change. It is never 0. */
	const uint64_t modulus = (UINT64_C(1) << 40) - 1;
	struct target target = {.kind = TARGET_PRIVATE, .id = group->id};
	unsigned char digest[SHA256_DIGEST_LENGTH];
	uint64_t hash = 0;

	if (!person)
		return target;
	SHA256((const unsigned char *)person, strlen(person), digest);
	for (size_t i = 0; i < sizeof(hash); i++)
		hash = hash << 8 | digest[i];
	target.person = 1 + (int64_t)(hash % modulus);
	return target;
}
