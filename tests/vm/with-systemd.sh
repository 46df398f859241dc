#!/usr/bin/env bash
# Usage, as root in the guest: with-systemd.sh SCRIPT [ARG...]
# Boots a real systemd as process 1 of a new namespace, and runs SCRIPT there, with the executable
# in /tmp/download.
set -euxo pipefail

scope=/sys/fs/cgroup/vm-run.scope

if [[ ${1:-} == enter ]]; then
  echo 0 >"$scope/machine/cgroup.procs"
  exec unshare --cgroup "$0" boot
fi

if [[ ${1:-} == boot ]]; then
  mount -t proc proc /proc
  umount /sys/fs/cgroup
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  for folder in /etc /usr/local /var/lib /var/log /home; do
    mkdir -p "/run/layers$folder"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=/run/layers$folder/upper,workdir=/run/layers$folder/work" layer "$folder"
  done
  # Nothing of the machine's own is started: no disks, no network, no other services.
  rm -rf /etc/systemd/system/*
  for target in sysinit basic multi-user; do
    printf '[Unit]\nDefaultDependencies=no\n' >"/etc/systemd/system/$target.target"
    mount -t tmpfs none "/lib/systemd/system/$target.target.wants" || true
  done
  exec env container=test /lib/systemd/systemd --system --unit=multi-user.target
fi

install -D -m 755 "$RMGR_BINARY" /tmp/download/rmgr
install -m 755 "$0" /tmp/download/boot
install -m 755 "$1" /tmp/download/script
# systemd can hand controllers down only from a cgroup that holds nothing else.
mkdir "$scope"/{outside,machine}
echo 0 >"$scope/outside/cgroup.procs"
echo '+cpu +cpuset +memory +pids' >"$scope/cgroup.subtree_control"
unshare --pid --mount --fork /tmp/download/boot enter &
timeout 180 sh -c 'until [ -S /run/systemd/private ]; do sleep 0.2; done'
exec nsenter --target "$(pgrep --parent $!)" --pid --mount --cgroup /tmp/download/script "${@:2}"
