#pragma once

#include "ui/view.h"

void catalog_open(struct view *view);
