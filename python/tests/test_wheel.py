import os
import re
import sys
from pathlib import Path

import installed
import pytest
from support import SOURCE, run


@pytest.mark.skipif("BUILD_DIR" not in os.environ, reason="CTest names the build to pack")
def test_the_wheel_stands_alone():
    run(sys.executable, SOURCE / "python/make_wheel.py", os.environ["CMAKE"], os.environ["BUILD_DIR"], "wheel")
    [wheel] = Path("wheel").glob("unspeckle-*-manylinux*.whl")
    package = installed.check(installed.install(wheel))
    programs = [package / "bin/unspeckle", *package.glob("_native*.so"), *package.glob("lib/unspeckle/*.so")]
    needed = re.findall(r"(\S+)\.so\S* => (.*)", run("ldd", *programs, env=installed.CLEAN_ENVIRONMENT).stdout)
    outside = {name for name, path in needed if not path.startswith(str(package))}
    assert len(outside) < len(needed)
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++", "libz"}
