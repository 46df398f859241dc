# shellcheck shell=bash
# The part of `rmgr shell-init` that bash and zsh share. init.bash or init.zsh follows it.

# $1 is the command that deletes, and the rest was typed. It deletes only if rmgr clearly says so.
function _rmgr_guard {
    local delete=$1 verdict=0
    shift
    command "${_rmgr_binary:?}" --role=guard "$delete" "$@" || verdict=$?
    case $verdict in
        10) command "$_rmgr_binary" "$@" ;;
        11) (
            unalias rm 2>/dev/null || true
            eval "$delete"' "$@"'
        ) ;;
        1) return 1 ;;
        *)
            echo "rmgr: $_rmgr_binary gave no answer, so nothing was deleted; use 'command rm'" >&2
            return 1
            ;;
    esac
}

# Defines the function rm. If the user already had one, that function does the deleting.
function _rmgr_take_function {
    local existing
    existing=$(typeset -f rm) || existing='rm () { command rm "$@"; }'
    [[ $existing != *_rmgr_guard* ]] || return 0
    eval "_rmgr_delete${existing#rm}"
    # shellcheck disable=SC2317  # called by the user
    function rm {
        local delete=_rmgr_delete alias_text
        _rmgr_read_alias
        # An alias such as `rm -i` has put its options in front. They were not typed.
        while [[ ${1-} == -* && $1 != *[^a-zA-Z=-]* && "$alias_text " == *" $1 "* ]]; do
            delete+=" $1"
            alias_text=${alias_text#*" $1"}
            shift
        done
        _rmgr_guard "$delete" "$@"
    }
}

# An alias such as `/bin/rm -i` or `trash` would bypass that function, so it gets its own guard.
function _rmgr_take_alias {
    local alias_text
    _rmgr_read_alias
    case "${alias_text#nocorrect } " in
        ' ' | 'rm '* | '\rm '* | '_rmgr_guard '*) ;;
        *)
            # shellcheck disable=SC2139  # meant to expand now
            alias rm="_rmgr_guard $(printf %q "$alias_text")"
            ;;
    esac
}

# This runs before each prompt, because the user may define a new rm at any time.
function _rmgr_take_rm {
    _rmgr_take_function
    _rmgr_take_alias
}
