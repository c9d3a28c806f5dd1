"""scripts/install-packages.sh, with a PATH that holds only stand-ins for the system's tools."""

import shutil

from support import SOURCE, TestCase


class SystemPackages(TestCase):
    def setUp(self):
        super().setUp()
        self.stand_in("apt-get", 'echo "apt-get $*"')
        self.stand_in("dpkg-query", 'case "$*" in *" file") exit 1 ;; *) echo " installed" ;; esac')
        self.programs = self.stand_in("id", "echo 0").parent
        (self.programs / "env").symlink_to(shutil.which("env"))

    def install(self, job, fails=False):
        script = SOURCE / "scripts/install-packages.sh"
        return self.call(shutil.which("bash"), script, job, fails=fails, PATH=self.programs)

    def test_is_silent_when_nothing_is_missing(self):
        self.assertEqual(self.install("build"), "")

    def test_installs_only_what_is_missing(self):
        output = self.install("package")
        self.assertRegex(output, "apt-get install .* file\n")
        self.assertNotIn("dpkg-dev", output)

    def test_uses_sudo(self):
        self.stand_in("id", "echo 1000")
        self.stand_in("sudo", 'echo "sudo $*"')
        self.assertRegex(self.install("package"), "sudo .*apt-get install .* file\n")

    def test_says_what_to_ask_for_without_root_rights(self):
        self.stand_in("id", "echo 1000")
        self.stand_in("sudo", "exit 1")
        self.assertRegex(self.install("package", fails=True), "needs root rights.*\n.*apt-get install file\n")

    def test_lists_the_needs_on_other_systems(self):
        (self.programs / "apt-get").unlink()
        self.assertRegex(self.install("package"), "not Debian or Ubuntu.*\n.*dpkg-dev")

    def test_refuses_an_unknown_job(self):
        self.assertIn("'cake' is not one of", self.install("cake", fails=True))
