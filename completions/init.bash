# shellcheck shell=bash
# The part of `rmgr shell-init` that is for bash alone.

# shellcheck disable=SC2034  # the caller's variable
function _rmgr_read_alias { alias_text=${BASH_ALIASES[rm]-}; }

function _rmgr_complete_rm {
    if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != -* ]] && _rmgr_offer "$2"; then return; fi
    if [[ $2 == -* ]]; then
        if declare -F _longopt >/dev/null; then _longopt "$@"; fi
        return
    fi
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then _rmgr_offer "$2"; fi
    _rmgr_add_paths -f "$2"
}

if [[ $- == *i* ]]; then
    _rmgr_take_rm
    # A separate array element leaves the user's own prompt command unchanged.
    [[ ${PROMPT_COMMAND[*]-} == *_rmgr_take_rm* ]] ||
        PROMPT_COMMAND=("${PROMPT_COMMAND[@]-}" _rmgr_take_rm)
    complete -F _rmgr_complete_rm rm
else
    # A script gets the guard if it asks for it, but not from a start-up file.
    case ":${BASH_SOURCE[*]-}" in
        */.bashrc | */bash.bashrc | *profile | *[:\ ]"${BASH_ENV:-/}") ;;
        *) _rmgr_take_rm ;;
    esac
fi
