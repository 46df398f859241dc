"""An instance that answers to the commands of the other systems."""

from harness import Rmgr


class Linked(Rmgr):
    """`run("sbatch", ...)` finds ours through a link on PATH, as their clients do."""

    def __init__(self, binary):
        super().__init__(binary)
        self("setup", "links", self.folder / "bin")
        self.configure()

    def configure(self, rest="", cpus=4):
        self.write_config(f'[resources]\ncpus = {cpus}\n[limits]\ngrace = "1s"\n{rest}')

    def run(self, *words, **options):
        return self.execute(words, **options)

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.work / name).read_text()

    def files(self, pattern="*"):
        return sorted(str(path.relative_to(self.work)) for path in self.work.glob(pattern))

    def preview(self, command, text, *options):
        """The first task that the text on standard input would make."""
        return self.run(command, "--dry-run", "--json", *options, input=text).json()[0]


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
