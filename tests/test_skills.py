"""The skill and the in-agent commands, against the Agent Skills format's reference validator."""

import pytest
import skills_ref
from sandbox import ROOT


@pytest.mark.parametrize(
    "directory",
    [path for path in (ROOT / "hooks/agent").iterdir() if path.is_dir()],
    ids=lambda path: path.name,
)
def test_skill_directory_is_valid(directory):
    assert skills_ref.validate(directory) == []
