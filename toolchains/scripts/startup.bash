# Stands in for ~/.bashrc in `nox-native shell`.
if [ -f ~/.bashrc ]; then . ~/.bashrc; fi
{activate}
