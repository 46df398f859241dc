import re
import subprocess

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def prefix(built_binary, rmgr):
    folder = rmgr.folder / "a prefix"
    subprocess.run(["cmake", "--install", built_binary.parent, "--prefix", folder], check=True)
    rmgr.env["PATH"] = f"{folder}/bin:/usr/bin:/bin"
    return folder


def test_nothing_of_the_systems_rm_is_shadowed(prefix):
    files = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}
    library = re.compile(r"lib[^/]*/(librmgr\.so|cmake/rmgr/|pkgconfig/rmgr\.pc)")
    files = {name for name in files if not library.match(name)}
    assert {name for name in files if not name.startswith("share/man/man1/rmgr")} == {
        "bin/rmgr",
        "include/rmgr.h",
        "include/rmgr.hpp",
        "libexec/rmgr/rm",
        "share/bash-completion/completions/rmgr",
        "share/fish/vendor_completions.d/rmgr.fish",
        "share/zsh/site-functions/_rmgr",
        "share/zsh/vendor-completions/_rmgr",
    }


def test_the_installed_program_runs_jobs_even_after_a_move(prefix, rmgr):
    moved = prefix.rename(prefix.with_name("moved"))
    assert (moved / "bin/rmgr").resolve() == moved / "libexec/rmgr/rm"
    assert rmgr.execute([moved / "bin/rmgr", "run", "echo", "installed"]).out == "installed\n"


def test_man_finds_the_installed_pages(prefix, rmgr):
    page = rmgr.execute(["man", "rmgr-submit"], env={"MANPATH": prefix / "share/man"})
    assert "--cpus" in page.out
