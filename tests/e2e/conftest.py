"""Fixtures. Each test gets its own servers and service; `lab` makes any other combination."""

import re

import pytest

from support import Lab, Unavailable


@pytest.fixture
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture
def sshd(lab):
    return lab.sshd()


@pytest.fixture
def dropbear(lab):
    return lab.dropbear()


@pytest.fixture(params=["sshd", "dropbear"])
def any_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def accounts(lab):
    return lab.accounts


@pytest.fixture
def service(lab):
    """A personal service."""
    return lab.service()


@pytest.fixture
def shared(lab):
    """A shared service; shared.member("alice", "operator") adds people."""
    return lab.service(shared=True)


@pytest.fixture
def web1(service, sshd):
    """`sshd`, registered with `service` under this name and pinned. Returns the server."""
    service.add_vm("web1", sshd)
    return sshd


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Skips a test that the machine can't host, and shows the service's log with a failure."""
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        skip = pytest.skip.Exception(str(call.excinfo.value), _use_item_location=True)
        call.excinfo = pytest.ExceptionInfo.from_exc_info((type(skip), skip, call.excinfo.tb))
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.failed and lab:
        report.sections += [("service log", service.log()[-8000:]) for service in lab.services]


def pytest_unconfigure(config):
    """After pytest's own last line, so that nobody takes a partial run for a whole one."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    count = sum(bool(re.search(r"\broot\b|namespace", report.longrepr[2])) for report in skipped)
    if count and not hasattr(config, "workerinput"):
        reporter.write_line(f"Skipped for lack of root: {count} of the tests. Run them as root, "
                            "with the right to make namespaces.", yellow=True)
