"""scripts/package, which makes the files that the release workflow uploads."""

import hashlib
import tarfile
import tomllib

import pytest

from harness import REPO, failed, succeeded
from harness.tools import tool

VERSION = tomllib.loads((REPO / "Cargo.toml").read_text())["workspace"]["package"]["version"]
PACKAGE = REPO / "scripts/package"
PLATFORMS = ["linux_amd64", "linux_arm64"]
REPOSITORY = "registry.example.com:5000/team/queuewright"


@pytest.fixture
def binaries(tmp_path):
    """Stand-ins that hold their platform's name."""
    for platform in PLATFORMS:
        for program in ["queuewright", "queuewright-operator"]:
            path = tmp_path / "binaries" / platform / program
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(platform)
            path.chmod(0o755)
    return tmp_path / "binaries"


def test_a_release_has_each_platform_a_chart_that_names_its_image_and_checksums(binaries, tmp_path):
    out = tmp_path / "dist"
    succeeded(tool(PACKAGE, f"v{VERSION}", REPOSITORY, binaries, out))
    for platform in PLATFORMS:
        with tarfile.open(out / f"queuewright_{VERSION}_{platform}.tar.gz") as archive:
            assert archive.getnames() == ["queuewright", "queuewright-operator", "LICENSE"]
            assert archive.extractfile("queuewright").read().decode() == platform
            assert archive.getmember("queuewright").mode == 0o755
    assert f'image: "{REPOSITORY}:{VERSION}"' in succeeded(tool("helm", "template", out / f"queuewright-{VERSION}.tgz"))
    listed = dict(reversed(line.split()) for line in (out / "SHA256SUMS").read_text().splitlines())
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in out.glob("queuewright*")}


def test_a_release_that_would_be_wrong_is_refused_before_any_file_is_made(binaries, tmp_path):
    out = tmp_path / "dist"
    assert "Cargo.toml" in failed(tool(PACKAGE, "v999.0.0"))
    assert "must start with v" in failed(tool(PACKAGE, VERSION))
    assert "without a tag" in failed(tool(PACKAGE, f"v{VERSION}", f"{REPOSITORY}:1", binaries, out))
    (binaries / "linux_arm64/queuewright-operator").unlink()
    why = failed(tool(PACKAGE, f"v{VERSION}", REPOSITORY, binaries, out))
    assert "linux_arm64/queuewright-operator is missing" in why
    assert not out.exists()
