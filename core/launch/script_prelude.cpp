#include "core/launch/script_prelude.hpp"

#include <fmt/core.h>

#include "core/launch/environment.hpp"

namespace rmgr {
namespace {

// Bash before version 5 has no BASH_ARGV0, so it starts again and sources the copy. The standard
// error is closed meanwhile, to keep all this out of the trace of `bash -x`.
constexpr std::string_view shell_prelude =
    R"sh({ if [ "$0" = /dev/fd/3 ]; then BASH_ARGV0=$1; [ "$0" = "$1" ] || )sh"
    R"sh(exec /usr/bin/env BASH_SOURCE=_ "$BASH" --norc "-$-" -c '. /dev/fd/3' "$@" 2>&9 9>&-; )sh"
    R"sh(shift; fi; [ -z "${BASH_ENV+set}" ] || BASH_ENV=${BASH_ENV#*=?}; )sh"
    R"sh(if [ -z "${BASH_VERSION-}" ]; then unset BASH_SOURCE; )sh"
    R"sh(else export -n BASH_SOURCE; eval 'BASH_SOURCE=("$0")'; fi; exec 3<&-; )sh"
    R"sh(} 9>&2 2>/dev/null; )sh";

constexpr std::string_view login_files =
    R"sh([ ! -r /etc/profile ] || . /etc/profile; )sh"
    R"sh(if [ -r ~/.bash_profile ]; then . ~/.bash_profile; )sh"
    R"sh(elif [ -r ~/.bash_login ]; then . ~/.bash_login; )sh"
    R"sh(elif [ -r ~/.profile ]; then . ~/.profile; fi; )sh"
    R"sh(eval "[ ! -r \"${BASH_ENV-}\" ] || . \"${BASH_ENV-}\""; :)sh";

// This code runs in a namespace of its own, which holds its own text as `support`, and the script's
// as `source`. It imports nothing that Python has not loaded anyway.
constexpr std::string_view python_support = R"py(
import os, sys

def start(main):
    global path
    os.close(3)
    del sys.argv[0]
    name = sys.argv[0]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv.remove("/dev/fd/3")
    if not (getattr(sys.flags, "isolated", 0) or getattr(sys.flags, "safe_path", 0)):
        sys.path[0] = os.path.dirname(os.path.realpath(name))
    path = os.path.join(os.getcwd(), name) if sys.version_info >= (3, 9) else name
    main["__file__"] = path
    if sys.version_info >= (3, 4):
        main["__loader__"].path = path
        patch_modules()
    return compile(source, path, "exec", 0, True)

# `inspect`, and so the compilers of Numba, Triton and PyTorch, read source through linecache.
def patch_linecache(linecache):
    import io, tokenize
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
        lines = io.TextIOWrapper(io.BytesIO(source), encoding).readlines()
    except (SyntaxError, ValueError):
        return
    linecache.cache[path] = (len(source), None, lines, path)

# A child that multiprocessing spawns would read the main module from its file again.
def patch_spawn(spawn):
    original = spawn.get_preparation_data
    def get_preparation_data(name):
        data = original(name)
        main_path = data.get("init_main_from_path")
        if main_path is None or not main_path.endswith(os.path.basename(path)):
            return data
        del data["init_main_from_path"]
        names = {"support": support, "source": source, "path": main_path, "data": data}
        class Start:
            def __reduce__(self):
                return exec, (support + b"\nstart_child()", names)
        return {"start": Start(), "sys_path": data["sys_path"]}
    spawn.get_preparation_data = get_preparation_data

def start_child():
    from multiprocessing import spawn
    spawn.prepare(data)
    patch_modules()
    spawn.old_main_modules.append(sys.modules["__main__"])
    main = sys.modules["__mp_main__"] = type(sys)("__mp_main__")
    main.__file__ = path
    exec(compile(source, path, "exec", 0, True), vars(main))
    sys.modules["__main__"] = main

patches = {"linecache": patch_linecache, "multiprocessing.spawn": patch_spawn}

class PatchOnImport:
    def find_spec(self, name, folders=None, target=None):
        if name not in patches:
            return None
        from importlib.machinery import PathFinder
        spec = PathFinder.find_spec(name, folders)
        if spec is not None:
            load = spec.loader.exec_module
            def exec_module(module):
                load(module)
                if module.__name__ == name:
                    patches[name](module)
            spec.loader.exec_module = exec_module
        return spec

def patch_modules():
    for name, patch in patches.items():
        if name in sys.modules:
            patch(sys.modules[name])
    sys.meta_path.insert(0, PatchOnImport())

def hide_own_frames():
    _, error, frames = sys.exc_info()
    while frames and frames.tb_frame.f_code.co_filename != path:
        frames = frames.tb_next
    error.__traceback__ = frames
    if isinstance(error, SystemExit) or sys.excepthook is not sys.__excepthook__:
        return
    # The built-in hook quotes lines from the file.
    try:
        with open(path, "rb") as file:
            if file.read() == source:
                return
    except EnvironmentError:
        pass
    import traceback
    sys.excepthook = traceback.print_exception
)py";

// The script's own namespace is left with no name of ours.
constexpr std::string_view python_main = R"py(
exec(_rmgr["support"], _rmgr)
__import__("sys")._rmgr = globals().pop("_rmgr")
try:
    exec(__import__("sys")._rmgr["start"](globals()))
except:
    __import__("sys")._rmgr["hide_own_frames"]()
    raise
)py";

// Escapes the bytes for a string in double quotes, in Python or R.
std::string escaped(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
            text += byte;
        } else {
            text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
        }
    }
    return text;
}

}  // namespace

// Bash does not apply -e to its start-up files.
std::string with_shell_prelude(std::string_view text, bool reads_profile) {
    if (!reads_profile) return std::string{shell_prelude}.append(text);
    return fmt::format("{0}case $- in *e*) set +e; {1}; set -e;; *) {1};; esac; {2}", shell_prelude,
                       login_files, text);
}

// Bash expands this value before it reads the file that it names. The expansion makes BASH_SOURCE
// an array, which is then right in that file. In a login shell the file comes after the profile, so
// bash must not find it yet. The prelude takes either addition off again.
void prepare_bash_env(std::vector<std::string>& environment, bool reads_profile) {
    const std::string addition = reads_profile ? "/proc/none=/" : "${BASH_SOURCE[1]=}";
    if (const auto file = find_variable(environment, "BASH_ENV"))
        set_variable(environment, "BASH_ENV", addition + std::string{*file});
}

std::string with_zsh_prelude(std::string_view text) {
    return fmt::format(
        "{{ 0=$1; ZSH_ARGZERO=$1; ZSH_SCRIPT=$1; shift; exec 3<&-; }} 2>/dev/null; {}", text);
}

std::string with_plain_prelude(std::string_view text) {
    return fmt::format("{{ exec 3<&-; }} 2>/dev/null; {}", text);
}

std::string with_python_prelude(std::string_view text) {
    return fmt::format(R"(_rmgr = {{"support": b"{}", "source": b"{}"}}{})",
                       escaped(python_support), escaped(text), python_main);
}

// Perl reads switches from a `#!` line, which therefore stays first. FindBin would refuse a script
// whose file is gone.
std::string with_perl_prelude(std::string_view text, std::string_view name) {
    constexpr std::string_view prelude =
        R"(BEGIN { $0 = __FILE__; unless (-f $0) { require File::Spec; require File::Basename; )"
        R"({ local $0 = "-e"; require FindBin } )"
        R"(($FindBin::Script, $FindBin::Bin) = File::Basename::fileparse(File::Spec->rel2abs($0)); )"
        R"(chop $FindBin::Bin; $FindBin::RealBin = $FindBin::Bin; )"
        R"($FindBin::RealScript = $FindBin::Script; )"
        R"(() = ($FindBin::RealBin, $FindBin::RealScript) } })";  // or -w says they are used once
    const std::string_view first = text.starts_with("#!") ? text.substr(0, text.find('\n')) : "";
    return fmt::format("{0}\n#line 1 \"{1}\"\n{2}\n#line 1 \"{1}\"\n{3}", first, name, prelude,
                       text);
}

// R scripts find their own file in commandArgs(), where R writes a space as `~+~`.
std::string with_r_prelude(std::string_view text, std::string_view name) {
    return fmt::format(
        R"(local({{ words <- commandArgs(); words[words == "--file={}"] <- )"
        R"(paste0("--file=", gsub(" ", "~+~", "{}", fixed = TRUE, useBytes = TRUE)); )"
        R"(operands <- commandArgs(TRUE); unlockBinding("commandArgs", baseenv()); )"
        R"(assign("commandArgs", function(trailingOnly = FALSE) )"
        R"(if (trailingOnly) operands else words, baseenv()); )"
        R"(lockBinding("commandArgs", baseenv()) }}); {})",
        copy_path, escaped(name), text);
}

}  // namespace rmgr
