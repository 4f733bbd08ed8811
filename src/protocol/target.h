/* What a run is aimed at. */
#pragma once

#define BOX_PREFIX "box:"
#define GROUP_PREFIX "group:"
