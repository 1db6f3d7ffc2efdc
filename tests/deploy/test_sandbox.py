"""The real server and Chromium under the seccomp profile that the compose file names."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.browser.pages import SHOW, scripted
from tests.support import redis
from tests.support.server import COMMAND

ROOT = Path(__file__).parents[2]
PROFILE = ROOT / re.search(r"- seccomp=(\S+)", (ROOT / "docker-compose.yml").read_text())[1]
NEW_USER_NAMESPACE = ["unshare", "--user", "--map-current-user", "true"]

pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run(NEW_USER_NAMESPACE).returncode != 0,
    reason="This host permits no user namespaces, so no profile can give Chromium its sandbox.",
)


def confined(profile, *command):
    return [sys.executable, str(Path(__file__).with_name("confine.py")), str(profile), *command]


@pytest.fixture
def render_under(monkeypatch, site):
    """Gives the server's log, and how many PID namespaces deep each process below the server is."""

    async def render(profile):
        monkeypatch.setattr(redis, "COMMAND", confined(profile, *COMMAND))
        async with redis.serve_replica(extract_workers=1) as server:
            url = site.page("/", scripted(SHOW))
            page = await server.call("browse_page", url=url)
            assert page["success"] and page["markdown"], page
            # A renderer ends with its page, but the zygote that starts renderers stays in their sandbox.
            below = psutil.Process(server.process.pid).children(recursive=True)
            return server.log, {pid_namespace_depth(process) for process in below}

    return render


def pid_namespace_depth(process):
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
    except OSError:
        return 0
    own = Path("/proc/self/status").read_text()
    return len(re.search("NSpid:.*", status)[0].split()) - len(re.search("NSpid:.*", own)[0].split())


async def test_chromium_renders_inside_its_sandbox(render_under):
    log, depths = await render_under(PROFILE)
    assert "browser_sandbox_off" not in log
    assert max(depths) > 0


async def test_without_the_profile_s_namespace_rules_the_server_warns(render_under, tmp_path):
    profile = json.loads(PROFILE.read_text())
    (clone,) = [rule for rule in profile["syscalls"] if rule["names"] == ["clone"]]
    clone["args"][0]["value"] = 0x7E020000  # Every namespace flag, as in Docker's default profile.
    (tmp_path / "strict.json").write_text(json.dumps(profile))
    log, depths = await render_under(tmp_path / "strict.json")
    assert "browser_sandbox_off" in log
    assert depths == {0}


def test_the_profile_allows_user_namespaces_and_no_mount_namespaces():
    def works(*flags):
        return subprocess.run(confined(PROFILE, "unshare", *flags, "true")).returncode == 0

    assert works("--user")
    assert not works("--user", "--mount", "--propagation=unchanged")
