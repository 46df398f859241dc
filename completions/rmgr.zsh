#compdef rmgr
# Completion for zsh.

# Fails if it has nothing to offer, and sets `foreign` if the line has no rmgr command.
function _rmgr_offer {
    local -a answer candidates
    answer=("${(@f)$(command ${_rmgr_binary:-${~words[1]}} --role=complete \
        "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
    [[ $answer[1] == program* ]] || compset -P 1 '--[^=]##='
    case $answer[1] in
        words)
            candidates=("${(@)${(@)answer[2,-1]//\\/\\\\}/$'\t'/:}")
            candidates=(${candidates%:})
            _describe 'rmgr' candidates
            ;;
        files) _files ;;
        directories) _files -/ ;;
        program\ *)
            shift $((CURRENT - ${answer[1]#* })) words
            CURRENT=${answer[1]#* }
            _normal
            ;;
        *) foreign=1; return 1 ;;
    esac
}

function _rmgr {
    local foreign
    _rmgr_offer
}

# When this file is loaded from fpath, it is also the first call.
if [[ ${funcstack[1]-} == _rmgr ]]; then _rmgr "$@"; fi
