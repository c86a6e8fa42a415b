"""Reads a window as a screen reader does, over a private accessibility bus."""

import contextlib
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from jeepney import DBusAddress, MessageType, new_method_call
from jeepney.io.blocking import open_dbus_connection
from screen import PATIENCE

ROOT = "/org/a11y/atspi/accessible/root"
REGISTRY = "org.a11y.atspi.Registry"
REGISTRY_FOLDERS = ["/usr/libexec", "/usr/lib/at-spi2-core", "/usr/lib"]
WINDOW_COORDINATES = 1
CONFIGURATION = """<busconfig>
  <listen>unix:dir={folder}</listen>
  <servicedir>{folder}</servicedir>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""


@contextlib.contextmanager
def accessibility_bus():
    """Gives its address. It starts the registry on demand, which ends when it does."""
    programs = [Path(folder, "at-spi2-registryd") for folder in REGISTRY_FOLDERS]
    registry = next(program for program in programs if program.exists())
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:path={folder}/bus"
        Path(folder, "bus.conf").write_text(CONFIGURATION.format(folder=folder))
        Path(folder, f"{REGISTRY}.service").write_text(
            f"[D-BUS Service]\nName={REGISTRY}\nExec={registry}\n"
        )
        with subprocess.Popen(
            [
                "dbus-daemon",
                f"--config-file={folder}/bus.conf",
                f"--address={address}",
                "--print-address",
            ],
            env={
                "PATH": "/usr/bin:/bin",
                "AT_SPI_BUS_ADDRESS": address,
                "DBUS_SESSION_BUS_ADDRESS": address,
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as daemon:
            try:
                daemon.stdout.readline()
                yield address
            finally:
                daemon.terminate()


class Gone(Exception):
    """The widget went away while it was being read."""


@dataclass(frozen=True)
class Widget:
    bus: object = field(repr=False)
    owner: str
    path: str

    def call(self, interface, method, signature=None, *args):
        address = DBusAddress(self.path, self.owner, interface)
        message = new_method_call(address, method, signature, args)
        reply = self.bus.send_and_get_reply(message, timeout=PATIENCE)
        if reply.header.message_type == MessageType.error:
            raise Gone(reply.body)
        return reply.body[0]

    def get(self, interface, name):
        return self.call("org.freedesktop.DBus.Properties", "Get", "ss", interface, name)[1]

    @property
    def name(self):
        return self.get("org.a11y.atspi.Accessible", "Name")

    @property
    def description(self):
        return self.get("org.a11y.atspi.Accessible", "Description")

    @property
    def role(self):
        return self.call("org.a11y.atspi.Accessible", "GetRoleName")

    @property
    def children(self):
        children = self.call("org.a11y.atspi.Accessible", "GetChildren")
        return [Widget(self.bus, *child) for child in children]

    @property
    def text(self):
        return self.call(
            "org.a11y.atspi.Text",
            "GetText",
            "ii",
            0,
            self.get("org.a11y.atspi.Text", "CharacterCount"),
        )

    @property
    def caret(self):
        return self.get("org.a11y.atspi.Text", "CaretOffset")

    @property
    def bounds(self):
        """Left, top, width and height."""
        return self.call("org.a11y.atspi.Component", "GetExtents", "u", WINDOW_COORDINATES)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def find(self, name):
        """The first widget of that name in this one, level by level, or None."""
        queue = [self]
        for widget in queue:
            if widget.name == name:
                return widget
            queue += widget.children
        return None

    @property
    def labels(self):
        return [widget.name for widget in self.walk() if widget.role == "label"]


@contextlib.contextmanager
def desktop(address):
    """The widget whose children are the programs on the bus."""
    with open_dbus_connection(address) as bus:
        yield Widget(bus, REGISTRY, ROOT)
