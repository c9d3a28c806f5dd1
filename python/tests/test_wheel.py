import os
import sys
from pathlib import Path

import installed
import pytest
from support import SOURCE, run


@pytest.mark.skipif("BUILD_DIR" not in os.environ, reason="CTest names the build to pack")
def test_a_packed_build_installs_and_has_its_licences():
    run(sys.executable, SOURCE / "python/make_wheel.py", os.environ["CMAKE"], os.environ["BUILD_DIR"], "wheel")
    [wheel] = Path("wheel").glob("unspeckle-*-linux*.whl")
    package = installed.check(installed.install(wheel))
    assert {"gcc-runtime", "highway", "nanobind", "rapidjson"} <= set(os.listdir(package / "licenses"))
    assert not list(package.parent.glob("*.libs"))
