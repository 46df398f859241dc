#!/usr/bin/env bash
# Runs under with-systemd.sh, with the path of sshd. Users log in through the real sshd, PAM and
# logind, and log out again. There is no polkit, so none of them can turn lingering on.
set -euxo pipefail

eventually() { timeout 120 sh -c "until $1; do sleep 0.5; done"; }

export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/home/root
install -m 755 /tmp/download/rmgr "$1" /usr/local/bin
for user in submitter lender host desktop switcher killed control; do
  useradd --create-home --password '*' "$user"
done
id sshd || useradd --system sshd
mkdir -p /run/sshd /etc/systemd/logind.conf.d "$HOME"
sed -i "/^root:/s,:/root:,:$HOME:," /etc/passwd
cd "$HOME"
printf '[Login]\nUserStopDelaySec=0\nKillOnlyUsers=killed\n' >/etc/systemd/logind.conf.d/test.conf
printf '%s required pam_%s.so\n' auth permit account permit session systemd >/etc/pam.d/sshd
systemctl mask polkit.service
systemctl start dbus systemd-logind
ssh-keygen -q -t ed25519 -N '' -f /etc/key
echo "127.0.0.1 $(cat /etc/key.pub)" >known
printf 'IdentityFile /etc/key\nUserKnownHostsFile %s/known\nKexAlgorithms curve25519-sha256\n' \
  "$HOME" >/etc/ssh/ssh_config
systemd-run --unit=test-sshd /usr/local/bin/sshd -D -f /dev/null -h /etc/key -oUsePAM=yes \
  -oAuthorizedKeysFile=/etc/key.pub -oStrictModes=no -oListenAddress=127.0.0.1
eventually "ss -Htln 'sport = :22' | grep -q ."

# shellcheck disable=SC2029  # the command is meant to be put together here
login() { ssh "$1@127.0.0.1" "${@:2}"; }
# Outside any session, so that looking keeps nothing alive.
as() { setpriv --reuid "$1" --regid "$1" --init-groups --reset-env env -C "/home/$1" "${@:2}"; }
manager_stops() { eventually "! systemctl --quiet is-active user@$(id -u "$1").service"; }
state_of() { as "$1" rmgr show --json "$2" | grep -o '"state": *"[a-z]*' | sed -n '1s/.*"//p'; }
# A session that lasts until `kill $!`.
stay_logged_in() {
  rm -f "/home/$1/here"
  sleep 1000 > >(login "$1" 'touch here; cat') &
  eventually "[ -e /home/$1/here ]"
}

# One job runs, and one waits for it and then goes over its memory limit.
login submitter 'exec 2>warnings; rmgr submit sleep 1000 &&
  rmgr submit --after-any 1 --mem 32M dd if=/dev/zero of=/dev/null bs=100M count=1'
[[ $(</home/submitter/warnings) == "" ]]
broker=$(pgrep --euid submitter rmgr-broker)

# Root's broker gets a worker under nohup, and a pilot that it starts through ssh.
mkdir -p .config/rmgr
cat >.config/rmgr/config.toml <<'END'
[resources]
cpus = 0
[pool]
listen = "127.0.0.1:7600"
[sites.box]
kind = "ssh"
login = "host@127.0.0.1"
broker = "127.0.0.1:7600"
delay = "1ms"
END
login root rmgr start
rmgr token create | login lender 'cat >token
  nohup rmgr worker --join 127.0.0.1:7600 --name lent --token-file token >log 2>&1 &'
rmgr submit --cwd /tmp --site box --output /dev/null sleep 1001
eventually "pgrep --euid host --full 'sleep 1001'"
rmgr submit --cwd /tmp --site local --output /dev/null sleep 1002
eventually "pgrep --euid lender --full 'sleep 1002'"

# A desktop's terminal is inside the user's manager. A job then comes through ssh.
stay_logged_in desktop
as desktop env "XDG_RUNTIME_DIR=/run/user/$(id -u desktop)" systemd-run --user --wait --quiet \
  sh -c 'rmgr start; exit $?'
[[ $(as desktop rmgr status) == *enable-linger* ]]
login desktop rmgr submit sleep 1000
[[ $(as desktop rmgr status) != *enable-linger* ]]
kill $!

# After su, a process is in no session of its own user, whose manager runs for another login.
stay_logged_in switcher
as switcher env "XDG_RUNTIME_DIR=/run/user/$(id -u switcher)" rmgr submit sleep 1000
kill $!
manager_stops switcher

# Where logind also kills nohup, the user is told, and the remedy works.
[[ $(login killed rmgr submit sleep 1000 2>&1) == *enable-linger* ]]
manager_stops killed
loginctl enable-linger killed
login killed rmgr submit sleep 1000

# This user logs out last, and shows that logind does end a scope that nothing holds.
login control 'systemd-run --user --scope sh -c "setsid sleep 1003 >/dev/null 2>&1 &"'
manager_stops control
eventually "! pgrep --euid control"

[[ $(state_of submitter 1) == running && $(pgrep --euid submitter rmgr-broker) == "$broker" ]]
[[ $(state_of desktop 1) == running && $(state_of switcher 1) == running ]]
[[ $(state_of killed 2) == running ]]
grep /rmgr- "/proc/$(pgrep --euid host --full 'sleep 1001')/cgroup"
grep /rmgr- "/proc/$(pgrep --euid lender --full 'sleep 1002')/cgroup"
[[ $(rmgr status) != *unreachable* ]]
as submitter rmgr cancel 1
as submitter rmgr wait 2 || true
[[ $(as submitter rmgr show --json 2) == *out_of_memory* ]]

# Nothing lasts: not the session, and no change to an account.
as submitter rmgr stop
manager_stops submitter
eventually "! pgrep --euid submitter"
[[ $(ls /var/lib/systemd/linger) == killed ]]
