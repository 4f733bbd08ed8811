# The long versions of the tests that break things, and the threaded ones under TSan.
THREADED_TESTS = endurance turmoil executor store history ssh_pool ssh_faults notify roles \
	pull_requests ssh_helper judge_helper files follow forward recording shell standing

.PHONY: stress stress-long stress-threads
stress: stress-long stress-threads

stress-long:
	@$(INSTALL_PACKAGES) build test
	+@$(PARALLEL_MAKE) all
	SANDBOXVM_STRESS_KILLS=1000 SANDBOXVM_STRESS_RUNS=100000 SANDBOXVM_TURMOIL_STEPS=2000 \
		$(PYTHON) -m pytest -q -rP -n 2 tests/e2e/test_endurance.py tests/e2e/test_turmoil.py

stress-threads:
	@$(INSTALL_PACKAGES) build test
	+@$(PARALLEL_MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' all
	SANDBOXVM_BUILD=$(BUILD)/tsan $(PYTHON) -m pytest -q -n $(JOBS) \
		$(THREADED_TESTS:%=tests/e2e/test_%.py)
