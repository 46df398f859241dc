# Completion for fish.

function __rmgr_ask
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l binary $__rmgr_binary (string replace -r '^~' -- $HOME $words[1])
    command $binary[1] --role=complete $words[2..] "$word" 2>/dev/null
end

function __rmgr_offer
    set -l answer (__rmgr_ask)
    set -l word (commandline -ct)
    set -l option (string match -r -- '^--[^=]+=' "$word")
    set -l value (string replace -r -- '^--[^=]+=' '' "$word")
    switch "$answer[1]"
        case words
            string join \n -- "$option"$answer[2..]
        case files
            string join \n -- "$option"(__fish_complete_path "$value")
        case directories
            string join \n -- "$option"(__fish_complete_directories "$value")
        case 'program *'
            set -l first (string replace 'program ' - $answer[1])
            set -l line (string escape -- (commandline -opc)) "$word"
            complete -C (string join ' ' -- $line[$first..-1])
    end
end

complete -c rmgr -e
complete -c rmgr -f -a '(__rmgr_offer)'
