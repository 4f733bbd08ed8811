# bash completion for sandboxvm
_sandboxvm() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate before
    # COMP_WORDS is also split at = : and @, so split the line again.
    read -r -a words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    before=${words[-1]%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        if [[ $candidate == :files ]]; then
            compopt -o default
        else
            COMPREPLY+=("${candidate#"$before"}")
        fi
    done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _sandboxvm sandboxvm
