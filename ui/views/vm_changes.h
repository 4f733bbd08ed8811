/* One edit, applied to several VMs. */
#pragma once

#include "ui/app.h"

/* The fields in which all agree, the tags that all have, and their names as `vms`. */
json_t *vms_in_common(const json_t *vms);
/*
 * Asks, and on yes closes the form and edits each VM. The form's subject is from vms_in_common, and
 * changes are params of vm.edit, whose tags stand for the common ones only.
 */
void vms_confirm_changes(struct view *form, json_t *changes);
