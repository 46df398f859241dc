"""What the manual names exists, and what exists is in the manual."""

import re

import generate
import pytest
from harness import REPOSITORY
from pages import FOR_USERS, PAGES, Page, name_of

# Their commands' help lists no options; tests/compat tries those.
OTHER_SYSTEMS = ("slurm", "gridengine", "htcondor")
ABOUT_OTHER_SYSTEMS = ("slurm", "gridengine", "htcondor", "other-systems", "pilots")


def links(page):
    return re.findall(r"\]\(([^)]+)\)", page.prose)


def anchors(page):
    return set(map(generate.anchor, re.findall(r"^#+ (.*)", page.prose, re.M)))


def code_in(page):
    return page.spans() + [line for block in page.blocks() for line in block.lines()]


def rmgr_commands_in(code):
    """Yields each one's name and options. Those after a program are the program's."""
    unquoted = re.sub(r"'.*?'|\s#.*", " TEXT", code)
    command = r"(?<![\w/.-])rmgr ([a-z][\w-]*)((?:(?!rmgr )[^|;&)])*)"
    for name, rest in re.findall(command, unquoted):
        own = re.split(r" (?:\./|sh )", rest)[0]
        yield name, set(re.findall(r" (--?[a-zA-Z][\w-]*)", own))


@pytest.fixture
def commands(rmgr):
    """Maps each command to its options, or to None if it is another system's."""
    found = {}
    for topic in ("commands", *OTHER_SYSTEMS):
        for name in re.findall(r"^  (\S+)  ", rmgr("help", topic).out.partition("Topics")[0], re.M):
            found[name] = None
            if topic not in OTHER_SYSTEMS:
                options = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", rmgr("help", name).out, re.M)
                found[name] = {option for pair in options for option in pair if option}
    assert "--cpus" in found["submit"] and found["sbatch"] is None
    return found


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert link.startswith("https://") or target.exists(), link
        assert link.startswith("https://") or not anchor or anchor in anchors(Page(target)), link


def test_every_page_is_listed_in_a_readme():
    listed = {
        (page.path.parent / link.partition("#")[0]).resolve()
        for page in PAGES
        if page.name == "README"
        for link in links(page)
    }
    assert not [page.file for page in PAGES[1:] if page.path.resolve() not in listed]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_sources_that_it_names_exist(page):
    tops = ("cmd/", "core/", "exec/", "store/", "bindings/", "tests/")
    paths = [span.split()[0] for span in page.spans() if span.startswith(tops)]
    assert not [path for path in paths if not list(REPOSITORY.glob(path.rstrip("/") + "*"))]


def test_the_pages_that_messages_and_comments_name_exist():
    for part in ("cmd", "core", "exec", "store", "bindings"):
        for source in (REPOSITORY / part).rglob("*.[ch]*"):
            for page in re.findall(rb"docs/[\w/-]+\.md", source.read_bytes()):
                assert (REPOSITORY / page.decode()).exists(), source


def test_the_commands_and_options_that_are_not_run_are_real(commands):
    wrong = []
    for page in PAGES:
        unrun = [block for block in page.blocks() if page not in FOR_USERS or not block.is_run]
        lines = [line for block in unrun if block.language == "sh" for line in block.lines()]
        for code in page.spans() + lines:
            if code.partition(" ")[0] in commands:
                code = f"rmgr {code}"
            for name, options in rmgr_commands_in(code):
                if name not in commands or options - (commands[name] or options):
                    wrong.append(f"{page.file}: {code}")
    assert not wrong


def test_an_option_that_stands_alone_is_some_commands(commands):
    real = set().union(*filter(None, commands.values()))
    for page in FOR_USERS:
        if page.name not in ABOUT_OTHER_SYSTEMS:
            alone = {span.split()[0] for span in page.spans() if re.match(r"--\w", span)}
            assert not alone - real, page.file


def test_every_command_is_in_the_manual(rmgr, commands):
    code = "\n".join(line for page in FOR_USERS for line in code_in(page))
    names = list(commands)
    for name in ("resource", "config", "setup", "token", "pilot"):
        _, *verbs = rmgr("--role=complete", name, "").out.splitlines()
        assert verbs
        names += [f"{name} {verb.split()[0]}" for verb in verbs]
    assert not [name for name in names if not re.search(rf"(^|rmgr ){name}\b", code, re.M)]


def test_the_generated_parts_of_the_reference_are_up_to_date(built_binary):
    pages = generate.current_pages(built_binary)
    stale = [name for name in pages if (generate.REFERENCE / name).read_text() != pages[name]]
    assert not stale, f"to update them, run: RMGR_BINARY={built_binary} {generate.COMMAND}"
