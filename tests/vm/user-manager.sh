#!/usr/bin/env bash
# Runs as root in the guest. Starts a real systemd user manager where logind would, and checks that
# a broker started in a terminal's scope gets a delegated one, and outlives that terminal.
set -euxo pipefail

uid=$(id -u nobody)
manager=/sys/fs/cgroup/user.slice/user-$uid.slice/user@$uid.service
export XDG_RUNTIME_DIR=/run/user/$uid HOME=/tmp/home RM_HOME=/tmp/home/instance PATH=/tmp/bin:$PATH
install -D -m 755 "$RMGR_BINARY" /tmp/bin/rmgr
install -d -o nobody -m 700 "$XDG_RUNTIME_DIR" "$HOME"
mkdir -p /run/systemd/system "$manager"
cd "$HOME"
for slice in "${manager%/*/*}" "${manager%/*}"; do
  echo '+memory +pids' >"$slice/cgroup.subtree_control"
done
chown nobody "$manager"{,/cgroup.procs,/cgroup.subtree_control,/cgroup.threads}

as_user() { setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"; }
eventually() { timeout 120 sh -c "until $1; do sleep 0.2; done"; }

(echo 0 >"$manager/cgroup.procs" && as_user /lib/systemd/systemd --user) &
eventually "[ -S $XDG_RUNTIME_DIR/bus ]"

# Runs a command as a terminal emulator's shell would.
in_terminal() {
  as_user systemd-run --user --quiet --wait --pipe --same-dir --setenv=PATH --setenv=RM_HOME \
    --setenv=HOME sh -c "$1; exit \$?"
}

# When its command ends, systemd kills all that is left in that unit.
in_terminal 'rmgr submit --shell "cat /proc/self/cgroup; until [ -e go ]; do sleep 0.2; done"' 2>warning
grep -q 'loginctl enable-linger' warning
as_user rmgr status --json >status.json
grep -q '"confinement": *"cgroup2"' status.json
grep -q 'loginctl enable-linger' status.json
# The manager was given neither cpu nor cpuset.
[[ $(grep -o '"topic": *"[a-z_]*' status.json | sed 's/.*"//' | xargs) == 'cpu_limit pinning logout' ]]
touch go
as_user rmgr wait 1
as_user rmgr logs 1 | grep -E '/rmgr-[0-9a-f]+\.scope/rmgr-[0-9a-f]+/[0-9a-f]+$'

as_user rmgr submit --mem 32M dd if=/dev/zero of=/dev/null bs=100M count=1
as_user rmgr wait 2 || true
as_user rmgr show --json 2 | grep -q out_of_memory
as_user rmgr stop
eventually "! find $manager -name 'rmgr-*' | grep -q ."

# Inside another scheduler's job, a scope would be an escape.
in_terminal 'SLURM_JOB_ID=7 rmgr run cat /proc/self/cgroup > inside; rmgr stop'
grep -E '\.service/rmgr-[0-9a-f]+/[0-9a-f]+$' inside
