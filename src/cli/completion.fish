# fish completion for sandboxvm
function __sandboxvm_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l found (command sandboxvm __complete $words[2..-1] "$word" 2>/dev/null)
    if test "$found" = :files
        __fish_complete_path "$word"
    else
        string join \n -- $found
    end
end
complete -c sandboxvm -f -a '(__sandboxvm_complete)'
