#!/bin/sh
# The guest's side of test_power_cut.py: `before` the cut and `after` it. /var/tmp is the disk, and
# the current directory is the host's.
set -eu
export HOME=/var/tmp/home PATH="$PWD:$PATH"

# Each run of a job leaves a file of its own on the host, out of the cut's reach.
# shellcheck disable=SC2016
mark='read -r boot </proc/sys/kernel/random/boot_id; : >"marks/$RM_JOB_ID.$RM_ATTEMPT.$boot.$$"'

submit_one_by_one() {
    for number in $(seq 100000); do
        id=$(rmgr submit --name "$1-$number" --shell "$mark")
        echo "$id" >>/var/tmp/canary
        echo "$1 $id"
    done
}

submit_stream() {
    for number in $(seq 100000); do
        echo "{\"name\": \"stream-$number\", \"command\": [\"sh\", \"mark.sh\"]}"
        sleep 0.2
    done | rmgr submit --stream | sed -u 's/^/stream /'
}

before() {
    # From here on, nothing reaches the disk unless it is synced.
    echo 0 >/proc/sys/vm/dirty_writeback_centisecs
    mkdir -p "$HOME/.config/rmgr" marks
    printf '[resources]\ncpus = 5\n' >"$HOME/.config/rmgr/config.toml"
    echo "$mark" >mark.sh
    : >/var/tmp/canary
    sync

    rmgr submit --name ended --wait --shell "$mark; exit 3" >/dev/null 2>&1 || true
    rmgr submit --name running --shell "$mark; sleep 600" >/dev/null
    rmgr submit --name retried --retries 1 --retry-delay 0.1s \
        --shell "$mark; [ \$RM_ATTEMPT = 2 ] || sleep 600" >/dev/null
    rmgr submit --name behind --after-any 2 --shell "$mark" >/dev/null
    until [ "$(find marks -type f | wc -l)" = 3 ]; do sleep 0.1; done
    submit_one_by_one left &
    submit_one_by_one right &
    submit_stream
}

after() {
    cp /var/tmp/canary .
    rmgr submit --name next --shell "$mark" >/dev/null
    rmgr wait 2>/dev/null
    rmgr history --json >history.json
    rmgr doctor --json >doctor.json || true
    rmgr stop
    cp "$HOME"/.local/state/rmgr/*/rmgr.db* .
}

"$1"
