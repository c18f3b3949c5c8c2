# Stands in for .zshenv in `nox-native shell`. zsh then reads the user's other files by itself.
ZDOTDIR=$NOX_NATIVE_USERS_STARTUP
unset NOX_NATIVE_USERS_STARTUP
[[ -n $ZDOTDIR ]] || unset ZDOTDIR
if [[ -f ${ZDOTDIR:-$HOME}/.zshenv ]]; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi

_nox_native_activate() {
  precmd_functions=(${precmd_functions:#_nox_native_activate})
  {activate}
}
if [[ -o interactive ]]; then precmd_functions+=(_nox_native_activate); else _nox_native_activate; fi
