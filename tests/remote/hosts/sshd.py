"""A real sshd on the loopback address, for the user who runs the tests."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from contextlib import suppress

import psutil

from hosts import free_port, wait_for

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
HOSTS = ("web-1", "web-2")


class Sshd:
    """`bin` has an `ssh` that knows it as each of `HOSTS`, as `stranger` with no host key, and as `keyless`."""

    def __init__(self, folder, *settings):
        self.folder, self.port, self.bin = folder, free_port(), folder / "bin"
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        own = [f"ListenAddress 127.0.0.1:{self.port}", f"HostKey {folder}/host", "PidFile none", "StrictModes no"]
        own += [f"AuthorizedKeysFile {folder}/user.pub", "PasswordAuthentication no", "Subsystem sftp internal-sftp"]
        (folder / "sshd_config").write_text("\n".join([*own, *settings, ""]))
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}")
        (folder / "config").write_text(
            f"Host stranger\n HostKeyAlias stranger\nHost gone\n Port {free_port()}\n"
            f"Host * !keyless\n IdentityFile {folder}/user\n"
            f"Host *\n HostName 127.0.0.1\n Port {self.port}\n User {getpass.getuser()}\n IdentitiesOnly yes\n"
            f" IdentityFile {folder}/absent\n IdentityAgent none\n UserKnownHostsFile {folder}/known_hosts\n"
        )
        self.bin.mkdir()
        # ssh finds its settings by the password database, and not by HOME.
        (self.bin / "ssh").write_text(
            f'#!/bin/sh\nexec {shutil.which("ssh")} -F {shlex.quote(f"{folder}/config")} "$@"\n'
        )
        (self.bin / "ssh").chmod(0o755)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.start()

    def start(self):
        command = [SSHD, "-D", "-f", self.folder / "sshd_config", "-E", self.folder / "sshd.log"]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_for(self._is_listening)

    def stop(self):
        """With every connection."""
        for process in [*psutil.Process(self._process.pid).children(recursive=True), self._process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    def _is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
