/* The parts of Podman's scripts that give a container its network. Each follows podman.sh. */
#pragma once

#include "engines/engine.h"

/* Defines locate.sh's functions, which find a container's namespaces and helpers. */
void podman_define_locating(struct buf *script);
/* Defines connect_box, and sets all that it needs for this network. */
void podman_define_network(struct buf *script, const struct engine_network *network);
void podman_connect_all(struct buf *script, const struct engine_network *networks, size_t count);
void podman_probe_network(struct buf *script);
