"""The trial that precedes a check of a logger."""

import pytest

from tailproof.loggers import trial
from tailproof.spec.errors import NoVerdict


@pytest.mark.parametrize("injector", ["seccomp", "portable"])
def test_a_built_adapter_that_may_not_be_executed_is_named(tmp_path, injector):
    """As when the cache is mounted with `noexec`."""
    (adapter := tmp_path / "adapter").touch()
    with pytest.raises(NoVerdict) as refusal:
        trial.tried([str(adapter)], injector)
    assert str(refusal.value) == f"cannot run {adapter}: Permission denied"
