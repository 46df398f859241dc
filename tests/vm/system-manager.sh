#!/usr/bin/env bash
# Runs under with-systemd.sh. Takes a shared instance from `setup system` through a restart, a crash
# and an upgrade to `--undo`.
set -euxo pipefail

eventually() { timeout 180 sh -c "until $1; do sleep 0.2; done"; }

export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
useradd --create-home lab-owner
cd /home/lab-owner
user() { setpriv --reuid lab-owner --regid lab-owner --init-groups --reset-env "$@"; }
main_pid() { systemctl show --value --property MainPID rmgr; }

/tmp/download/rmgr setup system
# It returns only once the broker has said that it is ready.
[[ $(systemctl is-active rmgr) == active && $(systemctl is-enabled rmgr) == enabled ]]
systemd-analyze verify --man=no rmgr.service rmgr-jobs.service
[[ $(rmgr setup system 2>&1) == *'nothing needed to change'* ]]
rmgr doctor
user rmgr status --json | python3 -c '
import json, sys
status = json.load(sys.stdin)
assert (status["mode"], status["confinement"], status["not_enforced"]) == ("system", "cgroup2", [])'

user rmgr submit --shell 'cat /proc/self/cgroup; touch began; until [ -e go ]; do sleep 0.2; done'
eventually '[ -e began ]'
systemctl reload rmgr
systemctl restart rmgr
before=$(main_pid)
kill -KILL "$before"
eventually "rmgr status >/dev/null 2>&1"
[[ $(main_pid) != "$before" ]]
echo >>/tmp/download/rmgr
[[ $(/tmp/download/rmgr setup system 2>&1) == *'restarted the broker'* ]]
systemctl daemon-reload

user rmgr submit --mem 32M dd if=/dev/zero of=/dev/null bs=100M count=1
user rmgr wait 2 || true
user rmgr show --json 2 | grep out_of_memory
[[ $(rmgr setup system --undo 2>&1) == *'jobs are running'* ]]
touch go
user rmgr wait 1
user rmgr show --json 1 | grep -E '"attempt": *1,'
user rmgr logs 1 | grep -E '/system.slice/rmgr-jobs.service/rmgr-[0-9a-f]+/[0-9a-f]+$'

rmgr setup system --undo --purge
eventually '[ ! -e /sys/fs/cgroup/system.slice/rmgr-jobs.service ]'
[[ $(ps -e -o comm=) != *rmgr* && -z $(getent passwd rmgr) ]]

# The same machine as a worker, of a broker that stands for another machine's.
useradd --system head-service
mkdir -m 755 /tmp/head
printf '[resources]\ncpus = 0\n' >/tmp/head/config.toml
head() { RM_HOME=/tmp/head /tmp/download/rmgr "$@"; }
systemd-run --unit=head --setenv=RM_HOME=/tmp/head --property=Delegate=yes \
  /tmp/download/rmgr broker --system --user head-service --listen 127.0.0.1:7600
eventually 'RM_HOME=/tmp/head /tmp/download/rmgr status >/dev/null 2>&1'
head token create --trusted |
  /tmp/download/rmgr setup system --join 127.0.0.1:7600 --name second --token-file -
systemd-analyze verify --man=no rmgr.service
rm go began
user rmgr submit --shell 'cat /proc/self/cgroup; touch began; until [ -e go ]; do sleep 0.2; done'
eventually '[ -e began ]'
rmgr config reload
touch go
user rmgr wait 1
user rmgr logs 1 | grep /system.slice/rmgr-jobs.service/
rmgr setup system --undo --purge
head stop
