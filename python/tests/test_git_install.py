import os

import installed
import pytest
from support import COMMAND, SOURCE


@pytest.mark.skipif("UNSPECKLE_TEST_GIT" not in os.environ, reason="UNSPECKLE_TEST_GIT=1 builds the last commit again")
def test_pip_installs_from_a_git_url():
    weights = COMMAND.resolve().parents[1] / "lib/unspeckle/weights"
    installed.check(installed.install(f"git+{SOURCE.as_uri()}", UNSPECKLE_WEIGHTS_DIR=str(weights)))
