/* Requests that move a stream into or out of a sandbox or its group. */
#pragma once

#include "service/service.h"

void handle_image_import(struct call *call);
void handle_box_upload(struct call *call);
void handle_box_download(struct call *call);
void handle_box_shell(struct call *call);
void handle_box_expose(struct call *call);
void handle_box_unexpose(struct call *call);
void handle_box_exposed(struct call *call);
