# The part of `rmgr shell-init` that is for fish, where an alias is a function.

# Defines the function rm. If the user already had one, that function does the deleting.
function __rmgr_take_rm
    functions rm | string match -q '*--role=guard*'; and return
    functions -e __rmgr_delete
    set -g __rmgr_alias ''
    if functions -q rm
        functions -c rm __rmgr_delete
        set __rmgr_alias (functions -Dv rm | string replace -rf '^alias rm[ =]' '')
    else
        function __rmgr_delete
            command rm $argv
        end
    end

    # The function deletes only if rmgr clearly says so.
    function rm --description 'rmgr, or the system\'s rm'
        set -l verdict missing
        if test -x $__rmgr_binary
            command $__rmgr_binary --role=guard "$__rmgr_alias" $argv
            set verdict $status
        end
        switch $verdict
            case 10
                command $__rmgr_binary $argv
            case 11
                __rmgr_delete $argv
            case 1
                return 1
            case '*'
                echo "rmgr: $__rmgr_binary gave no answer, so nothing was deleted; use 'command rm'" >&2
                return 1
        end
    end
end

function __rmgr_has_subcommand
    set -l words (commandline -opc)
    set -q words[2]; and not string match -q -- '-*' $words[2]
    and test (__rmgr_ask; or echo foreign)[1] != foreign
end

function __rmgr_at_first_word
    test (count (commandline -opc)) = 1; and not string match -q -- '-*' (commandline -ct)
end

if status is-interactive
    __rmgr_take_rm
    # The user may define a new rm at any time.
    function __rmgr_take_rm_again --on-event fish_prompt
        __rmgr_take_rm
    end
    if not set -q __rmgr_completes_rm
        set -g __rmgr_completes_rm
        complete -c rm -n __rmgr_at_first_word -a '(__rmgr_offer)'
        complete -c rm -n __rmgr_has_subcommand -f -a '(__rmgr_offer)'
    end
else if not status stack-trace | string match -qr 'config\.fish|conf\.d/'
    # A script gets the guard if it asks for it, but not from a start-up file.
    __rmgr_take_rm
end
