# The part of `rmgr shell-init` that is for zsh alone.

function _rmgr_read_alias { alias_text=${aliases[rm]-} }

function _rmgr_complete_rm {
    # zsh has expanded the alias. Removing the added words gives what the user typed.
    local -a added=(${(z)aliases[rm]-})
    added=(${added:#nocorrect})
    if (($#added > 1 && CURRENT > $#added)) && [[ $words[2,$#added] == $added[2,-1] ]]; then
        words=(rm "${(@)words[$#added+1,-1]}")
        ((CURRENT -= $#added - 1))
    fi
    local foreign result=1
    if [[ $words[2] != -* ]]; then
        _rmgr_offer && result=0
        [[ $CURRENT == 2 || -n $foreign ]] || return result
    fi
    service=rm _rm || return result
}

function _rmgr_register_completion {
    compdef _rmgr rmgr
    compdef _rmgr_complete_rm rm _rmgr_guard
}

# By the first prompt, the start-up files have run compinit if they ever will.
function _rmgr_first_prompt {
    add-zsh-hook -d precmd _rmgr_first_prompt
    (($+functions[compdef])) || { autoload -Uz compinit && compinit -i }
    _rmgr_register_completion
}

if [[ -o interactive ]]; then
    _rmgr_take_rm
    autoload -Uz add-zsh-hook
    add-zsh-hook precmd _rmgr_take_rm
    add-zsh-hook precmd _rmgr_first_prompt
    if (($+functions[compdef])); then _rmgr_register_completion; fi
elif [[ $zsh_eval_context[1] != file ]]; then
    # A script gets the guard if it asks for it, but not from a start-up file.
    _rmgr_take_rm
fi
