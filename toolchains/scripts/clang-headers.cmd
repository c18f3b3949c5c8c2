@rem Answers bindgen's question to clang with the include folders to add.
@rem Each redirection comes first, since echo would print the space before it.
@>&2 echo #include ^<...^> search starts here:
@for %%F in ("%LIBCLANG_PATH%\..\resource\include") do @>&2 echo %%~fF
@>&2 echo End of search list.
