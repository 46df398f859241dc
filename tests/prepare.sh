# shellcheck shell=bash
# Functions that install packages and build rmgr, for ./quickstart, tests/run, tests/bench/run and .ci/run.
# Source it from the top of the repository.

# Prints the Debian packages for a purpose.
packages_for() {
    case $1 in
        build) echo g++ make cmake libboost-dev libcli11-dev libcsv-dev libfmt-dev \
            libhwloc-dev libncurses-dev libsqlite3-dev libssl-dev libtomlplusplus-dev \
            libuv1-dev nlohmann-json3-dev zlib1g-dev ;;
        test) echo doctest-dev python3 python3-pytest python3-pexpect procps tmux \
            curl jq python3-jsonschema python3-prometheus-client \
            dpkg-dev file pkgconf python3-pip python3-setuptools python3-wheel \
            bash-completion fish zsh ksh93u+m parallel man-db iproute2 nftables mpich libmpich-dev \
            r-base-core ;;
        browser) echo chromium chromium-driver python3-selenium ;;
        peers) echo python3 task-spooler slurm-wlm munge openssh-client \
            libjemalloc2 libwrap0 ;;
        clients) echo snakemake luajit rustc golang-go ;;
        vm) echo e2fsprogs qemu-system-x86 systemd xz-utils dbus dbus-user-session \
            libpam-systemd openssh-client libwrap0 ;;
        fuzz) echo clang-22 libclang-rt-22-dev ;;
        lint) echo git ccache clang-format-19 clang-tidy-22 shellcheck flake8 mypy ;;
    esac
}

say() { printf '\n== %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -o DPkg::Lock::Timeout=600 "$@" >&2
}

# Installs what is missing for each purpose given, and says so.
install_packages() {
    local purpose package
    local -a missing=()
    for purpose; do
        for package in $(packages_for "$purpose"); do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
                missing+=("$package")
        done
    done
    ((${#missing[@]} > 0)) || return 0
    if ! command -v apt-get >/dev/null; then
        say "This system has no apt-get; assuming that it has the equivalents of ${missing[*]}"
        return
    fi
    ((EUID == 0)) || command -v sudo >/dev/null ||
        die "packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}"
    say "Installing ${missing[*]}"
    # One broken source should not stop packages that come from another.
    apt_get update || true
    apt_get install -y --no-install-recommends "${missing[@]}"
}

# Debian 12 has no HTCondor, so this unpacks Debian 13's below /var/tmp, and makes an account to run it.
install_htcondor() {
    [[ -f ${PEER_PREFIX:-/var/tmp/rmgr-peers}/htcondor/installed ]] && id condor-peer &>/dev/null && return
    say "Installing HTCondor"
    as_root tests/peers/htcondor install >&2
}

# The packages of sshd and Grid Engine would start services, so they are only unpacked, below /var/tmp.
install_servers() {
    local folder=${PEER_PREFIX:-/var/tmp/rmgr-peers}/servers
    [[ -f $folder/installed ]] && return
    say "Unpacking sshd and Grid Engine"
    apt-cache show gridengine-master >/dev/null 2>&1 || apt_get update
    as_root mkdir -p "$folder"
    (
        cd "$folder" && apt_get download openssh-server gridengine-{master,exec,client,common} &&
            for package in *.deb; do as_root dpkg -x "$package" . || exit; done
    )
    as_root touch "$folder/installed"
}

# install_from_conda NAME PACKAGE... installs from conda-forge into the folder NAME below /var/tmp.
install_from_conda() {
    local folder=${PEER_PREFIX:-/var/tmp/rmgr-peers}/$1 package verb=create
    local -a missing=()
    for package in "${@:2}"; do
        compgen -G "$folder/conda-meta/$package-[0-9]*.json" >/dev/null || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    command -v micromamba >/dev/null ||
        die "${missing[*]} come from conda-forge; put micromamba on PATH, and run this again"
    say "Installing ${missing[*]}"
    [[ ! -d $folder/conda-meta ]] || verb=install
    as_root "$(command -v micromamba)" "$verb" --yes --quiet --prefix "$folder" \
        --override-channels --channel conda-forge "${missing[@]}" >&2
}

# Prints how many compilers to run at once: one for each CPU, if each can have a gigabyte.
parallel_jobs() {
    local cpus gigabytes
    cpus=$(nproc)
    gigabytes=$(awk '$1 == "MemTotal:" { print int($2 / 1048576) + 1 }' /proc/meminfo)
    echo $((cpus < gigabytes ? cpus : gigabytes))
}

# build PRESET [TARGET]
build() {
    say "Building the preset $1"
    cmake --preset "$1" --log-level=WARNING >&2
    cmake --build --preset "$1" --target "${2:-all}" --parallel "$(parallel_jobs)" >&2
}
