#!/usr/bin/env bash
# A user's script for the first release. Every later one must run it: add to it, but change nothing.
# It needs rmgr and jq on PATH, an empty directory, and RM_HOME set to another.
# shellcheck disable=SC2016 # the jobs' own shells expand these
set -euo pipefail
trap 'echo "line $LINENO failed" >&2' ERR

fail() { echo "line ${BASH_LINENO[1]}: $*" >&2 && exit 1; }
same() { [[ $1 == "$2" ]] || fail "got '$1', not '$2'"; }
exits() {
    local code=0
    "${@:2}" >/dev/null 2>&1 || code=$?
    ((code == $1)) || fail "${*:2} exits $code, not $1"
}
# says FILTER VALUE COMMAND [ARG...]
says() {
    local found
    found=$(rmgr "$3" --json "${@:4}" | jq -c "$1")
    [[ $found == "$2" ]] || fail "$1 of ${*:3} is $found, not $2"
}
becomes() { until [[ $(rmgr show --json "$1" | jq -r .state) == "$2" ]]; do sleep 0.02; done; }

# The instance and its config
cat >"$RM_HOME/config.toml" <<'END'
[resources]
cpus = 8
memory = "16G"
counted = { matlab = 2 }
gpus = [{ id = "0", make = "amd", model = "MI250", memory = "64G" }]
[limits]
cpu = "soft"
cpu_budget = false
grace = "1s"
[scheduler]
policy = "conservative"
[accounts.lab]
[queues.short]
priority = 10
max_time = "1h"
END
exits 3 rmgr status
exits 0 rmgr config check
same "$(rmgr config path)" "$RM_HOME/config.toml"
rmgr start
says '[.mode, .policy, (.broker_pid, .database, .confinement | type)]' \
    '["personal","conservative","number","string","string"]' status
same "$(rmgr uri)" "unix:$RM_HOME/socket"
says .mode '"personal"' status --instance "$RM_HOME"

# Exit codes
exits 2 rmgr no-such-command
exits 2 rmgr submit --no-such-option true
exits 2 rmgr submit --mem 5 true
exits 2 rmgr submit --time 10:00 true
exits 1 rmgr submit --queue short --time 2h true
exits 1 rmgr show 999
exits 7 rmgr run sh -c 'exit 7'
exits 143 rmgr run sh -c 'kill -TERM $$'
exits 125 rmgr run --cpus 999 true
exits 1 rmgr submit --wait false

# One job
same "$(echo in | rmgr run cat)" in
mkdir sub
echo fed >sub/input
id=$(INHERITED=a rmgr submit --name one -C sub --input input -o '{name}-{id}.out' -e err -c 2 \
    -m 1.5G -t 1:30:00 --use matlab=2 -g mi250:1 --account lab --env GIVEN=b --shell \
    'cat; echo $RM_JOB_ID $RM_ATTEMPT $RM_CPUS $RM_MEMORY_BYTES $RM_RANK $INHERITED$GIVEN; echo e >&2')
rmgr wait "$id"
same "$(cat "sub/one-$id.out" sub/err)" "fed"$'\n'"$id 1 2 1610612736 0 ab"$'\ne'
same "$(rmgr logs --error "$id")" e
says '[.id, .task, .name, .queue, .state, .reason, .exit_code, .signal, .attempt, .cwd]' \
    "[$id,null,\"one\",\"default\",\"succeeded\",null,0,null,1,\"$PWD/sub\"]" show "$id"
says '.request | [.cpus, .memory_bytes, .gpus, .node_count, .time_limit_s]' \
    '[2,1610612736,1,1,5400]' show "$id"
says '[.submitted_at, .started_at, .ended_at | test("^\\d{4}-\\d\\d-\\d\\dT[0-9:]{8}\\.\\d{3}Z$")]' \
    '[true,true,true]' show "$id"
says 'map(.event)' '["submitted","started","succeeded"]' events "$id"
says '.usage | map(.account)' '["lab"]' usage --by account --account lab
same "$(rmgr history --csv "$id" | cut -d , -f 1)" "id"$'\n'"$id"
says '.[0] | [.command, .command_base64]' '[["echo","�"],["ZWNobw==","/w=="]]' \
    submit --dry-run echo $'\xff'
printf '#!/bin/sh\n#RM --cpus 3 --mem 512M\n' >job.sh
chmod +x job.sh
says '.[0].request | [.cpus, .memory_bytes]' '[3,4294967296]' submit --dry-run -m 4GiB ./job.sh

# Arrays and streams
printed() { rmgr logs "$(rmgr submit --wait "$@" 2>/dev/null)" | paste -sd ' '; }
printf 'sample,reads\na b,007\n' >table.csv
same "$(printed --array 1-5:2,8 --max-running 1 --shell 'echo {task}=$RM_TASK_ID')" '1=1 3=3 5=5 8=8'
same "$(printf 'x\n$y\n' | printed --each - echo '{task}:{}')" '1:x 2:$y'
same "$(printed --table table.csv --grid n=1,2 echo '{sample}/{reads}/{n}/{{task}}')" \
    'a b/007/1/{task} a b/007/2/{task}'
mapfile -t ids < <(rmgr submit --stream --hold --name line <<'END'
{"command": ["echo", "a"], "cpus": 2, "mem": "1G"}
{"shell": "echo b", "queue": "short"}
END
)
says 'map([.id, .queue, .request.cpus])' "[[${ids[0]},\"default\",2],[${ids[1]},\"short\",1]]" \
    queue --name line --state held
exits 124 rmgr wait --timeout 0.1s "${ids[0]}"
says .cause '"held"' why "${ids[0]}"
rmgr release --name 'li*'
rmgr wait "${ids[@]}"

# Order and repairs
array=$(rmgr submit --hold --array 1-3 --retries 1 --retry-delay 0.01s test '{task}' != 2 -o -e ok)
each=$(rmgr submit --after-each "$array" true)
after=$(rmgr submit --after "$array" true)
any=$(rmgr submit --after-any "$array" --notify 'echo $RM_JOB_STATE $RM_TASKS_TOTAL >told' true)
rescue=$(rmgr submit --after-failure "$array" true)
rmgr release "$array"
rmgr wait
exits 1 rmgr wait "$array"
says 'map(.state)' '["failed","skipped","skipped","succeeded","succeeded"]' \
    history "$array" "$each" "$after" "$any" "$rescue"
says '.tasks | [.total, .succeeded, .failed]' '[3,2,1]' show "$array"
says '[.task, .reason, .exit_code, .attempt]' '[2,"exit",1,2]' show "$array.2"
says 'map(.task)' '[2,3]' history "$array.2-3"
touch ok
rmgr retry "$array"
rmgr wait "$array" "$each" "$after"
until [[ -s told ]]; do sleep 0.02; done
same "$(cat told)" 'succeeded 1'

# Changes
id=$(rmgr submit --begin 1h sleep 600)
rmgr hold "$id"
rmgr edit "$id" --begin 0s --time 10m --priority 5 --name edited
rmgr release "$id"
becomes "$id" running
rmgr pause "$id"
becomes "$id" paused
rmgr resume "$id"
rmgr edit "$id" --time +5m
says '[.name, .priority, .request.time_limit_s]' '["edited",5,900]' show "$id"
rmgr restart
rmgr signal USR1 "$id"
exits 1 rmgr wait "$id"
says '[.state, .reason, .exit_code, .signal]' '["failed","signal",null,10]' show "$id"
id=$(rmgr submit --time 0.1s sleep 600)
becomes "$id" failed
says .reason '"timeout"' show "$id"
id=$(rmgr submit --hold true)
says .changed "[$id]" cancel --all

# Resources, pools and other systems
rmgr resource drain --reason tidying
says '.nodes[0] | [.cpus, .drain.whole, .drain.reason]' '[8,true,"tidying"]' resource list
rmgr resource undrain
rmgr resource unreserve "$(rmgr resource reserve --begin 1d --time 2h)"
same "$(rmgr run rmgr launch --ranks 1 printenv RM_RANK)" 0
same "$(rmgr run --send table.csv --fetch copy cp table.csv copy && cat copy)" "$(cat table.csv)"
same "$(rmgr instance -- rmgr submit true)" 1
same "$(rmgr sbatch --parsable --wrap true | sed -E 's/^[0-9]+$/an id/')" 'an id'
printf '; MaxProcs: 1\n1 0 0 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1\n' >trace.swf
says '[.jobs, .mean_wait_s, .max_wait_s, .mean_bounded_slowdown, .utilization]' '[1,0,0,1,1]' \
    simulate trace.swf --policy easy

# Housekeeping
rmgr wait
rmgr backup copy.db >/dev/null
exits 1 rmgr backup copy.db
last=$(rmgr submit --wait true)
rmgr prune --all >/dev/null
says length 0 history
same "$(rmgr submit sleep 600)" $((last + 1))
rmgr stop --cancel
exits 3 rmgr status
echo 'done'
