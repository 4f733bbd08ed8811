/* `sandboxvm doctor`: what is wrong or risky here, each with its remedy. It changes nothing. */
#pragma once

#include "service/call.h"

void handle_doctor(struct call *call);
