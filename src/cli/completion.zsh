#compdef sandboxvm
_sandboxvm() {
    local line name text
    local -a candidates
    for line in ${(f)"$(${(Q)~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
        if [[ $line == :files ]]; then
            compset -P '--*='
            _files
            return
        fi
        name=${line%%$'\t'*} text=${line#*$'\t'}
        candidates+=("${name//:/\\:}${text:+:$text}")
    done
    _describe sandboxvm candidates
}
if [[ $funcstack[1] == _sandboxvm ]]; then
    _sandboxvm "$@"
else
    compdef _sandboxvm sandboxvm
fi
