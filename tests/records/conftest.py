import pytest

from records.agent import create_agent_setup


@pytest.fixture
def agent_sandbox(sandbox):
    """A committed project with instructions, a skill, servers and rules, and secrets among them."""
    return create_agent_setup(sandbox)
