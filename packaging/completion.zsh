#compdef copylift
# Completion for copylift. Commands, options and codes come from the program's own help.

if (( CURRENT == 2 )); then
    compadd -- $($words[1] --help | sed -n 's/^  copylift \([a-z][a-z]*\).*/\1/p') --include-dir --version --help
elif [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  .... *\(--[a-z-]*\).*/\1/p')
elif [[ $words[2] == explain ]]; then
    compadd -- $($words[1] explain | cut -d ' ' -f 1)
else
    _files
fi
