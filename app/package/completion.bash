# shellcheck shell=bash
# Where Fabscope has nothing to offer, bash completes file names.
_fabscope() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]/#\~/$HOME}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _fabscope fabscope
