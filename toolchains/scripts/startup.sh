# Stands in for the file that ENV names, in `nox-native shell`.
ENV=$NOX_NATIVE_USERS_STARTUP
eval "NOX_NATIVE_STARTUP=\"$ENV\"" # the shell would expand it too
if [ -f "$NOX_NATIVE_STARTUP" ]; then . "$NOX_NATIVE_STARTUP"; fi
unset NOX_NATIVE_STARTUP NOX_NATIVE_USERS_STARTUP
{activate}
