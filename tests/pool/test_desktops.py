import os
import time

import pytest
from harness import wait_until
from job_probes import until_exists

COUNTER = f"hostname >> ran; {until_exists('go')}"


class Keyboard:
    """A terminal's time of access is that of its last input."""

    def __init__(self, folder):
        self.path = folder / "tty"
        self.path.touch()
        os.utime(self.path, (0, 0))

    def rules(self, more=""):
        return f'[offer]\nidle = "2s"\ndevices = ["{self.path}"]\n{more}'

    def type_until(self, condition):
        wait_until(lambda: os.utime(self.path) or condition())


@pytest.fixture
def keyboard(pool):
    return Keyboard(pool.head.folder)


def ran_on(head):
    path = head.work / "ran"
    return path.read_text().split() if path.exists() else []


def test_jobs_pause_while_the_owner_types_and_then_go_on(pool, keyboard):
    head = pool.start()
    desk = pool.host("desk", keyboard.rules()).join()
    job = head.submit("sh", "-c", COUNTER)
    wait_until(lambda: ran_on(head))
    keyboard.type_until(lambda: head.show(job)["state"] == "paused")
    assert desk.node()["detail"] == "is in use by its owner"
    waiting = head.submit("true")
    assert "in use by its owner" in head("why", waiting).out
    (head.work / "go").touch()
    head("wait", job, waiting)
    assert ran_on(head) == ["desk"]


def test_what_may_run_again_moves_if_the_owner_stays(pool, keyboard):
    head = pool.start()
    pool.host("desk", keyboard.rules('move_after = "1s"')).join()
    movable, fixed = (head.submit("--retries", n, "sh", "-c", COUNTER) for n in (1, 0))
    wait_until(lambda: len(ran_on(head)) == 2)
    pool.host("ash").join()
    keyboard.type_until(lambda: ran_on(head) == ["desk", "desk", "ash"])
    assert [head.show(job)["state"] for job in (movable, fixed)] == ["running", "paused"]
    (head.work / "go").touch()
    head("wait", movable, fixed)


def test_a_desktop_that_is_cut_off_still_yields(pool, keyboard):
    head = pool.start()
    desk = pool.host("desk", keyboard.rules()).join()
    head.submit("sh", "-c", "while :; do echo >> ran; sleep 0.01; done")
    ticks = head.work / "ran"
    wait_until(ticks.exists)
    head("stop")

    def stands_still():
        before = ticks.stat().st_size
        time.sleep(0.5)
        return ticks.stat().st_size == before

    keyboard.type_until(stands_still)
    wait_until(lambda: not stands_still())
    head("start")
    desk.becomes("online")


def test_a_laptop_starts_nothing_on_battery(pool):
    head = pool.start()
    laptop = pool.host("laptop", "[offer]\non_mains = true")
    supplies = "/sys/class/power_supply"
    laptop.machine.hide(supplies if os.path.isdir(supplies) else "/sys/class")
    battery = laptop.machine.path(supplies + "/BAT0")
    battery.mkdir(parents=True)
    (battery / "type").write_text("Battery\n")
    (battery / "status").write_text("Discharging\n")
    laptop.join(state="unavailable")
    job = head.submit("true")
    wait_until(lambda: "on battery" in head("why", job).out)
    (battery / "status").write_text("Charging\n")
    head("wait", job)


def test_other_load_withdraws_the_machine(rmgr):
    rmgr.write_config("[offer]\nmax_load = 0.1\n")
    rmgr.spawn(["sh", "-c", "while :; do :; done"])
    job = rmgr.submit("true")
    wait_until(lambda: "busy with other work" in rmgr("why", job).out)
    assert rmgr.show(job)["state"] == "pending"


def test_a_laptops_own_worker_keeps_hours(rmgr):
    later = (time.localtime().tm_hour + 5) % 24
    rmgr.write_config(f'[offer]\nhours = ["{later:02}:00-{later:02}:30"]\n')
    job = rmgr.submit("true")
    wait_until(lambda: "not offered at this hour" in rmgr("why", job).out)
    rmgr.write_config("")
    rmgr("config", "reload")
    rmgr("wait", job)


def test_hours_follow_a_change_to_summer_time(rmgr):
    change = time.gmtime(time.time() + 3)
    day, clock = change.tm_yday - 1, time.strftime("%T", change)
    zone = f"WINTER0SUMMER-6,{day}/{clock},{(day + 30) % 365}"  # six hours, to be told from one
    opens = (change.tm_hour + 6) % 24
    rmgr.write_config(f'[offer]\nhours = ["{opens:02}:00-{(opens + 2) % 24:02}:00"]\n')
    rmgr("submit", "--wait", "true", env={"TZ": zone})
    assert rmgr.show(1)["started_at"] >= time.strftime("%FT%T", change)
