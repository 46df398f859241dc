import re
from pathlib import Path

from libraries import compile_with_pkg_config


def test_the_library_exports_what_its_header_declares_and_nothing_else(rmgr, installed):
    header = (installed.prefix / "include/rmgr.h").read_text()
    declared = re.findall(r"^\w.* (rmgr_\w+)\(", header, re.MULTILINE)
    symbols = rmgr.execute(["nm", "-D", "--defined-only", installed.lib / "librmgr.so"]).out
    assert {line.split()[2] for line in symbols.splitlines()} == {
        "RMGR_1",
        *(f"{name}@@RMGR_1" for name in declared),
    }
    assert "[librmgr.so.1]" in rmgr.execute(["readelf", "-d", installed.lib / "librmgr.so"]).out
    assert "librmgr" not in rmgr.execute(["readelf", "-d", rmgr.binary]).out


def test_the_library_leaves_its_host_as_it_was(rmgr, installed):
    host = compile_with_pkg_config(rmgr, Path(__file__).with_name("host.c"), "-fsanitize=leak")
    result = rmgr.execute([host])
    assert (result.out, result.err) == (rmgr("--version").out, "")
