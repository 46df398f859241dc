# shellcheck shell=bash
# Completion for bash. It needs no bash-completion package, but uses one that is loaded.

# Adds what compgen finds with option $1 for the word $2.
function _rmgr_add_paths {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$2")
}

# Fills COMPREPLY for the word $1, and fails if the line has no rmgr command.
function _rmgr_offer {
    local word=$1 line rest=$COMP_LINE index part
    local -a words=() starts=() answer=()
    # bash splits words at = and :, so the parts with no blank between them are joined again.
    for ((index = 0; index <= COMP_CWORD; index++)); do
        part=${COMP_WORDS[index]-}
        if [[ $index == 0 || $rest == [[:blank:]]* ]]; then
            words+=("$part") starts+=("$index")
        else
            words[-1]+=$part
        fi
        rest=${rest#*"$part"}
    done
    mapfile -t answer < <(
        command "${_rmgr_binary:-${words[0]/#\~/$HOME}}" --role=complete \
            "${words[@]:1}" 2>/dev/null
    )
    COMPREPLY=()
    case ${answer[0]-} in
        words)
            for line in "${answer[@]:1}"; do
                if [[ $line == "$word"* ]]; then COMPREPLY+=("${line%%$'\t'*}"); fi
            done
            ;;
        files) _rmgr_add_paths -f "$word" ;;
        directories) _rmgr_add_paths -d "$word" ;;
        program\ *)
            if declare -F _command_offset >/dev/null; then
                _command_offset "${starts[-${answer[0]#* }]}"
            elif [[ ${answer[0]} == 'program 1' ]]; then
                _rmgr_add_paths -c "$word"
            else
                _rmgr_add_paths -f "$word"
            fi
            ;;
        *) return 1 ;;
    esac
    return 0
}

function _rmgr {
    _rmgr_offer "$2" || true
}

complete -F _rmgr rmgr
