# shellcheck shell=bash
# Completion for copylift. Commands, options and codes come from the program's own help.

_copylift() {
    local program=$1 current=$2 previous=$3 words=
    if [[ $COMP_CWORD -eq 1 ]]; then
        words="$("$program" --help | sed -n 's/^  copylift \([a-z][a-z]*\).*/\1/p') --include-dir --version --help"
    elif [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
        words= # the compiler's flags
    elif [[ $previous == --target ]]; then
        words=$("$program" rewrite --target '?' 2>&1 | grep -oE 'sm_[0-9]+|gfx[0-9a-f]+')
    elif [[ $previous == --format ]]; then
        words="text json sarif html"
    elif [[ $previous == --dump ]]; then
        words="ir facts matches plan sync all"
    elif [[ $previous == --layout ]]; then
        words="keep auto"
    elif [[ $previous == --color ]]; then
        words="auto always never"
    elif [[ $current == -* ]]; then
        words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  .... *\(--[a-z-]*\).*/\1/p')
    elif [[ ${COMP_WORDS[1]} == explain ]]; then
        words=$("$program" explain | cut -d ' ' -f 1)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _copylift copylift
