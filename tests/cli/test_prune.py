"""The options of `nutgraf prune`."""

from nutgraf.pretrained import PRETRAINED_ROOT
from tests.helpers.cli import run_cli


def test_prune_command_loads_model_directory(article_file):
    arguments = "prune", article_file, "--query=Who chairs the cooperative?", "--sentences=1", "--model"
    assert "Maren Oddvik" in run_cli(*arguments, PRETRAINED_ROOT / "evidence").stdout
    result = run_cli(*arguments, "missing")
    assert result.returncode == 1 and "missing" in result.stderr
