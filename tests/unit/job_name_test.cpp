// The default name of a job.
#include "core/shell/job_name.hpp"

#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/shell/shell_line.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

std::string name_of_words(std::string_view words) {
    const std::vector<std::string_view> parts = split(words, ' ');
    return default_job_name(std::vector<std::string>{parts.begin(), parts.end()});
}

std::string name_of_shell_line(const std::string& line) {
    return default_job_name(shell_command(line));
}

TEST_CASE("a job is named after its script, and not its interpreter") {
    CHECK(name_of_words("/usr/bin/gzip -9 a.py") == "gzip");
    CHECK(name_of_words("python3.11 -u -W ignore src/train.py --out a.py") == "train.py");
    CHECK(name_of_words(".venv/bin/python -m pkg.train data") == "pkg.train");
    CHECK(name_of_words("python tool input.py") == "tool");
    CHECK(name_of_words("Rscript --vanilla fit.R") == "fit.R");
    CHECK(name_of_words("java -Xmx4G -jar picard.jar Sort") == "picard.jar");
    CHECK(name_of_words("bash -e job.sh") == "job.sh");
    CHECK(name_of_words("torchrun --nproc_per_node 4 --rdzv_backend c10d train.py") == "train.py");
    CHECK(name_of_words("python -m torch.distributed.run --nnodes=2 train.py") == "train.py");
    CHECK(name_of_words("accelerate launch --config_file a.yaml train.py") == "train.py");
}

TEST_CASE("a job is named after what its launchers start") {
    CHECK(name_of_words("env -u A B=1 nice -n 5 timeout -s KILL 10m ./align x") == "align");
    CHECK(name_of_words("conda run --no-capture-output -n lab python train.py") == "train.py");
    CHECK(name_of_words("uv run --with numpy fit.py") == "fit.py");
    CHECK(name_of_words("mpirun -np 4 --bind-to core ./solver") == "solver");
    CHECK(name_of_words("apptainer exec --nv -B /data lab.sif samtools view") == "samtools");
    CHECK(name_of_words("rmgr launch --per-node 8 ./solver") == "solver");
    CHECK(name_of_words("uv sync") == "uv");
    CHECK(name_of_words("env") == "env");
}

TEST_CASE("a shell line is named after its first command that does real work") {
    CHECK(name_of_shell_line("cd run && source env/bin/activate && python train.py") == "train.py");
    CHECK(name_of_shell_line("module load gcc; conda activate lab\nmake -j4") == "make");
    CHECK(name_of_shell_line(". ./env.sh; export A='b; c'; B=2 \"$HOME/bin/fit\" x") == "fit");
    CHECK(name_of_shell_line("# step one\nmkdir -p out >&2 && (cd out; sort a | uniq)") == "sort");
    CHECK(name_of_shell_line("cd \"$(dirname a; true)\" && conda run -n x ./fit") == "fit");
    CHECK(name_of_shell_line("for f in a b; do gzip $f; done") == "gzip");
    CHECK(name_of_shell_line("> log sh -c 'cd x; exec ./fit'") == "fit");
    CHECK(name_of_shell_line("cd run; echo done") == "echo");
}

TEST_CASE("a name never shows code, a variable's value or an argument") {
    CHECK(name_of_words("python -c secret") == "python");
    CHECK(name_of_words("perl -ne secret") == "perl");
    CHECK(name_of_words("python -u tool secret") == "python");
    CHECK(name_of_words("python {}") == "python");
    CHECK(name_of_words("env KEY=a/secret") == "env");
    CHECK(name_of_shell_line("KEY='a secret' ./fit") == "fit");
    CHECK(name_of_shell_line("KEY=a\\ secret") == "bash");
    CHECK(name_of_shell_line("KEY=$(cat a | cut $(b) secret); $RUN secret") == "bash");
    CHECK(name_of_shell_line("read key <<END\nsecret\nEND") == "bash");
}

}  // namespace
}  // namespace rmgr
