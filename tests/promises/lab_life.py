"""The life of the shared instance: several users, and what its admins do."""

from machine import LAB, Machine

CONFIG = """
[resources]
cpus = 32
memory = "32G"

[limits]
tmp_dir = "/run/tmp"

[access]
admin_group = "lab-admin"

[history]
max_age = "0s"

[accounts.physics]
users = ["lab-other"]
"""


def live(machine: Machine) -> None:
    admin, other = machine.admin, machine.other
    (LAB / "config.toml").write_text(CONFIG)
    machine.start_shared_instance()
    other.wait_for(other.submit("--name", "hog", "--mem", "32M", "tail", "/dev/zero"))
    other.wait_for(gone := other.submit("true"))
    admin("prune", gone)
    other.wait_for(other.submit("--name", "private", "echo", "a secret"))
    gate = other.submit("--hold", "true")
    admin("hold", other.submit("--name", "restrained", "--after-any", gate, "id", "-un"))
    other("cancel", gate)
    admin("resource", "drain", "--reason", "new disk")
    admin("resource", "undrain")
    window = admin("resource", "reserve", "--begin", "2099-01-01", "--time", "2h").out.strip()
    admin("resource", "unreserve", window)
    admin("config", "reload")
    other("token", "create", "--note", "my desktop", "--expires", "never")


def end(machine: Machine) -> None:
    """It is stopped at rest, for an executor's journal would name this machine's cgroups."""
    for job in machine.root.json("queue", "--state", "running"):
        machine.root.wait_for(job["id"])
    machine.root("stop")
