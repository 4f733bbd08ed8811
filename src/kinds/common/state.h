/* What the kinds keep while the service runs. The core only passes it back to them. */
#pragma once

struct kind_state {
	struct sandboxes *sandboxes;
	struct readings *readings;
	struct uploads *uploads; /* NULL while the service starts or stops */
	struct pulls *pulls;     /* NULL while the service starts or stops */
};
